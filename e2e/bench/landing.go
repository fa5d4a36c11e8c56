package main

import (
	"os"
	"strings"
	"time"

	"agentbox/e2e/rig"
)

var landingRows = []row{
	{name: "commit, until it lands", floor: "`git commit`, `git fetch`", maxTime: 150 * time.Millisecond, prepare: commitLands},
}

const commit = "echo more >>README.md; git commit -qam More; git rev-parse HEAD"

// commitLands counts from before the commit is made until the host's branch has moved.
func commitLands(t rig.T, w *rig.World) (subject, floor trial) {
	app := w.Project("app")
	clone := w.Project("clone")
	box := app.Create("bench")
	subject = func() time.Duration {
		return timed(func() { awaitLooseRef(t, app.Join(".git/refs/heads/agentbox/bench"), box.Sh(commit)) })
	}
	return subject, command(clone, "bash", "-ec", commit+"; git -C ../app fetch -q ../clone +main:clone")
}

// awaitLooseRef reads the ref's file, since starting git for each look would slow what it measures.
func awaitLooseRef(t rig.T, file, commit string) {
	for start := time.Now(); ; time.Sleep(time.Millisecond) {
		at, err := os.ReadFile(file)
		if strings.TrimSpace(string(at)) == commit {
			return
		}
		if time.Since(start) > time.Minute {
			t.Fatalf("%s never landed: the branch is at %q (%v)", commit, at, err)
		}
	}
}
