package daytona

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/want"
	"agentbox/e2e/sim/daytonasim"
	"agentbox/provider"
	"agentbox/provider/providertest"
)

// user is an installation with a key to a simulated cloud. It records its sleeps instead of waiting.
type user struct {
	*driver
	t     *testing.T
	cloud *daytonasim.Cloud
	env   map[string]string
	waits []time.Duration
}

func newUserWithoutEngine(t *testing.T) *user {
	t.Parallel()
	return newUser(t, daytonasim.StartWithoutEngine(t))
}

func newUser(t *testing.T, cloud *daytonasim.Cloud) *user {
	u := &user{t: t, cloud: cloud, env: cloud.Env()}
	u.open(provider.Config{Installation: providertest.NewID(), Dir: t.TempDir(), Progress: io.Discard})
	return u
}

func (u *user) open(config provider.Config) {
	config.Getenv = func(name string) string { return u.env[name] }
	u.driver = newDriver(config)
	u.sleep = func(ctx context.Context, d time.Duration) error {
		u.waits = append(u.waits, d)
		return ctx.Err()
	}
}

// later is the same installation in another process, pinned to the current place.
func (u *user) later() *user {
	config := u.config
	config.Place = u.Place()
	later := &user{t: u.t, cloud: u.cloud, env: u.env}
	later.open(config)
	return later
}

func (u *user) create(ids ...string) {
	u.t.Helper()
	for _, id := range ids {
		want.OK(u.t, u.Create(u.t.Context(), provider.Spec{ID: id}))
	}
}

func (u *user) is(id string, expected provider.State) {
	u.t.Helper()
	got, err := u.State(u.t.Context(), id)
	want.OK(u.t, err)
	want.Equal(u.t, got, expected)
}

func (u *user) has(list func(context.Context) ([]string, error), expected ...string) {
	u.t.Helper()
	got, err := list(u.t.Context())
	want.OK(u.t, err)
	want.Equal(u.t, strings.Join(got, " "), strings.Join(expected, " "))
}

func (u *user) count(requests string) int { return len(u.cloud.Faults().Requests(requests)) }

func (u *user) awaitRequests(requests string, n int) {
	u.t.Helper()
	rig.Eventually(u.t, func() error {
		if u.count(requests) < n {
			return errors.New("too few requests match " + requests)
		}
		return nil
	})
}

// record is what the API has of a machine.
func (u *user) record(id string) (record map[string]any) {
	u.t.Helper()
	a, err := u.api(u.t.Context())
	want.OK(u.t, err)
	want.OK(u.t, a.get(u.t.Context(), "/sandbox/"+namePrefix(u.config)+id, nil, &record))
	return record
}
