package hetzner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"agentbox/internal/text"
	"agentbox/provider"
)

const (
	defaultSize     = "cx23"
	defaultLocation = "nbg1"
	stockImage      = "ubuntu-24.04"
)

// serverPlan is the size, location and image of a server to create.
type serverPlan struct {
	size     *hcloud.ServerType
	location string
	image    *hcloud.Image
}

// plan validates the spec before anything is created.
func (p *project) plan(ctx context.Context, spec provider.Spec) (plan serverPlan, err error) {
	switch {
	case spec.MemoryMiB != 0 || spec.CPUs != 0:
		return plan, fmt.Errorf("a limit on memory or CPUs is %w on Hetzner, where the size sets both: use --size instead", provider.ErrUnsupported)
	case spec.Engine:
		return plan, fmt.Errorf("a ready-made Docker engine is %w on Hetzner: "+
			"leave it out, and run `sudo apt-get install docker.io` in the box", provider.ErrUnsupported)
	}
	if spec.Snapshot != "" {
		if plan.image, err = p.snapshot(ctx, spec.Snapshot); err != nil {
			return plan, err
		}
		spec.Size = cmp.Or(spec.Size, plan.image.Labels[labelSize])
		spec.Location = cmp.Or(spec.Location, plan.image.Labels[labelLocation])
	}
	plan.location = strings.ToLower(cmp.Or(spec.Location, defaultLocation))
	if plan.size, err = p.findSize(ctx, strings.ToLower(cmp.Or(spec.Size, defaultSize)), plan.location); err != nil {
		return plan, err
	}
	if plan.image == nil {
		plan.image, err = p.findImage(ctx, spec.Image, plan.size)
	} else if !fits(plan.image, plan.size) {
		err = fmt.Errorf("the checkpoint needs an %s server with a disk of %g GB, and %s is %s with %d GB: use --size %s",
			plan.image.Architecture, plan.image.DiskSize, plan.size.Name, plan.size.Architecture, plan.size.Disk, plan.image.Labels[labelSize])
	}
	return plan, err
}

func fits(image *hcloud.Image, size *hcloud.ServerType) bool {
	return image.Status == hcloud.ImageStatusAvailable && image.Architecture == size.Architecture && image.DiskSize <= float32(size.Disk)
}

func (p *project) findSize(ctx context.Context, name, location string) (*hcloud.ServerType, error) {
	sizes, err := p.ServerType.All(ctx)
	if err != nil {
		return nil, p.explain(ctx, "list sizes", err)
	}
	var current []string
	for _, size := range sizes {
		offered := locations(size)
		switch {
		case len(offered) == 0:
		case size.Name != name:
			current = append(current, size.Name)
		case slices.Contains(offered, location):
			return size, nil
		default:
			return nil, fmt.Errorf("there is no %s in %q at Hetzner: choose a --location from %s", name, location, text.Some(offered, 20))
		}
	}
	return nil, fmt.Errorf("the size %q is unknown at Hetzner, or retired: choose a --size from %s", name, text.Some(current, 40))
}

// locations lists where a size is not retired. Only a create request shows whether there is capacity.
func locations(size *hcloud.ServerType) (names []string) {
	for _, at := range size.Locations {
		if !at.IsDeprecated() || at.UnavailableAfter().After(time.Now()) {
			names = append(names, at.Location.Name)
		}
	}
	return names
}

// findImage returns the named system image. With no name, a prepared base comes before the stock image.
func (p *project) findImage(ctx context.Context, name string, size *hcloud.ServerType) (*hcloud.Image, error) {
	if name == "" {
		bases, err := p.images(ctx, labelBase)
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(bases, func(base *hcloud.Image) bool { return fits(base, size) }); i >= 0 {
			return bases[i], nil
		}
		name = stockImage
	}
	image, _, err := p.Image.GetByNameAndArchitecture(ctx, name, size.Architecture)
	if err == nil && image == nil {
		return nil, fmt.Errorf("the image %q is %w on Hetzner, which boots its own system images: name one such as %s, or none",
			name, provider.ErrUnsupported, stockImage)
	}
	return image, p.explain(ctx, "find the image", err)
}

// describePrice returns the line that tells the user what a server costs.
func (p *project) describePrice(ctx context.Context, plan serverPlan) (string, error) {
	// Only the price list names the account's currency.
	list, _, err := p.Pricing.Get(ctx)
	if err != nil {
		return "", p.explain(ctx, "ask for the price", err)
	}
	price := "at a price that Hetzner does not list"
	for _, at := range plan.size.Pricings {
		if hourly, err := strconv.ParseFloat(at.Hourly.Gross, 64); err == nil && at.Location.Name == plan.location {
			price = fmt.Sprintf("for %.4f %s an hour", hourly, list.Currency)
		}
	}
	return text.Line(fmt.Sprintf("Renting a %s (%d vCPU, %g GB, %s) in %s %s, plus its IPv4 address. A stopped server still bills, until it is destroyed.",
		plan.size.Name, plan.size.Cores, plan.size.Memory, plan.size.Architecture, plan.location, price)), nil
}
