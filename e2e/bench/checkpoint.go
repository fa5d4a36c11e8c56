package main

import "agentbox/e2e/rig"

var checkpointRows = []row{
	{name: "`create` from a checkpoint, Docker, small", floor: "`create` afresh", maxRatio: 1, prepare: createFromCheckpoint("docker")},
	{name: "`create` from a checkpoint, local, small", floor: "`create` afresh", maxRatio: 1, prepare: createFromCheckpoint("local")},
}

func createFromCheckpoint(provider string) func(rig.T, *rig.World) (subject, floor trial) {
	return func(_ rig.T, w *rig.World) (subject, floor trial) {
		app := smallProject(w, provider)
		first := app.Create("first")
		app.Agentbox("checkpoint", "create", "--name", "ready")
		first.Destroy()
		return creation(w, app, "--snapshot", "ready"), creation(w, app)
	}
}
