package app

import (
	"testing"

	"agentbox/e2e/rig/want"
)

func TestCellsAreNeverFormulas(t *testing.T) {
	for model, cell := range map[string]string{"gpt-6": "gpt-6", "=1+1": "'=1+1", "  @x": "'  @x", "\t-1": `\t-1`, "": ""} {
		want.Equal(t, asCell(model), cell)
	}
}
