package wait

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"agentbox/e2e/rig/want"
)

func TestSleepEndsWithItsTimeASignalOrItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		wake := NewSignal()
		wake.Send()
		wake.Send()
		want.OK(t, SleepOrWake(t.Context(), time.Hour, wake))
		want.Equal(t, time.Since(start), 0)
		want.OK(t, SleepOrWake(t.Context(), time.Hour, wake))
		want.Equal(t, time.Since(start), time.Hour)

		ctx, cancel := context.WithTimeoutCause(t.Context(), time.Second, errors.New("too slow"))
		defer cancel()
		want.Says(t, Sleep(ctx, time.Hour), "too slow")
	})
}
