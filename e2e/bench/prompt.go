package main

import (
	"time"

	"agentbox/internal/rig"
)

var promptRows = []row{
	{name: "`agentbox claude`, until its prompt", floor: "`claude` in a box that runs", maxRuns: 5, prepare: untilPrompt},
}

func untilPrompt(_ rig.T, w *rig.World) (subject, floor trial) {
	w.ServeModel()
	app := smallProject(w, "docker")
	app.Agentbox("claude", "-y", "-d", "-n", "alone")
	open := func(after func(), argv ...string) trial {
		return func() time.Duration {
			defer after()
			return timed(func() { app.Terminal(argv...).Await("bypass permissions on") })
		}
	}
	endAgents := func() { w.Box("alone").TrySh("pkill -9 -x claude") }
	endAgents()
	return open(w.Box("bench").Destroy, "agentbox", "claude", "-y", "-n", "bench"),
		open(endAgents, "agentbox", "shell", "alone", "--", "claude", "--dangerously-skip-permissions")
}
