//go:build soak

package docker

import (
	"testing"

	"agentbox/e2e/rig"
	"agentbox/provider/providertest"
)

func TestSoakConformanceOverSSH(t *testing.T) {
	w := rig.NewWorld(t)
	providertest.Run(t, providertest.Subject{Open: Open, Place: "ssh://" + w.ServeEngineOverSSH(), Guest: rig.Binary(t), Environ: w.Environ})
}
