package main

import (
	"time"

	"agentbox/e2e/rig"
)

var modelRows = []row{
	{name: "a model's first byte", floor: "the same call from the host", maxExtra: 5 * time.Millisecond, prepare: firstByte},
}

// callModel prints curl's own measure, which leaves out the time that it takes to start curl.
const callModel = `curl -fsS -o /dev/null -w '%{time_starttransfer}s' -H "x-api-key: $ANTHROPIC_API_KEY" -H content-type:application/json \
	-d '{"model":"any","stream":true,"messages":[{"role":"user","content":"@@say Hello, '$RANDOM'."}]}' "$ANTHROPIC_BASE_URL/v1/messages"`

// firstByte opens a new connection for each call, which is the worst case for the link.
func firstByte(t rig.T, w *rig.World) (subject, floor trial) {
	w.ServeModel()
	app := w.Project("app")
	box := app.Create("bench", "--network", "none")
	with := func(sh func(string) string) trial {
		return func() time.Duration {
			took, err := time.ParseDuration(sh(callModel))
			if err != nil {
				t.Fatalf("read curl's time: %v", err)
			}
			return took
		}
	}
	return with(box.Sh), with(app.Sh)
}
