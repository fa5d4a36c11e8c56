package box

import (
	"os"
	"slices"
	"testing"
	"time"

	"agentbox/e2e/rig/want"
	"agentbox/internal/store"
	"agentbox/provider"
)

func TestPruneRemovesOnlyWhatNoRecordNeeds(t *testing.T) {
	f := newFixture(t)
	living := f.add(store.Box{State: store.Running}, provider.Running)
	queued := f.add(store.Box{State: store.Queued}, provider.Missing)
	f.add(store.Box{Name: "unfinished", State: store.Creating}, provider.Running)
	beingCreated := f.add(store.Box{State: store.Creating}, provider.Running)
	unlock, err := f.host.Store.Locks.Acquire(t.Context(), beingCreated.ID, store.Lifecycle)
	want.OK(t, err)
	defer unlock()
	f.provider.Set("stray", provider.Stopped)
	f.provider.Set("damaged", provider.Running)
	want.OK(t, os.WriteFile(f.host.Store.Path("state", "damaged.json"), []byte("{"), 0o600))
	want.OK(t, f.provider.Snapshot(t.Context(), "", "unused", nil))

	orphans, err := f.host.Pruner().Orphans(t.Context(), t.TempDir(), time.Time{})
	want.OK(t, err)
	var listed []string
	for _, orphan := range orphans {
		listed = append(listed, orphan.Kind+" "+orphan.Name)
		want.OK(t, orphan.Remove(t.Context()))
	}
	want.Equal(t, listed, []string{"box unfinished", "machine stray", "snapshot unused"})
	want.Equal(t, f.provider.Machines(), map[string]provider.State{
		living.Machine():       provider.Running,
		beingCreated.Machine(): provider.Running,
		"damaged":              provider.Running,
	})
	f.expect(queued, store.Queued, provider.Missing)
}

func TestWhichMachinesAndSnapshotsAreNeeded(t *testing.T) {
	r := records{
		boxes: []store.Box{{ID: "plain"}, {ID: "moved", MachineID: "second"}, {ID: "moving", MachineID: "third"}},
		checkpoints: []store.Checkpoint{
			{ID: "ready", Box: "moving", Ready: true},
			{ID: "being taken", Box: "moving"},
			{ID: "unfinished", Box: "plain"},
		},
		busy:                 func(id string) bool { return id == "moving" },
		hasBox:               func(id string) bool { return slices.Contains([]string{"plain", "moved", "moving", "damaged box"}, id) },
		unreadableCheckpoint: func(id string) bool { return id == "damaged checkpoint" },
	}
	for id, needed := range map[string]struct{ machine, snapshot bool }{
		"plain":              {machine: true},
		"second":             {machine: true},
		"moved":              {},
		"moving":             {machine: true},
		"damaged box":        {machine: true},
		"ready":              {snapshot: true},
		"being taken":        {machine: true, snapshot: true},
		"unfinished":         {},
		"damaged checkpoint": {machine: true, snapshot: true},
		"unknown":            {},
	} {
		t.Run(id, func(t *testing.T) {
			want.Equal(t, r.needMachine(id), needed.machine)
			want.Equal(t, r.needSnapshot(id), needed.snapshot)
		})
	}
}

func TestWhichBoxesAreDead(t *testing.T) {
	for _, test := range []struct {
		recorded, probed store.State
		dead             bool
	}{
		{recorded: store.Running, probed: store.Running},
		{recorded: store.Running, probed: store.Stopped},
		{recorded: store.Running, probed: store.Unreachable},
		{recorded: store.Queued, probed: store.Missing},
		{recorded: store.Stopped, probed: store.Missing, dead: true},
		{recorded: store.Creating, probed: store.Running, dead: true},
		{recorded: store.Saved, probed: store.Running, dead: true},
	} {
		if why := whyBoxIsDead(test.recorded, func() store.State { return test.probed }); (why != "") != test.dead {
			t.Errorf("%+v: got %q", test, why)
		}
	}
}

func TestWhichCheckpointsAreDead(t *testing.T) {
	ready := store.Checkpoint{Name: "deps", Project: "/a", Ready: true}
	unfinished := store.Checkpoint{Name: "deps", Project: "/a"}
	otherProject := store.Checkpoint{Name: "deps", Project: "/b", Ready: true}
	want.Equal(t, whyCheckpointIsDead(unfinished, nil), "it was never finished")
	want.Equal(t, whyCheckpointIsDead(ready, []store.Checkpoint{ready}), "a newer one has replaced it")
	want.Equal(t, whyCheckpointIsDead(ready, []store.Checkpoint{unfinished, otherProject}), "")
}
