package box

import (
	"testing"
	"time"

	"agentbox/e2e/rig/want"
	"agentbox/internal/store"
)

func TestAutoStopSparesOnlyWhatCanWorkWithoutTheHost(t *testing.T) {
	const idle = 30 * time.Minute
	claude := &store.Agent{Name: "claude"}
	want.Equal(t, autoStopAfter(nil, idle), time.Hour)
	want.Equal(t, autoStopAfter(claude, idle), time.Hour)
	want.Equal(t, autoStopAfter(claude, 3*time.Hour), 3*time.Hour)
	want.Equal(t, autoStopAfter(claude, 0), 0)
	want.Equal(t, autoStopAfter(&store.Agent{Name: "claude", DirectModel: true}, idle), 0)
	want.Equal(t, autoStopAfter(&store.Agent{Name: "aider"}, idle), 0)
}
