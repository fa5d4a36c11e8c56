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

func (c *Cloud) createImage(s *server, r *http.Request) any {
	var request schema.ServerActionCreateImageRequest
	labels, refused := decode(r, &request, &request.Labels)
	if refused != nil {
		return refused
	} else if request.Description == nil {
		request.Description = new("")
	}
	copied := &image{Image: schema.Image{
		ID: c.newID(), Type: "snapshot", Status: "creating", Description: *request.Description, Labels: labels,
		Architecture: s.ServerType.Architecture, DiskSize: float32(s.ServerType.Disk),
	}}
	c.images = append(c.images, copied)
	var disk string
	return object{"image": copied, "action": c.act(s, "create_image", func() (err error) {
		disk, err = s.machine.Commit()
		return err
	}, func() string {
		copied.disk = disk
		copied.Status = "available"
		return ""
	})}
}

func (c *Cloud) listImages(r *http.Request) (any, *refusal) {
	query := r.URL.Query()
	matches := func(key, value string) bool { return !query.Has(key) || slices.Contains(query[key], value) }
	return page(r, "images", c.images, func(i *image) bool {
		return selected(r, i.Labels) && matches("type", i.Type) && matches("architecture", i.Architecture) &&
			(!query.Has("name") || i.Name != nil && matches("name", *i.Name))
	})
}

func (c *Cloud) getImage(r *http.Request) (any, *refusal) {
	if i := slices.IndexFunc(c.images, func(i *image) bool { return named(r, i.ID) }); i >= 0 {
		return object{"image": c.images[i]}, nil
	}
	return nil, notFound
}

func (c *Cloud) deleteImage(r *http.Request) (any, *refusal) {
	i := slices.IndexFunc(c.images, func(i *image) bool { return named(r, i.ID) && i.Type == "snapshot" })
	if i < 0 {
		return nil, notFound
	} else if c.images[i].Status == "creating" {
		return nil, locked
	}
	c.images = slices.Delete(c.images, i, i+1)
	return nil, nil
}
