package box

import (
	"os"
	"testing"

	"agentbox/e2e/rig/want"
	"agentbox/internal/store"
	"agentbox/provider"
)

func TestUninstallRefusesWhileWorkMayBeLeft(t *testing.T) {
	f := newFixture(t)
	uninstaller := f.host.Uninstaller()
	want.OK(t, uninstaller.CheckNoBoxes())

	box := f.add(store.Box{Name: "fix", State: store.Stopped}, provider.Stopped)
	want.Says(t, uninstaller.CheckNoBoxes(), "1 box: fix", "agentbox destroy")

	want.OK(t, os.WriteFile(f.host.Store.Path("state", box.ID+".json"), nil, 0o600))
	want.Says(t, uninstaller.CheckNoBoxes(), box.ID)

	want.OK(t, f.host.Store.Remove(t.Context(), box.ID))
	_, err := f.host.Store.Installation(t.Context())
	want.OK(t, err)
	_, err = uninstaller.AtProviders(t.Context(), nil, true)
	want.Says(t, err, "1 machine with no record", "agentbox prune")
}

func TestUninstallNeedsEachProviderThatWasUsed(t *testing.T) {
	f := newFixture(t)
	uninstaller := f.host.Uninstaller()
	found, err := uninstaller.AtProviders(t.Context(), nil, false)
	want.OK(t, err)
	want.Equal(t, len(found)+len(uninstaller.State(nil)), 0)

	_, err = f.host.Store.Installation(t.Context())
	want.OK(t, err)
	f.provider.Set("machine", provider.Running)
	want.OK(t, f.provider.Snapshot(t.Context(), "machine", "disk", nil))
	f.provider.Set("machine", provider.Missing)
	// The provider "sandbox" never answers, and has not been used yet.
	found, err = uninstaller.AtProviders(t.Context(), nil, false)
	want.OK(t, err)
	want.Equal(t, len(found), 1)
	want.Equal(t, found[0].Kind+" "+found[0].Name, "snapshot disk")

	_, err = f.host.Store.Dir("providers", "sandbox")
	want.OK(t, err)
	_, err = uninstaller.AtProviders(t.Context(), nil, false)
	want.Says(t, err, "sandbox could not be asked", "--forget")

	found, err = uninstaller.AtProviders(t.Context(), nil, true)
	want.OK(t, err)
	want.OK(t, found[0].Remove(t.Context()))
	snapshots, err := f.provider.Snapshots(t.Context())
	want.OK(t, err)
	want.Equal(t, len(snapshots), 0)
}
