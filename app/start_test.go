package app

import (
	"strings"
	"testing"

	"agentbox/internal/agent"
)

func TestADetachedStartWaitsOnlyForACommandLineThatMayBeRefused(t *testing.T) {
	for line, waits := range map[string]bool{
		"claude":                  false,
		"claude fix":              false,
		"claude -p fix":           false,
		"codex exec fix":          false,
		"opencode --prompt fix":   false,
		"opencode run fix":        false,
		"claude --bogus":          true,
		"claude --bogus fix":      true,
		"claude -p --bogus":       true,
		"codex exec --bogus fix":  true,
		"opencode no-such-folder": true,
		"custom":                  true,
	} {
		words := strings.Fields(line)
		a, _ := agent.Find(words[0]) // The zero value stands for a custom agent.
		if got := mayRefuse(a, words[1:]); got != waits {
			t.Errorf("%s: got %v", line, got)
		}
	}
}
