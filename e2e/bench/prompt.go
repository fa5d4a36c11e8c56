package main

import (
	"fmt"
	"strings"
	"time"

	"agentbox/e2e/rig"
)

var promptRows = []row{
	{name: "`agentbox claude`, until its prompt", floor: "`claude` in a box that runs", maxRuns: 5, prepare: untilPrompt},
	{name: "`agentbox claude -d`, local, a set-up of 4 MB", floor: "with no set-up", maxExtra: 250 * time.Millisecond, prepare: largeSetup(true)},
	{name: "`agentbox claude -d`, local, a set-up of 4 MB, first scan", floor: "with no set-up", maxRuns: 5, prepare: largeSetup(false)},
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

// largeSetup starts Claude Code in a new box for a user with 400 skills of 10 kB, and for one with none.
func largeSetup(scanned bool) func(rig.T, *rig.World) (subject, floor trial) {
	return func(_ rig.T, w *rig.World) (subject, floor trial) {
		w.InstallAgents()
		w.ServeModel()
		app := smallProject(w, "local")
		for i := range 400 {
			step := fmt.Sprintf("Step %d: check that the API key is set, read https://docs.example/v2/guide, and run `make test`.\n"+
				"Then tell the user what has changed, which tests have failed, and what is left to do before a release.\n", i)
			w.Home.Write(fmt.Sprintf("large/skills/skill-%d/SKILL.md", i), "---\ndescription: A skill\n---\n"+strings.Repeat(step, 50))
		}
		launch := func(folder string) trial {
			return func() time.Duration {
				defer w.Box("bench").Destroy()
				if !scanned {
					w.Home.Sh(`rm -f "${AGENTBOX_HOME:-.agentbox}/cache/secret-scan.json"`)
				}
				return command(app, "env", "CLAUDE_CONFIG_DIR="+w.Home.Join(folder), w.Binary(), "claude", "-y", "-d", "-n", "bench", "--provider", "local")()
			}
		}
		return launch("large"), launch("empty")
	}
}
