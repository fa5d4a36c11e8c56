package vercel

import (
	"context"
	"io"
	"strings"
	"testing"
	"time"

	"agentbox/e2e/rig/want"
	"agentbox/e2e/sim/vercelsim"
	"agentbox/provider"
	"agentbox/provider/providertest"
)

// user is an installation with a token for a cloud whose sandboxes run nothing.
type user struct {
	*driver
	t     *testing.T
	cloud *vercelsim.Cloud
	env   map[string]string
}

func newUserWithoutEngine(t *testing.T) *user {
	t.Parallel()
	return newUser(t, vercelsim.StartWithoutEngine(t))
}

func newUser(t *testing.T, cloud *vercelsim.Cloud) *user {
	u := &user{t: t, cloud: cloud, env: cloud.Env()}
	noWait := func(ctx context.Context, _ time.Duration) error { return ctx.Err() }
	u.driver = &driver{sleep: noWait, config: provider.Config{
		Installation: providertest.NewID(), Dir: t.TempDir(), Progress: io.Discard, Getenv: func(name string) string { return u.env[name] },
	}}
	return u
}

func (u *user) provider() *vercel { return &vercel{driver: u.driver} }

func (u *user) create(ids ...string) {
	u.t.Helper()
	for _, id := range ids {
		want.OK(u.t, u.Create(u.t.Context(), provider.Spec{ID: id}))
	}
}

// isBilledFor checks the kinds of what is billed, as in "sandbox snapshot".
func (u *user) isBilledFor(expected string) {
	u.t.Helper()
	var kinds []string
	for _, resource := range u.cloud.Billed() {
		kinds = append(kinds, strings.Fields(resource)[0])
	}
	want.Equal(u.t, strings.Join(kinds, " "), expected)
}
