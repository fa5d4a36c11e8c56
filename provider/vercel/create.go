package vercel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"time"

	"agentbox/provider"
	"agentbox/provider/internal/outage"
	"agentbox/provider/internal/rest"
)

const (
	defaultVCPUs = 2
	maxVCPUs     = 32
	mibPerVCPU   = 2048
	// landing lets a create arrive after an interruption, so that Destroy finds what it made.
	landing = 15 * time.Second
)

func (d *driver) Create(ctx context.Context, spec provider.Spec) error {
	a, err := d.api()
	if err != nil {
		return err
	}
	order, err := a.order(spec)
	if err != nil {
		return err
	}
	err = a.submit(ctx, order)
	if notFound(err) && a.project == defaultProject {
		if err = a.makeProject(ctx); err == nil {
			err = a.submit(ctx, order)
		}
	}
	if err != nil && !rest.Uncertain(err) {
		return a.explain(err, spec)
	}
	if err != nil {
		err = a.resubmit(ctx, spec, order)
	}
	if err == nil {
		err = a.awaitBoot(ctx, spec.ID)
	}
	return outage.Unmark(err)
}

// order is the request for a sandbox. It opens no port, since those are public.
func (a api) order(spec provider.Spec) (object, error) {
	vcpus, err := chooseVCPUs(spec)
	if err != nil {
		return nil, err
	}
	order := object{
		"projectId":  a.project,
		"name":       a.name(spec.ID),
		"tags":       object{installationTag: a.config.Installation, boxTag: spec.ID},
		"resources":  object{"vcpus": vcpus},
		"timeout":    hobbySession.Milliseconds(),
		"persistent": true,
		// Left to itself, Vercel lets a stopped box's files expire, and evicts snapshots that others share.
		"snapshotExpiration": 0,
		"keepLastSnapshots":  object{"count": 1, "expiration": 0, "deleteEvicted": false},
	}
	region := spec.Location
	if spec.Snapshot != "" {
		source, err := a.ledger().finished(spec.Snapshot)
		if err != nil {
			return nil, err
		}
		order["source"] = object{"type": "snapshot", "snapshotId": source.ID}
		region = cmp.Or(region, source.Region)
	} else if spec.Image != "" {
		order["image"] = spec.Image
	}
	if region != "" {
		order["region"] = region
	}
	return order, nil
}

// chooseVCPUs reads the size, or else finds the smallest that has the processors and the memory.
func chooseVCPUs(spec provider.Spec) (int, error) {
	needed := max(math.Ceil(spec.CPUs), math.Ceil(float64(spec.MemoryMiB)/mibPerVCPU))
	if spec.Size != "" {
		vcpus, err := strconv.Atoi(spec.Size)
		if err != nil || vcpus < 1 || vcpus > maxVCPUs || vcpus > 1 && vcpus%2 != 0 {
			return 0, fmt.Errorf("there is no size %.40q at Vercel: give --size a number of vCPUs, 1 or an even one up to %d", spec.Size, maxVCPUs)
		}
		if float64(vcpus) < needed {
			return 0, fmt.Errorf("size %d has less than the processors or the memory asked for, at 2 GiB for each vCPU: choose a larger --size", vcpus)
		}
		return vcpus, nil
	}
	switch {
	case needed <= 0:
		return defaultVCPUs, nil
	case needed == 1:
		return 1, nil
	case needed <= maxVCPUs:
		return int(needed) + int(needed)%2, nil
	}
	return 0, fmt.Errorf("more than %d vCPUs or %d GiB is %w on Vercel: ask for less", maxVCPUs, maxVCPUs*mibPerVCPU>>10, provider.ErrUnsupported)
}

func (a api) submit(ctx context.Context, order object) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	late, cancel := rest.Outlast(ctx, landing)
	defer cancel()
	// Only the request under way outlives an interruption: none is sent after it.
	a.client.Sleep = func(_ context.Context, d time.Duration) error { return rest.Sleep(ctx, d) }
	return a.do(late, rest.Request{Method: http.MethodPost, Path: "/v3/sandboxes", Body: order, Timeout: changeWait}, nil)
}

// resubmit follows a create whose outcome is unknown. Names are unique, so even one that lands late makes no twin.
func (a api) resubmit(ctx context.Context, spec provider.Spec, order object) error {
	if _, err := a.find(ctx, spec.ID); !errors.Is(err, errMissing) {
		return err
	}
	err := a.submit(ctx, order)
	if err == nil {
		return nil
	}
	if _, findErr := a.find(ctx, spec.ID); findErr == nil {
		return nil
	}
	return a.explain(err, spec)
}

func (a api) explain(err error, spec provider.Spec) error {
	switch {
	case code(err) == "snapshot_not_found":
		return fmt.Errorf("the checkpoint's snapshot was deleted at Vercel: %w\nRemove the checkpoint, and take another", err)
	case notFound(err) && spec.Image != "":
		return fmt.Errorf("the image %q or the project %s is unknown to Vercel: %w\nAn image must be in Vercel's own registry", spec.Image, a.project, err)
	case notFound(err):
		return fmt.Errorf("create a sandbox in %s: %w\nCheck VERCEL_PROJECT_ID, or %s", a.place(), err, logIn)
	case rest.Status(err) == http.StatusBadRequest:
		return fmt.Errorf("create a sandbox: %w\nCheck --size (at most 4 on Hobby, and 8 on Pro), --location (a region such as iad1) and --image", err)
	}
	return fmt.Errorf("create a sandbox: %w", advise(err))
}
