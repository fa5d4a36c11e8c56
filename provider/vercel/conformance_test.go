//go:build full

package vercel

import (
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/want"
	"agentbox/e2e/sim/vercelsim"
	"agentbox/provider/providertest"
)

func TestVercelConforms(t *testing.T) {
	t.Parallel()
	cloud := vercelsim.Start(t)
	t.Cleanup(func() { want.Equal(t, cloud.Billed(), nil) })
	env := cloud.Env()
	providertest.Run(t, providertest.Subject{Open: Open, Guest: rig.Guest(t), Getenv: func(name string) string { return env[name] }})
}
