package main

import (
	"time"

	"agentbox/e2e/rig"
)

var pushRows = []row{
	{name: "push of one commit", floor: "`git push` on the host", maxExtra: 100 * time.Millisecond, prepare: smallPush},
	{name: "push of 500 MB, memory of the relay", maxMemory: 100e6, peak: largePush},
}

// timedPush prints how long git push took, so that entering the box does not count.
const timedPush = `echo more >>README.md; git commit -qam More
	start=$EPOCHREALTIME; git push -q origin HEAD; end=$EPOCHREALTIME; echo $((${end/./} - ${start/./}))us`

func smallPush(t rig.T, w *rig.World) (subject, floor trial) {
	app := w.Project("app")
	w.ServeGitOverHTTP().Publish(app, "app")
	box := app.Create("bench")
	return selfTimed(t, box.Sh, timedPush), selfTimed(t, app.Sh, timedPush)
}

// selfTimed runs a script that prints how long it took.
func selfTimed(t rig.T, sh func(string) string, script string) trial {
	return func() time.Duration {
		took, err := time.ParseDuration(sh(script))
		if err != nil {
			t.Fatalf("read a time: %v", err)
		}
		return took
	}
}

// largePush goes over SSH, where the server is not among the relay's processes. It pushes from a
// clone, whose commit has not landed, so all the data crosses the link while memory is watched.
func largePush(t rig.T, w *rig.World) int64 {
	app := w.Project("app")
	forge := w.ServeGitOverSSH()
	origin := forge.Publish(app, "app")
	commit := app.Create("bench").Sh("git clone -q " + forge.URL + `/app.git ~/clone; cd ~/clone
		for part in $(seq 10); do head -c 50000000 /dev/urandom >$part.bin; done
		git -c core.compression=0 add .; git commit -qm Large; git rev-parse HEAD`)
	peak, _ := peakMemory(t, app, "shell", "bench", "--", "bash", "-ec", "cd ~/clone; git push -q origin HEAD:refs/heads/agentbox/bench")
	origin.AwaitRef("agentbox/bench", commit)
	return peak
}
