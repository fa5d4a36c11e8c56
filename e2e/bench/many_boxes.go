package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"time"

	"agentbox/e2e/rig"
)

const manyBoxes = 500

var manyBoxesRows = []row{
	{name: "`ls`, 500 boxes", floor: "`cat` of their records", maxTime: 50 * time.Millisecond, prepare: withManyBoxes("ls")},
	{name: "`inbox --json`, 500 boxes", floor: "`cat` of their records", maxTime: 50 * time.Millisecond, prepare: withManyBoxes("inbox", "--json")},
}

// withManyBoxes copies the record of a real task that has given an answer of 1 KB, and been stopped.
func withManyBoxes(args ...string) func(rig.T, *rig.World) (subject, floor trial) {
	return func(t rig.T, w *rig.World) (subject, floor trial) {
		w.Home.Write(".agentbox/config.yaml", "agents: {sh: {command: [bash], headless: [bash, -c]}}\n")
		app := w.Project("app")
		app.Agentbox("queue", "add", "--agent", "sh", "--name", "original", "printf 'word %.0s' {1..200}")
		app.Agentbox("queue", "wait")
		app.Agentbox("stop")
		id := w.Box("original").Status().ID
		record, err := os.ReadFile(w.Home.Join(".agentbox/state/" + id + ".json"))
		if err != nil {
			t.Fatalf("%v", err)
		}
		var files []string
		for i := range manyBoxes - 1 {
			copyID := fmt.Sprintf("%012d", i)
			files = append(files, w.Home.Write(".agentbox/state/"+copyID+".json", strings.NewReplacer(id, copyID, "original", "copy"+copyID).Replace(string(record))))
		}
		t.Cleanup(func() { app.Run("rm", files...) })
		var rows []json.RawMessage
		app.TryAgentbox("inbox", "--json").JSON(&rows)
		if len(rows) != manyBoxes {
			t.Fatalf("the inbox has %d rows", len(rows))
		}
		return command(app, w.Binary(), args...), command(app, "cat", files...)
	}
}
