package main

import (
	"time"

	"agentbox/e2e/rig"
)

const runFloor = "`docker run --rm IMAGE true`"

var createRows = []row{
	{name: "`create`, Docker, small", floor: runFloor, maxRatio: 1.1, prepare: createSmall("docker")},
	{name: "`create`, local, small", floor: runFloor, maxRatio: 0.35, prepare: createSmall("local")},
}

func createSmall(provider string) func(rig.T, *rig.World) (subject, floor trial) {
	return func(t rig.T, w *rig.World) (subject, floor trial) {
		app := smallProject(w, provider)
		return creation(w, app), command(app, "docker", "run", "--rm", rig.DefaultImage(t), "true")
	}
}

func smallProject(w *rig.World, provider string) rig.Dir {
	w.Provider = provider
	app := w.Project("app")
	app.Sh("echo staged >>README.md; git add README.md; echo unstaged >>src/greet.sh; echo untracked >notes.txt")
	return app
}

func creation(w *rig.World, app rig.Dir, flags ...string) trial {
	return func() time.Duration {
		defer w.Box("bench").Destroy()
		return timed(func() { app.Create("bench", flags...) })
	}
}
