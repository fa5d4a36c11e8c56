package cli

import (
	"testing"

	"agentbox/internal/rig/want"
)

func TestTokenCounts(t *testing.T) {
	for typed, tokens := range map[string]tokenCount{"250000": 250000, "250K": 250000, "1.5m": 1500000, "none": 0, "0": 0} {
		var got tokenCount
		want.OK(t, got.Set(typed))
		want.Equal(t, got, tokens)
	}
	for _, typed := range []string{"", "-1", "0.2", "nan", "inf", "2 million", "1e99"} {
		want.Says(t, new(tokenCount).Set(typed), "a budget is a number")
	}
}
