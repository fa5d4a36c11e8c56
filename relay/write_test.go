package relay

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"agentbox/e2e/rig/want"
)

func TestAWriteOutlivesItsLinkAndItsRelayForAWhile(t *testing.T) {
	const never = time.Hour
	for name, c := range map[string]struct {
		linkEnds, relayStops, interrupted time.Duration
	}{
		"the link ends":       {linkEnds: time.Second, relayStops: never, interrupted: time.Second + LinkGrace},
		"the relay stops":     {linkEnds: never, relayStops: time.Second, interrupted: time.Second + stopGrace},
		"one after the other": {linkEnds: time.Second, relayStops: 5 * time.Second, interrupted: 5*time.Second + stopGrace},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				start := time.Now()
				relayRuns, stop := context.WithTimeout(t.Context(), c.relayStops)
				defer stop()
				linked, unlink := context.WithTimeout(relayRuns, c.linkEnds)
				defer unlink()
				box := &Box{relay: New(relayRuns, Options{})}
				logged := false
				go box.Write(linked, LinkGrace, func(ctx context.Context) {
					<-ctx.Done()
					want.Equal(t, time.Since(start), c.interrupted)
					time.Sleep(time.Second)
					logged = true
				})
				synctest.Wait()
				box.relay.running.Wait()
				want.Equal(t, logged, true)
			})
		})
	}
}
