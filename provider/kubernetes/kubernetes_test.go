//go:build full

package kubernetes

import (
	"testing"

	"agentbox/e2e/rig"
	"agentbox/provider/providertest"
)

func TestConformanceOnACluster(t *testing.T) {
	w := rig.NewWorld(t)
	w.JoinCluster()
	providertest.Run(t, providertest.Subject{Open: Open, Guest: rig.Binary(t), Getenv: w.Getenv, Environ: w.Environ})
}
