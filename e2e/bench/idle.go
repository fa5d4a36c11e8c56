package main

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"agentbox/e2e/rig"
)

// idleAfter is how long processes are left alone before they count as idle.
const idleAfter = 15 * time.Second

var idleRows = []row{
	{name: "idle memory of the relay and its parent, 50 boxes", maxMemory: 50e6, peak: idleRelay},
	{name: "idle memory of the guest", maxMemory: 20e6, peak: idleGuest},
}

// proportional reads the Pss lines of smaps_rollup files, in which a page that processes share is divided among them.
func proportional(t rig.T, lines string) (bytes int64) {
	for line := range strings.Lines(lines) {
		kib, err := strconv.ParseInt(strings.Fields(line)[1], 10, 64)
		if err != nil {
			t.Fatalf("read %q: %v", line, err)
		}
		bytes += kib << 10
	}
	return bytes
}

func idleRelay(t rig.T, w *rig.World) int64 {
	app := w.Project("app")
	for i := range 50 {
		app.Create(fmt.Sprint("b", i))
	}
	defer app.Sh("seq 0 49 | xargs -P 8 -I N agentbox destroy -y --discard bN")
	time.Sleep(idleAfter)
	var relay struct{ PID int }
	app.TryAgentbox("relay", "status", "--json").JSON(&relay)
	return proportional(t, app.Sh(fmt.Sprintf("grep -h ^Pss: /proc/{%d,%d}/smaps_rollup", relay.PID, listProcesses(t, app)[relay.PID].parent)))
}

// idleGuest counts the main process and the one that carries the link.
func idleGuest(t rig.T, w *rig.World) int64 {
	app := w.Project("app")
	container := "agentbox-" + app.Create("bench").Status().ID
	time.Sleep(idleAfter)
	return proportional(t, app.Sh("for pid in $(docker top "+container+" -o pid,comm | awk '/agentbox/ {print $1}'); do grep ^Pss: /proc/$pid/smaps_rollup; done"))
}
