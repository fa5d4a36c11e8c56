//go:build full

package vercel

import (
	"testing"

	"agentbox/e2e/sim/vercelsim"
	"agentbox/internal/rig"
	"agentbox/provider/providertest"
)

func TestConformance(t *testing.T) {
	t.Parallel()
	env := vercelsim.Start(t).Env()
	providertest.Run(t, providertest.Subject{Open: Open, Guest: rig.Binary(t), Getenv: func(name string) string { return env[name] }})
}
