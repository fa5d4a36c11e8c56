package hetzner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"agentbox/provider/internal/cloud"
)

// imageTimeout is how long Hetzner may take to copy a disk.
const imageTimeout = time.Hour

// images lists this installation's images that match a term, the newest first.
func (p *project) images(ctx context.Context, term string) ([]*hcloud.Image, error) {
	images, err := p.Image.AllWithOpts(ctx, hcloud.ImageListOpts{ListOpts: p.selector(term), Type: []hcloud.ImageType{hcloud.ImageTypeSnapshot}})
	slices.SortFunc(images, func(a, b *hcloud.Image) int { return cmp.Compare(b.ID, a.ID) })
	return images, p.explain(ctx, "list snapshots", err)
}

func (p *project) snapshot(ctx context.Context, name string) (*hcloud.Image, error) {
	images, err := p.images(ctx, labelSnapshot+"="+name)
	if err != nil {
		return nil, err
	}
	if len(images) == 0 || images[0].Status != hcloud.ImageStatusAvailable {
		return nil, fmt.Errorf("there is no finished snapshot %s at Hetzner: make the checkpoint again", name)
	}
	return images[0], nil
}

func (d *driver) TakeSnapshot(ctx context.Context, id, name string) error {
	p, server, err := d.server(ctx, id)
	if err != nil {
		return err
	}
	return p.explain(ctx, "take a snapshot", p.copyDisk(ctx, server, labelSnapshot, name))
}

// copyDisk labels the copy with the server's size and location, the defaults for servers that start from it.
func (p *project) copyDisk(ctx context.Context, server *hcloud.Server, label, name string) error {
	ctx, cancel := context.WithTimeout(ctx, imageTimeout)
	defer cancel()
	labels := p.labels(label, name)
	labels[labelSize] = server.ServerType.Name
	labels[labelLocation] = server.Location.Name
	var result hcloud.ServerCreateImageResult
	image, err := createOnce(ctx, func(ctx context.Context) (_ *hcloud.Image, err error) {
		result, _, err = p.Server.CreateImage(ctx, server, &hcloud.ServerCreateImageOpts{
			Type: hcloud.ImageTypeSnapshot, Description: new(p.name(name)), Labels: labels,
		})
		return result.Image, err
	}, func() ([]*hcloud.Image, error) { return p.images(ctx, label+"="+name) })
	if err != nil {
		return err
	}
	if err := p.Action.WaitFor(ctx, result.Action); err != nil {
		return err
	}
	return poll(ctx, imageTimeout, func() (bool, error) {
		now, _, err := p.Image.GetByID(ctx, image.ID)
		switch {
		case err != nil:
			return false, err
		case now == nil, now.Status != hcloud.ImageStatusCreating && now.Status != hcloud.ImageStatusAvailable:
			return false, errors.New("it failed at Hetzner: try again")
		}
		return now.Status == hcloud.ImageStatusAvailable, nil
	})
}

func (d *driver) Snapshots(ctx context.Context) ([]string, error) {
	p, err := d.project(ctx)
	if err != nil {
		return nil, err
	}
	images, err := p.images(ctx, labelSnapshot)
	var names []string
	for _, image := range images {
		names = append(names, image.Labels[labelSnapshot])
	}
	return cloud.SortedSet(names), err
}

func (d *driver) DeleteSnapshot(ctx context.Context, name string) error {
	p, err := d.project(ctx)
	if err != nil {
		return err
	}
	images, err := p.images(ctx, labelSnapshot+"="+name)
	if err != nil {
		return err
	}
	return p.deleteImages(ctx, images)
}

func (p *project) deleteImages(ctx context.Context, images []*hcloud.Image) error {
	for _, image := range images {
		if err := deleteResource(ctx, func() (*hcloud.Response, error) { return p.Image.Delete(ctx, image) }); err != nil {
			return p.explain(ctx, fmt.Sprint("delete the snapshot ", image.ID), err)
		}
	}
	return nil
}
