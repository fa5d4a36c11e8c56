package hetzner

import (
	"bytes"
	"testing"

	"agentbox/e2e/rig/want"
	"agentbox/provider"
	"agentbox/provider/providertest"
)

// user is an installation with an environment of its own.
type user struct {
	*hetzner
	t        *testing.T
	env      map[string]string
	progress bytes.Buffer
}

func newUser(t *testing.T, env map[string]string) *user {
	u := &user{t: t, env: env}
	u.open(provider.Config{Installation: providertest.NewID(), Dir: t.TempDir()})
	return u
}

func (u *user) open(config provider.Config) {
	config.Getenv = func(name string) string { return u.env[name] }
	config.Progress = &u.progress
	opened, err := Open(config)
	want.OK(u.t, err)
	u.hetzner = opened.(*hetzner)
}
