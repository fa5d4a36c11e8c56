package docker

import (
	"errors"
	"strings"
	"testing"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/image"

	"agentbox/e2e/rig/want"
	"agentbox/provider"
	"agentbox/provider/providertest"
)

func TestNoFirewallWhereTheBoxsFilesCouldRunBeforeIt(t *testing.T) {
	for _, test := range []struct {
		guest  string
		image  boxImage
		reason string
	}{
		{subject(t).Guest, boxImage{hasVolumes: true}, "declares a volume"},
		{"/bin/sh", boxImage{}, "linked dynamically"},
	} {
		e := &engine{config: provider.Config{Guest: providertest.NewBuild(test.guest)}}
		err := e.checkFirewall(provider.Spec{}, test.image)
		want.Says(t, err, test.reason)
		want.Equal(t, errors.Is(err, provider.ErrNoFirewall), true)
	}
}

func TestFirstProcessOfABoxWithAFirewallIsAnInit(t *testing.T) {
	in, e := install(t)
	m := in.New(provider.Spec{PublicOnly: true})
	found, err := e.api.ContainerInspect(t.Context(), containerName(m.ID))
	want.OK(t, err)
	if host := found.HostConfig; *host.Init || len(host.CapAdd) > 0 || found.Path != trustedGuestPath {
		t.Errorf("the container runs %s with %+v", found.Path, host)
	}
	m.Sh(`orphan=$(sleep 0.01 & echo $!); while test -e /proc/$orphan; do sleep 0.01; done`)
	m.Do(in.Stop, provider.Stopped)
	found, err = e.api.ContainerInspect(t.Context(), containerName(m.ID))
	want.OK(t, err)
	want.Equal(t, found.State.ExitCode, 0)
}

func TestBoxWithAFirewallOutlivesItsImage(t *testing.T) {
	in, e := install(t)
	committed, err := e.api.ContainerCommit(t.Context(), containerName(in.New(provider.Spec{}).ID), container.CommitOptions{})
	want.OK(t, err)
	m := in.New(provider.Spec{Image: committed.ID, PublicOnly: true})
	m.Do(in.Stop, provider.Stopped)
	want.OK(t, e.removeHelpers(t.Context(), m.ID))
	_, err = e.api.ImageRemove(t.Context(), committed.ID, image.RemoveOptions{Force: true})
	want.OK(t, err)
	m.Do(in.Start, provider.Running)
	m.Sh("true")
}

func TestHelpersOfAKilledCommandAreRemoved(t *testing.T) {
	in, e := install(t)
	box := in.New(provider.Spec{PublicOnly: true})
	m, err := e.find(t.Context(), box.ID)
	want.OK(t, err)
	for _, id := range []string{box.ID, "gone"} {
		h, err := e.newHelper(t.Context(), id, m, "survey", "none")
		want.OK(t, err)
		h.streams.Close()
	}
	leftovers, err := e.Leftovers(t.Context())
	want.OK(t, err)
	if len(leftovers) != 1 || !strings.HasPrefix(leftovers[0], "agentbox-helper-") {
		t.Fatalf("the leftovers are %q", leftovers)
	}
	want.OK(t, e.Sweep(t.Context(), leftovers[0]))
	box.Do(in.Destroy, provider.Missing)
	helpers, err := e.api.ContainerList(t.Context(), container.ListOptions{All: true, Filters: e.ours(labelHelper)})
	want.OK(t, err)
	want.Equal(t, len(helpers), 0)
}
