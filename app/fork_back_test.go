package app

import (
	"strings"
	"testing"

	"agentbox/internal/store"
	"agentbox/teleport/work"
)

func TestTheAgentIsToldWhereItsFilesAre(t *testing.T) {
	const here = "This checkout has the box's changes."
	file := []string{"name-from-the-box"}
	commit := []work.Commit{{Subject: "subject-from-the-box"}}
	for name, c := range map[string]struct {
		files     boxFiles
		says, not string
	}{
		"not compared":     {files: boxFiles{changed: true}, says: "This checkout may lack", not: here},
		"nothing to bring": {files: boxFiles{known: true}, says: "no changes to bring", not: here},
		"brought":          {files: boxFiles{known: true, changed: true, uncommitted: file}, says: here, not: "apply"},
		"ignored files":    {files: boxFiles{known: true}, says: "git ignores stay in the box", not: here},
		"commits":          {files: boxFiles{known: true, missing: file, unmerged: commit}, says: "agentbox/one has 1 commit", not: "uncommitted"},
		"partly brought":   {files: boxFiles{known: true, missing: file, uncommitted: file}, says: "agentbox apply one", not: "merge"},
		"only applied":     {files: boxFiles{known: true, changed: true, unmerged: commit}, says: "not in its history: 1 commit", not: here},
		"in a conflict":    {files: boxFiles{known: true, missing: file, failed: true}, says: "has just failed", not: here},
		"in a worktree":    {files: boxFiles{known: true, elsewhere: true}, says: "other work that is not here", not: "The box has no changes"},
		"and a stash":      {files: boxFiles{known: true, changed: true, elsewhere: true}, says: "other work that is not here", not: here},
	} {
		c.files.ref = "agentbox/one"
		got := c.files.describe(store.Box{Name: "one"}, thisCheckout)
		if !strings.Contains(got, c.says) || strings.Contains(got, c.not) || strings.Contains(got, "from-the-box") {
			t.Errorf("%s: %s", name, got)
		}
	}
}
