package hetznersim

import (
	"net/http"
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"
)

type image struct {
	schema.Image
	// disk is the engine's name for it.
	disk string
}

// imageAPI has the handlers for images.
type imageAPI struct{ cloud *Cloud }

func (a imageAPI) create(s *server, r *http.Request) any {
	var request schema.ServerActionCreateImageRequest
	labels, failure := decode(r, &request, &request.Labels)
	if failure != nil {
		return failure
	} else if request.Description == nil {
		request.Description = new("")
	}
	copied := &image{Image: schema.Image{
		ID: a.cloud.newID(), Type: "snapshot", Status: "creating", Description: *request.Description, Labels: labels,
		Architecture: s.ServerType.Architecture, DiskSize: float32(s.ServerType.Disk),
	}}
	a.cloud.images = append(a.cloud.images, copied)
	var disk string
	return object{"image": copied, "action": a.cloud.startAction(s, "create_image", func() (err error) {
		disk, err = s.machine.Commit()
		return err
	}, func() string {
		copied.disk = disk
		copied.Status = "available"
		return ""
	})}
}

func (a imageAPI) list(r *http.Request) (any, *apiError) {
	query := r.URL.Query()
	matches := func(key, value string) bool { return !query.Has(key) || slices.Contains(query[key], value) }
	return page(r, "images", a.cloud.images, func(i *image) bool {
		return selected(r, i.Labels) && matches("type", i.Type) && matches("architecture", i.Architecture) &&
			(!query.Has("name") || i.Name != nil && matches("name", *i.Name))
	})
}

func (a imageAPI) get(r *http.Request) (any, *apiError) {
	if i := slices.IndexFunc(a.cloud.images, func(i *image) bool { return pathHasID(r, i.ID) }); i >= 0 {
		return object{"image": a.cloud.images[i]}, nil
	}
	return nil, notFound
}

func (a imageAPI) delete(r *http.Request) (any, *apiError) {
	i := slices.IndexFunc(a.cloud.images, func(i *image) bool { return pathHasID(r, i.ID) && i.Type == "snapshot" })
	if i < 0 {
		return nil, notFound
	} else if a.cloud.images[i].Status == "creating" {
		return nil, locked
	}
	a.cloud.images = slices.Delete(a.cloud.images, i, i+1)
	return nil, nil
}
