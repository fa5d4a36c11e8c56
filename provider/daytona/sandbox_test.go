package daytona

import (
	"net/http"
	"testing"
	"time"

	"agentbox/e2e/sim"
	"agentbox/internal/rig"
	"agentbox/provider"
)

const month = 30 * 24 * time.Hour

// addTheirs makes a sandbox as someone else in the organization would, with Daytona's defaults.
func (u *user) addTheirs(name string) api {
	a, err := u.api(u.t.Context())
	must(u.t, err)
	must(u.t, a.land(u.t.Context(), "/sandbox", map[string]string{"name": name}))
	awaitState(u.t, a, name, "started")
	return a
}

func awaitState(t *testing.T, a api, name, state string) {
	t.Helper()
	rig.Eventually(t, func() error {
		s, err := a.fetch(t.Context(), name)
		if err == nil && !s.in(state) {
			return errMissing
		}
		return err
	})
}

func TestSilenceNeitherStopsNorDeletes(t *testing.T) {
	u := hollow(t)
	u.create("working", "resting")
	must(t, u.Stop(t.Context(), "resting"))
	a := u.addTheirs("theirs")

	u.cloud.Idle(month)
	awaitState(t, a, "theirs", "stopped")
	u.is("working", provider.Running)
	equal[any](t, u.record("resting")["state"], "archived")
	must(t, u.Start(t.Context(), "resting"))
	u.is("resting", provider.Running)
}

func TestListTurnsPages(t *testing.T) {
	u := hollow(t)
	u.create("a", "b", "c", "d", "e")
	newUser(t, u.cloud).create("f")
	// With no notes of its own, it has only the server's list to go by.
	u.config.Dir = t.TempDir()
	u.has(u.List, "a", "b", "c", "d", "e")
}

func TestListIsAheadOfTheServers(t *testing.T) {
	u := hollow(t)
	u.create("old")
	u.cloud.FreezeList()
	u.create("new")
	must(t, u.Destroy(t.Context(), "old"))
	u.has(u.later().List, "new")
}

func TestNamesakeIsLeftAlone(t *testing.T) {
	u := hollow(t)
	u.addTheirs(u.prefix() + "a")
	u.is("a", provider.Missing)
	says(t, u.Create(t.Context(), provider.Spec{ID: "a"}), "already exists")
	must(t, u.Destroy(t.Context(), "a"))
	equal(t, len(u.cloud.Billed()), 1)
}

func TestChangesOfStateSurviveLostReplies(t *testing.T) {
	u := hollow(t)
	u.create("a")
	for _, request := range []string{"/stop$", "/start$", "^DELETE"} {
		u.cloud.Faults().Inject(request, 1, sim.LoseReply)
	}
	must(t, u.Stop(t.Context(), "a"))
	u.is("a", provider.Stopped)
	must(t, u.Start(t.Context(), "a"))
	u.is("a", provider.Running)
	must(t, u.Destroy(t.Context(), "a"))
	equal(t, u.cloud.Billed(), nil)
}

func TestFailedRemovalIsReportedAndCanBeRepeated(t *testing.T) {
	u := hollow(t)
	u.create("a")
	u.cloud.FailNext("the runner is down")
	says(t, u.Destroy(t.Context(), "a"), "the runner is down", "dashboard")
	u.has(u.List, "a")
	must(t, u.Destroy(t.Context(), "a"))
	equal(t, u.cloud.Billed(), nil)
}

func TestOutageIsNotAMissingMachine(t *testing.T) {
	u := hollow(t)
	u.create("a")
	u.cloud.Faults().Inject(".", -1, sim.Reply(http.StatusBadGateway, "<html>"))
	_, err := u.State(t.Context(), "a")
	says(t, err, "502")
	says(t, u.Destroy(t.Context(), "a"), "502")
}

func TestPassingAndUnknownStates(t *testing.T) {
	for _, test := range []struct {
		state, desired string
		want           provider.State
	}{
		{"snapshotting", "started", provider.Running},
		{"snapshotting", "stopped", provider.Stopped},
		{"never_heard_of", "started", provider.Running},
		{"restoring", "started", provider.Stopped},
		{"paused", "paused", provider.Paused},
		{"started", "destroyed", provider.Missing},
		{"error", "destroyed", provider.Stopped},
	} {
		equal(t, sandbox{ID: "a", State: test.state, DesiredState: test.desired}.state(), test.want)
	}
}
