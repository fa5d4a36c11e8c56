package daytona

import (
	"context"
	"net/http"
	"testing"

	"agentbox/e2e/sim"
	"agentbox/provider"
)

func TestSnapshotNameCanBeUsedAgain(t *testing.T) {
	u := hollow(t)
	u.create("a")
	for range 2 {
		must(t, u.DeleteSnapshot(t.Context(), "raw-one"))
		must(t, u.TakeSnapshot(t.Context(), "a", "raw-one"))
	}
	must(t, u.Create(t.Context(), provider.Spec{ID: "b", Snapshot: "raw-one"}))
}

func TestSnapshotsArePagedAndOnlyOurs(t *testing.T) {
	u := hollow(t)
	other := newUser(t, u.cloud)
	other.create("a")
	must(t, other.TakeSnapshot(t.Context(), "a", "one"))
	u.create("a")
	u.cloud.Faults().Inject("/snapshot$", 1, sim.LoseReply)
	for _, name := range []string{"one", "one-more", "two"} {
		must(t, u.TakeSnapshot(t.Context(), "a", name))
	}
	equal(t, u.count("/snapshot$"), 4)
	u.has(u.Snapshots, "one", "one-more", "two")
	must(t, u.DeleteSnapshot(t.Context(), "one"))
	u.has(u.Snapshots, "one-more", "two")
	other.has(other.Snapshots, "one")
}

func TestOldSnapshotIsWokenWhereItIs(t *testing.T) {
	u := hollow(t)
	must(t, u.Create(t.Context(), provider.Spec{ID: "a", Location: "eu", Size: "large"}))
	must(t, u.TakeSnapshot(t.Context(), "a", "one"))
	u.cloud.Idle(month)
	must(t, u.Create(t.Context(), provider.Spec{ID: "b", Snapshot: "one"}))
	got := u.record("b")
	equal(t, []any{got["target"], got["cpu"]}, []any{"eu", 4.})
}

func TestUnfinishedSnapshotIsListedAndRemoved(t *testing.T) {
	u := hollow(t)
	u.create("a")
	release := u.cloud.Hold()
	ctx, interrupt := context.WithCancel(t.Context())
	u.cloud.Faults().Inject("/snapshot$", 1, func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		interrupt()
		api.ServeHTTP(w, r)
	})
	says(t, u.TakeSnapshot(ctx, "a", "one"), "canceled")
	u.has(u.Snapshots, "one")

	const looks = "^GET /api/sandbox/"
	before, deleted := u.count(looks), make(chan error, 1)
	go func() { deleted <- u.later().DeleteSnapshot(t.Context(), "one") }()
	u.awaitRequests(looks, before+2)
	release()
	must(t, <-deleted)
	equal(t, u.cloud.Billed(), []string{"sandbox " + u.prefix() + "a"})
}
