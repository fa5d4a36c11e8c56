package main

import (
	"fmt"
	"strings"
	"time"

	"agentbox/e2e/rig"
	"agentbox/e2e/sim"
	"agentbox/e2e/sim/clouds"
)

// roundTrip is the delay that a row about round trips adds to each.
const roundTrip = 100 * time.Millisecond

var distanceRows = []row{
	distanceRow("hetzner", "small", ""),
	distanceRow("daytona", "small", ""),
	distanceRow("vercel", "small", ""),
	distanceRow("hetzner", "2 submodules, 5 MB of history and a task", addWeight),
}

const addWeight = `for name in one two; do
		git init -q ../$name; head -c 500000 /dev/urandom >../$name/data; git -C ../$name add .; git -C ../$name commit -qm Start
		git -c protocol.file.allow=always submodule -q add ../$name $name
	done
	echo 'tasks: {build: {command: "true"}}' >agentbox.yaml
	for i in $(seq 40); do head -c 100000 /dev/urandom >data; git add data; git commit -qm "Version $i"; done`

func distanceRow(provider, project, script string) row {
	return row{
		name: "round trips from an open link to a ready box, " + provider + ", " + project, floor: "the same with no delay",
		maxRoundTrips: 15, maxRuns: 5,
		prepare: func(t rig.T, _ *rig.World) (subject, floor trial) {
			w, cloud := clouds.Start(t, provider)
			app := smallProject(w, provider)
			app.Sh(script)
			return fromOpenLink(t, w, app, cloud.Wire(), roundTrip), fromOpenLink(t, w, app, cloud.Wire(), 0)
		},
	}
}

// fromOpenLink times a create from when the relay has a link to the box until the command ends.
func fromOpenLink(t rig.T, w *rig.World, app rig.Dir, wire *sim.Wire, delay time.Duration) trial {
	return func() time.Duration {
		defer w.Box("bench").Destroy()
		wire.SetRoundTrip(delay)
		defer wire.SetRoundTrip(0)
		var said strings.Builder
		create := app.Command("agentbox", "create", "-y", "-n", "bench", "--provider", w.Provider)
		create.Stderr = &said
		if err := create.Start(); err != nil {
			t.Fatalf("%v", err)
		}
		// It counts from the last look that found no link, so as to miss no part of the span.
		unlinked := time.Now()
		rig.Eventually(t, func() error {
			var relay struct{ Linked []string }
			asked := time.Now()
			app.TryAgentbox("relay", "status", "--json").JSON(&relay)
			if len(relay.Linked) == 0 {
				unlinked = asked
				return fmt.Errorf("the relay has no link to the box on %s", w.Provider)
			}
			return nil
		})
		if err := create.Wait(); err != nil {
			t.Fatalf("create: %v\n%s", err, &said)
		}
		return time.Since(unlinked)
	}
}
