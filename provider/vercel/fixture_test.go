package vercel

import (
	"io"
	"strings"
	"testing"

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

func hollow(t *testing.T) *user {
	t.Parallel()
	return join(t, vercelsim.StartHollow(t))
}

func join(t *testing.T, cloud *vercelsim.Cloud) *user {
	u := &user{t: t, cloud: cloud, env: cloud.Env()}
	u.driver = &driver{provider.Config{
		Installation: providertest.NewID(), Dir: t.TempDir(), Progress: io.Discard, Getenv: func(name string) string { return u.env[name] },
	}}
	return u
}

func (u *user) provider() *sandboxes { return &sandboxes{driver: u.driver} }

func (u *user) create(ids ...string) {
	u.t.Helper()
	for _, id := range ids {
		want.OK(u.t, u.Create(u.t.Context(), provider.Spec{ID: id}))
	}
}

// pays checks the kinds of what is billed, as in "sandbox snapshot".
func (u *user) pays(expected string) {
	u.t.Helper()
	var kinds []string
	for _, resource := range u.cloud.Billed() {
		kinds = append(kinds, strings.Fields(resource)[0])
	}
	want.Equal(u.t, strings.Join(kinds, " "), expected)
}
