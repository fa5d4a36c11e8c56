package daytona

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"agentbox/e2e/rig/want"
	"agentbox/e2e/sim"
	"agentbox/provider"
)

const creates = "^POST /api/sandbox$"

func TestSpecChoosesWhatIsRented(t *testing.T) {
	u := newUserWithoutEngine(t)
	u.env[targetVariable] = "eu"
	for _, test := range []struct {
		spec provider.Spec
		// expected is the target, the CPUs, and the memory and disk in GB.
		expected []any
	}{
		{provider.Spec{ID: "a"}, []any{"eu", 2., 4., 8.}},
		{provider.Spec{ID: "b", Size: "Large", Location: "us"}, []any{"us", 4., 8., 10.}},
		{provider.Spec{ID: "c", Size: "daytona-small"}, []any{"eu", 1., 1., 3.}},
		{provider.Spec{ID: "d", Image: "debian:12", MemoryMiB: 6144}, []any{"eu", 2., 6., 8.}},
	} {
		want.OK(t, u.Create(t.Context(), test.spec))
		got := u.record(test.spec.ID)
		want.Equal(t, []any{got["target"], got["cpu"], got["memory"], got["disk"]}, test.expected)
		want.Equal(t, got["public"], any(false))
	}
	want.Equal[any](t, u.record("d")["buildInfo"], map[string]any{"dockerfileContent": "FROM debian:12\n"})
}

func TestUnsupportedSpecsAreRefused(t *testing.T) {
	u := newUserWithoutEngine(t)
	for phrase, spec := range map[string]provider.Spec{
		"without an image": {MemoryMiB: 2048},
		"whole numbers":    {Image: "debian:12", CPUs: 1.5},
		"linux-vm":         {Size: "daytona-vm"},
	} {
		err := u.Create(t.Context(), spec)
		want.Says(t, err, phrase)
		want.Equal(t, errors.Is(err, provider.ErrUnsupported), true)
	}
	want.Says(t, u.Create(t.Context(), provider.Spec{Size: "huge"}), `no size "huge"`, "small, medium or large")
	want.Says(t, u.Create(t.Context(), provider.Spec{Image: "debian\nRUN true"}), "not the name of an image")
	want.Says(t, u.Create(t.Context(), provider.Spec{Snapshot: "old"}), "no longer at Daytona")
	want.Equal(t, u.count(creates), 0)
	want.Says(t, u.Create(t.Context(), provider.Spec{ID: "a", Location: "moon"}), "moon", "--location")
	want.Equal(t, u.cloud.Billed(), nil)
}

func TestRefusalsNameCauseAndRemedy(t *testing.T) {
	u := newUserWithoutEngine(t)
	for _, test := range []struct {
		status          int
		message, remedy string
	}{
		{http.StatusBadRequest, "Total CPU limit exceeded. Maximum allowed: 10", "Destroy a box"},
		{http.StatusBadRequest, "No available runners", "another --location"},
		{http.StatusForbidden, "Access denied", "write and delete"},
		{http.StatusUnauthorized, "Invalid credentials", "agentbox daytona login"},
	} {
		u.cloud.Faults().Inject(creates, 1, sim.Reply(test.status, `{"message":"`+test.message+` `+u.cloud.Key+`"}`))
		err := u.Create(t.Context(), provider.Spec{ID: "a"})
		want.Says(t, err, test.message, test.remedy)
		want.Equal(t, strings.Contains(err.Error(), u.cloud.Key), false)
	}
	want.Equal(t, u.count(creates), 4)
}

func TestLostCreateIsLookedUp(t *testing.T) {
	u := newUserWithoutEngine(t)
	u.cloud.Faults().Inject(creates, 1, sim.LoseReply)
	u.create("a")
	want.Equal(t, u.count(creates), 1)

	u.cloud.Faults().Inject(creates, 1, sim.Reply(http.StatusGatewayTimeout, "<html>"))
	u.create("b")
	want.Equal(t, u.count(creates), 3)
	want.Equal(t, len(u.cloud.Billed()), 2)
}

func TestCreateThatLosesItsConnectionLeavesSomethingToDestroy(t *testing.T) {
	u := newUserWithoutEngine(t)
	u.cloud.Faults().Inject(creates, 1, func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		u.cloud.Faults().Inject(".", -1, sim.LoseReply)
		sim.LoseReply(w, r, api)
	})
	err := u.Create(t.Context(), provider.Spec{ID: "a"})
	want.Says(t, err, "no answer from Daytona")
	want.Equal(t, errors.Is(err, provider.ErrUnavailable), false)
	want.Equal(t, errors.Is(u.Create(t.Context(), provider.Spec{ID: "b"}), provider.ErrUnavailable), true)

	u.cloud.Faults().Clear()
	u.has(u.List, "a")
	want.OK(t, u.Destroy(t.Context(), "a"))
	want.Equal(t, u.cloud.Billed(), nil)
}

func TestInterruptedCreateFinishesBeforeItsCleanUp(t *testing.T) {
	u := newUserWithoutEngine(t)
	ctx, interrupt := context.WithCancel(t.Context())
	release := u.cloud.Hold()
	u.cloud.Faults().Inject(creates, 1, func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		interrupt()
		api.ServeHTTP(w, r)
	})
	want.Equal(t, errors.Is(u.Create(ctx, provider.Spec{ID: "a"}), context.Canceled), true)
	want.Equal(t, len(u.cloud.Billed()), 1)

	// The first delete comes while the sandbox is still being made.
	u.cloud.Faults().Inject("^DELETE", 1, func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		refusal := httptest.NewRecorder()
		api.ServeHTTP(refusal, r)
		want.Equal(t, refusal.Code, http.StatusConflict)
		release()
		w.WriteHeader(refusal.Code)
	})
	want.OK(t, u.Destroy(t.Context(), "a"))
	want.Equal(t, u.cloud.Billed(), nil)
}

func TestRateLimitIsWaitedOut(t *testing.T) {
	u := newUserWithoutEngine(t)
	u.cloud.Faults().Inject(creates, 2, sim.Reply(http.StatusTooManyRequests, "{}", "Retry-After-sandbox-create", "17"))
	u.create("a")
	want.Equal(t, u.waits, []time.Duration{17 * time.Second, 17 * time.Second})
}

func TestFailedSandboxSaysWhyAndCanBeDestroyed(t *testing.T) {
	u := newUserWithoutEngine(t)
	u.cloud.FailNext("no space \x1b[2Jleft")
	err := u.Create(t.Context(), provider.Spec{ID: "a"})
	want.Says(t, err, "no space", "destroy the box")
	want.Equal(t, strings.Contains(err.Error(), "\x1b"), false)
	u.is("a", provider.Stopped)
	want.OK(t, u.Destroy(t.Context(), "a"))
	want.Equal(t, u.cloud.Billed(), nil)
}
