package cli

import (
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/want"
	"agentbox/internal/store"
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

func TestABudgetThatCannotBeEnforcedIsRefused(t *testing.T) {
	w := rig.NewWorld(t)
	home := w.Home.Mkdir(".agentbox")
	home.Write("config.yaml", "agents:\n  own:\n    command: [own]\n")
	t.Setenv("HOME", w.Home.Path)
	t.Setenv("AGENTBOX_HOME", home.Path)
	state := store.At(home.Path)
	b := store.Box{ID: "0123abcd", Name: "loop", Provider: "local", Project: w.Root.Mkdir("project").Path, Agent: &store.Agent{Name: "own"}}
	want.OK(t, state.Add(t.Context(), b))

	budget := newBudget(&console{})
	budget.SetContext(t.Context())
	want.Says(t, budget.RunE(budget, []string{b.Name, "2m"}), "a budget cannot be enforced")
}
