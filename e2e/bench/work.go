package main

import (
	"fmt"
	"strings"
	"time"

	"agentbox/e2e/rig"
)

const statusFloor = "`git status`"

var workRows = []row{
	{name: "`diff` of ten files among 100,000", floor: statusFloor, maxRatio: 4, maxRuns: 7, prepare: takeChanges("diff", 100_000)},
	{name: "`apply` of ten files among 100,000", floor: statusFloor, maxRatio: 4, maxRuns: 7, prepare: takeChanges("apply", 100_000)},
	{name: "`merge` of ten files among 100,000", floor: statusFloor, maxRatio: 4, maxRuns: 7, prepare: takeChanges("merge", 100_000)},
	{name: "`diff` of ten files among 1,000", floor: statusFloor, prepare: takeChanges("diff", 1000)},
	{name: "`merge` of ten files among 1,000", floor: statusFloor, prepare: takeChanges("merge", 1000)},
}

// takeChanges has the agent change ten files in ten folders before each run. For a merge it commits them.
func takeChanges(verb string, files int) func(rig.T, *rig.World) (subject, floor trial) {
	return func(t rig.T, w *rig.World) (subject, floor trial) {
		app := generate(t, w, files, 100)
		w.Timeout *= 3
		box := app.Create("bench")
		var names []string
		for i := range 10 {
			file := (2*i + 1) * files / 20
			names = append(names, fmt.Sprintf("src/%d/%d/%d.go", file/1000, file/50, file))
		}
		round := 0
		subject = func() (took time.Duration) {
			round++
			line := fmt.Sprint("round ", round)
			script := "echo " + line + " | tee -a " + strings.Join(names, " ")
			if verb == "merge" {
				script += "; git commit -qm more " + strings.Join(names, " ")
			}
			box.Sh(script)
			app.AwaitRef("agentbox/bench", box.Sh("git rev-parse HEAD"))
			var said string
			took = timed(func() { said = app.Agentbox(verb) })
			if verb != "diff" {
				said = app.Sh("cat " + strings.Join(names, " "))
			}
			if strings.Count(said+"\n", line+"\n") != len(names) {
				t.Fatalf("%s did not bring the ten files:\n%s", verb, said)
			}
			return took
		}
		return subject, func() time.Duration {
			// The first run after a write may refresh the index, which would flatter the ratio.
			app.Run("git", "status")
			return command(app, "git", "status")()
		}
	}
}
