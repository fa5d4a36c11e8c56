package main

import (
	"time"

	"agentbox/e2e/rig"
)

var forkRows = []row{
	{name: "`fork`, Docker, small", floor: "`create`", maxExtra: 300 * time.Millisecond, prepare: forkSmall("docker")},
	{name: "`fork`, local, small", floor: "`create`", maxExtra: 300 * time.Millisecond, prepare: forkSmall("local")},
}

func forkSmall(provider string) func(rig.T, *rig.World) (subject, floor trial) {
	return func(_ rig.T, w *rig.World) (subject, floor trial) {
		w.InstallAgents()
		app := smallProject(w, provider)
		talk := w.Offline(w.ServeModel(), "claude", "-p", "@@say Hello.")
		app.Run(talk[0], talk[1:]...)
		return func() time.Duration {
			defer w.Box("bench").Destroy()
			return timed(func() { app.Agentbox("fork", provider, "-y", "-d", "-n", "bench") })
		}, creation(w, app)
	}
}
