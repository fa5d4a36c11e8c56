package vercel

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"agentbox/e2e/rig/want"
	"agentbox/e2e/sim"
	"agentbox/provider"
)

const creates = "^POST /v3/sandboxes$"

func TestACreateIsNeverRepeatedBlindly(t *testing.T) {
	u := newUserWithoutEngine(t)
	u.cloud.Faults().Inject(creates, 1, sim.LoseReply)
	u.create("landed")
	want.Equal(t, len(u.cloud.Faults().Requests(creates)), 1)

	u.cloud.Faults().Inject(creates, 1, sim.Reply(http.StatusTooManyRequests, "{}", "Retry-After", "0"))
	u.cloud.Faults().Inject(creates, 1, sim.Reply(http.StatusBadGateway, "<html>"))
	u.create("lost")
	u.isBilledFor("sandbox sandbox")
}

func TestRefusalsNameARemedy(t *testing.T) {
	u := newUserWithoutEngine(t)
	create := func(spec provider.Spec) error {
		spec.ID = "box"
		return u.Create(t.Context(), spec)
	}
	want.Says(t, create(provider.Spec{Size: "3"}), `no size "3"`, "1 or an even one")
	want.Says(t, create(provider.Spec{Size: "1", MemoryMiB: 4096}), "larger --size")
	u.cloud.Faults().Inject(creates, 1, sim.Reply(http.StatusPaymentRequired, `{"error": {"code": "payment_required"}}`))
	want.Says(t, create(provider.Spec{}), "used up its quota", "destroy a box")
	u.cloud.Faults().Inject(creates, 1, sim.Reply(http.StatusConflict, `{"error": {"code": "no_capacity"}}`))
	want.Says(t, create(provider.Spec{}), "no capacity", "--location")
	u.env["VERCEL_PROJECT_ID"] = "prj_other"
	want.Says(t, create(provider.Spec{}), "Check VERCEL_PROJECT_ID")
	u.env["VERCEL_TOKEN"] = "stale"
	want.Says(t, create(provider.Spec{}), "the token from VERCEL_TOKEN", "agentbox vercel login")
	u.isBilledFor("")
}

func TestTheSmallestSizeThatFits(t *testing.T) {
	for expected, spec := range map[int]provider.Spec{1: {CPUs: 0.5}, 2: {}, 4: {CPUs: 3}, 6: {CPUs: 1, MemoryMiB: 8193}, 8: {Size: "8", CPUs: 2}} {
		vcpus, err := chooseVCPUs(spec)
		want.OK(t, err)
		want.Equal(t, vcpus, expected)
	}
}

func TestTheFirstCreateMakesTheDefaultProject(t *testing.T) {
	u := newUserWithoutEngine(t)
	delete(u.env, "VERCEL_PROJECT_ID")
	_, err := u.Check(t.Context())
	want.OK(t, err)
	u.create("one", "two")
	want.Equal(t, len(u.cloud.Faults().Requests("projects$")), 1)
}

func TestListHasEveryPageAndOnlyOurs(t *testing.T) {
	u := newUserWithoutEngine(t)
	u.create("a", "b", "c", "d", "e")
	newUser(t, u.cloud).create("theirs", "a")
	want.OK(t, u.Destroy(t.Context(), "c"))
	ids, err := u.List(t.Context())
	want.OK(t, err)
	want.Equal(t, slices.Sorted(slices.Values(ids)), []string{"a", "b", "d", "e"})
}

func TestAStoppedBoxKeepsOneDiskForEver(t *testing.T) {
	u := newUserWithoutEngine(t)
	u.create("box")
	for range 3 {
		want.OK(t, u.Stop(t.Context(), "box"))
		u.cloud.ExpireSnapshots()
		state, err := u.State(t.Context(), "box")
		want.OK(t, err)
		want.Equal(t, state, provider.Stopped)
		want.Equal(t, len(u.cloud.Deadlines()), 0)
		u.isBilledFor("sandbox snapshot")
		want.OK(t, u.Start(t.Context(), "box"))
	}
	want.OK(t, u.Destroy(t.Context(), "box"))
	u.isBilledFor("")
}

func TestACheckpointLastsForAsLongAsABoxNeedsIt(t *testing.T) {
	u := newUserWithoutEngine(t)
	u.create("source")
	u.cloud.Faults().Inject("/snapshot$", 1, sim.LoseReply)
	want.OK(t, u.TakeSnapshot(t.Context(), "source", "kept"))
	want.OK(t, u.Destroy(t.Context(), "source"))
	u.cloud.ExpireSnapshots()
	u.isBilledFor("snapshot")

	want.OK(t, u.Create(t.Context(), provider.Spec{ID: "copy", Snapshot: "kept"}))
	want.OK(t, u.DeleteSnapshot(t.Context(), "kept"))
	u.cloud.Crash()
	want.OK(t, u.Start(t.Context(), "copy"))
	want.OK(t, u.Destroy(t.Context(), "copy"))
	u.isBilledFor("")
}

func TestASessionIsExtendedOnceAndNoFurtherThanThePlanAllows(t *testing.T) {
	u := newUserWithoutEngine(t)
	u.cloud.LimitSessions(90 * time.Minute)
	u.create("box")
	u.cloud.Faults().Inject("extend-timeout$", 1, sim.LoseReply)
	until := time.Now().Add(time.Hour)
	deadline, err := u.provider().Extend(t.Context(), "box", until)
	want.OK(t, err)
	if over := deadline.Sub(until); over < 0 || over > time.Second {
		t.Errorf("the deadline is %s past the one asked for", over)
	}
	last, err := u.provider().Extend(t.Context(), "box", until.Add(time.Hour))
	want.OK(t, err)
	want.Equal(t, last, deadline)
}
