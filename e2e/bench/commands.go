package main

import "agentbox/e2e/rig"

var commandRows = []row{
	{name: "`shell -- true`", floor: "`docker exec BOX true`", maxRatio: 0.4, prepare: shellTrue},
	{name: "`ls`", floor: "`git --version`", maxRatio: 15, prepare: quickCommand("ls")},
	{name: "`--version`", floor: "`git --version`", maxRatio: 15, prepare: quickCommand("--version")},
}

func shellTrue(_ rig.T, w *rig.World) (subject, floor trial) {
	app := w.Project("app")
	container := "agentbox-" + app.Create("bench").Status().ID
	return command(app, w.Binary(), "shell", "--", "true"), command(app, "docker", "exec", container, "true")
}

// quickCommand runs in a project that has one running box.
func quickCommand(argument string) func(rig.T, *rig.World) (subject, floor trial) {
	return func(_ rig.T, w *rig.World) (subject, floor trial) {
		app := w.Project("app")
		app.Create("bench")
		return command(app, w.Binary(), argument), command(app, "git", "--version")
	}
}
