//go:build e2e

package docker

import (
	"errors"
	"slices"
	"testing"

	"agentbox/e2e/rig/want"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"

	"agentbox/provider"
	"agentbox/provider/providertest"
)

func TestEngineHasAVolumeThatIsRemovedWithTheBox(t *testing.T) {
	in, p := install(t)
	spec := provider.Spec{ID: providertest.NewID()}
	config := p.engine.boxConfig(spec, boxImage{name: DefaultImage()})
	host := &container.HostConfig{}
	p.engine.nestEngine(spec.ID, config, host)
	id, err := p.engine.createContainer(t.Context(), containerName(spec.ID), config, host)
	want.OK(t, err)
	found, err := p.engine.api.ContainerInspect(t.Context(), id)
	want.OK(t, err)
	if !found.HostConfig.Privileged || !slices.Contains(found.Config.Env, "AGENTBOX_ENGINE=1") || len(found.Mounts) != 1 || found.Mounts[0].Destination != "/var/lib/docker" {
		t.Fatalf("the container has %+v, %q and %+v", found.HostConfig, found.Config.Env, found.Mounts)
	}
	in.Machine(spec.ID).Do(in.Destroy, provider.Missing)
	if _, err := p.engine.api.VolumeInspect(t.Context(), found.Mounts[0].Name); !errdefs.IsNotFound(err) {
		t.Errorf("after destroy, looking for the volume gives: %v", err)
	}
}

func TestEngineNeedsDockerd(t *testing.T) {
	in, p := install(t)
	snapshot := in.New(provider.Spec{}).Snapshot()
	for expected, spec := range map[string]provider.Spec{
		"this checkpoint": {Snapshot: snapshot},
		"the image":       {Image: p.snapshots.tag(snapshotRepository, snapshot)},
	} {
		spec.ID = snapshot
		spec.Engine = true
		err := in.Create(t.Context(), spec)
		if !errors.Is(err, provider.ErrUnsupported) {
			t.Fatalf("the error is %v", err)
		}
		want.Says(t, err, "--docker", expected, "no dockerd")
		in.Machine(spec.ID).Do(in.Destroy, provider.Missing)
	}
}
