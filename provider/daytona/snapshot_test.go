package daytona

import (
	"context"
	"net/http"
	"testing"

	"agentbox/e2e/rig/want"
	"agentbox/e2e/sim"
	"agentbox/provider"
)

func TestSnapshotNameCanBeUsedAgain(t *testing.T) {
	u := newUserWithoutEngine(t)
	u.create("a")
	for range 2 {
		want.OK(t, u.DeleteSnapshot(t.Context(), "raw-one"))
		want.OK(t, u.TakeSnapshot(t.Context(), "a", "raw-one"))
	}
	want.OK(t, u.Create(t.Context(), provider.Spec{ID: "b", Snapshot: "raw-one"}))
}

func TestSnapshotsArePagedAndOnlyOurs(t *testing.T) {
	u := newUserWithoutEngine(t)
	other := newUser(t, u.cloud)
	other.create("a")
	want.OK(t, other.TakeSnapshot(t.Context(), "a", "one"))
	u.create("a")
	u.cloud.Faults().Inject("/snapshot$", 1, sim.LoseReply)
	for _, name := range []string{"one", "one-more", "two"} {
		want.OK(t, u.TakeSnapshot(t.Context(), "a", name))
	}
	want.Equal(t, u.count("/snapshot$"), 4)
	u.has(u.Snapshots, "one", "one-more", "two")
	want.OK(t, u.DeleteSnapshot(t.Context(), "one"))
	u.has(u.Snapshots, "one-more", "two")
	other.has(other.Snapshots, "one")
}

func TestInactiveSnapshotIsReactivatedInItsRegion(t *testing.T) {
	u := newUserWithoutEngine(t)
	want.OK(t, u.Create(t.Context(), provider.Spec{ID: "a", Location: "eu", Size: "large"}))
	want.OK(t, u.TakeSnapshot(t.Context(), "a", "one"))
	u.cloud.Idle(month)
	want.OK(t, u.Create(t.Context(), provider.Spec{ID: "b", Snapshot: "one"}))
	got := u.record("b")
	want.Equal(t, []any{got["target"], got["cpu"]}, []any{"eu", 4.})
}

func TestUnfinishedSnapshotIsListedAndRemoved(t *testing.T) {
	u := newUserWithoutEngine(t)
	u.create("a")
	release := u.cloud.Hold()
	ctx, interrupt := context.WithCancel(t.Context())
	u.cloud.Faults().Inject("/snapshot$", 1, func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		interrupt()
		api.ServeHTTP(w, r)
	})
	want.Says(t, u.TakeSnapshot(ctx, "a", "one"), "canceled")
	u.has(u.Snapshots, "one")

	const lookups = "^GET /api/sandbox/"
	before := u.count(lookups)
	deleted := make(chan error, 1)
	go func() { deleted <- u.later().DeleteSnapshot(t.Context(), "one") }()
	u.awaitRequests(lookups, before+2)
	release()
	want.OK(t, <-deleted)
	want.Equal(t, u.cloud.Billed(), []string{"sandbox " + namePrefix(u.config) + "a"})
}
