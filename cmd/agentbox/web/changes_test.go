package web

import (
	"testing"

	"agentbox/e2e/rig/want"
)

func TestPatchLinesAreNumbered(t *testing.T) {
	want.Equal(t, patchLines("diff --git a/x b/x\nnew mode 100755\n--- a/x\n+++ b/x\n@@ -7,2 +9,2 @@ f\n a\n--- b\n+\u202e\n"), []patchLine{
		{"note", "new mode 100755", 0}, {"note", "@@ -7,2 +9,2 @@ f", 0}, {"kept", " a", 9}, {"removed", "--- b", 8}, {"added", `+\u202e`, 10},
	})
}
