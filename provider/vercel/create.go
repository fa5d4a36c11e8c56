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
	// createGrace lets a create request finish after an interruption, so that Destroy finds what it made.
	createGrace = 15 * time.Second
)

func (d *driver) Create(ctx context.Context, spec provider.Spec) error {
	a, err := d.api()
	if err != nil {
		return err
	}
	request, err := a.createRequest(spec)
	if err != nil {
		return err
	}
	err = a.createSandbox(ctx, request)
	if notFound(err) && a.project == defaultProject {
		if err = a.createProject(ctx); err == nil {
			err = a.createSandbox(ctx, request)
		}
	}
	if err != nil && !rest.Uncertain(err) {
		return a.explainCreate(err, spec)
	}
	if err != nil {
		err = a.retryCreate(ctx, spec, request)
	}
	if err == nil {
		err = a.awaitBoot(ctx, spec.ID)
	}
	return outage.Unmark(err)
}

// createRequest builds the request for a sandbox. It opens no port, since those are public.
func (a api) createRequest(spec provider.Spec) (object, error) {
	vcpus, err := chooseVCPUs(spec)
	if err != nil {
		return nil, err
	}
	request := object{
		"projectId":  a.project,
		"name":       a.name(spec.ID),
		"tags":       object{installationTag: a.config.Installation, boxTag: spec.ID},
		"resources":  object{"vcpus": vcpus},
		"timeout":    hobbySession.Milliseconds(),
		"persistent": true,
		// By default, Vercel expires a stopped box's files, and evicts snapshots that other sandboxes share.
		"snapshotExpiration": 0,
		"keepLastSnapshots":  object{"count": 1, "expiration": 0, "deleteEvicted": false},
	}
	region := spec.Location
	if spec.Snapshot != "" {
		source, err := a.index().finished(spec.Snapshot)
		if err != nil {
			return nil, err
		}
		request["source"] = object{"type": "snapshot", "snapshotId": source.ID}
		region = cmp.Or(region, source.Region)
	} else if spec.Image != "" {
		request["image"] = spec.Image
	}
	if region != "" {
		request["region"] = region
	}
	return request, nil
}

// chooseVCPUs reads the size, or else finds the smallest that has the processors and the memory.
func chooseVCPUs(spec provider.Spec) (int, error) {
	needed := max(math.Ceil(spec.CPUs), math.Ceil(float64(spec.MemoryMiB)/mibPerVCPU))
	if spec.Size != "" {
		vcpus, err := strconv.Atoi(spec.Size)
		offered := vcpus == 1 || vcpus > 1 && vcpus <= maxVCPUs && vcpus%2 == 0
		if err != nil || !offered {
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

func (a api) createSandbox(ctx context.Context, request object) error {
	return a.do(ctx, rest.Request{Method: http.MethodPost, Path: "/v3/sandboxes", Body: request, Timeout: stateTimeout, Grace: createGrace}, nil)
}

// retryCreate follows a create whose result is unknown.
// Names are unique, so a slow first request cannot make a second sandbox.
func (a api) retryCreate(ctx context.Context, spec provider.Spec, request object) error {
	if _, err := a.find(ctx, spec.ID); !errors.Is(err, errMissing) {
		return err
	}
	err := a.createSandbox(ctx, request)
	if err == nil {
		return nil
	}
	if _, findErr := a.find(ctx, spec.ID); findErr == nil {
		return nil
	}
	return a.explainCreate(err, spec)
}

func (a api) explainCreate(err error, spec provider.Spec) error {
	switch {
	case errorCode(err) == "snapshot_not_found":
		return fmt.Errorf("the checkpoint's snapshot was deleted at Vercel: %w\nRemove the checkpoint, and take another", err)
	case notFound(err) && spec.Image != "":
		return fmt.Errorf("the image %q or the project %s is unknown to Vercel: %w\nAn image must be in Vercel's own registry", spec.Image, a.project, err)
	case notFound(err):
		return fmt.Errorf("create a sandbox in %s: %w\nCheck VERCEL_PROJECT_ID, or %s", a.place(), err, loginHint)
	case rest.Status(err) == http.StatusBadRequest:
		return fmt.Errorf("create a sandbox: %w\nCheck --size (at most 4 on Hobby, and 8 on Pro), --location (a region such as iad1) and --image", err)
	}
	return fmt.Errorf("create a sandbox: %w", withRemedy(err))
}
