package hetzner

import (
	"context"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"agentbox/provider"
)

// Installed lists the base images, which bill for as long as they exist.
func (h *hetzner) Installed(ctx context.Context) ([]provider.Resource, error) {
	p, err := h.driver.project(ctx)
	if err != nil {
		return nil, err
	}
	bases, err := p.images(ctx, labelBase)
	var resources []provider.Resource
	for _, base := range bases {
		remove := func(ctx context.Context) error { return p.deleteImages(ctx, []*hcloud.Image{base}) }
		resources = append(resources, provider.Resource{Kind: "image", Name: base.Description, Remove: remove})
	}
	return resources, err
}
