package work

import (
	"fmt"
	"strings"
	"sync"

	"agentbox/internal/git"
	"agentbox/internal/text"
	"agentbox/teleport/work/edit"
)

// A former commit is one that the host has and the box once had, but that is no longer reachable from the box's HEAD.
// The box has rewritten it, or has continued from an earlier commit.

// mergedAndDropped lists the newest commits that the host's HEAD has of those that the box has rewritten or deleted.
func mergedAndDropped(c *comparison) []string {
	if c.host.head.Commit == "" || len(c.host.dropped) == 0 {
		return nil
	}
	out, err := c.repo.git.Pipe(c.ctx, nil, append([]string{"merge-base", "--all", c.host.head.Commit}, c.host.dropped...)...)
	if git.ExitCode(err) != 1 {
		c.Fail(err)
	}
	return git.Split(out, '\n')
}

// shareFormer calls shareEdit for each change that a former commit has and the forks lack. Other lines at the position
// of a change are derived from it only if the box rewrote the commit. Otherwise the two conflict.
func shareFormer(c *comparison, former string, forks []string) {
	rewritten := sync.OnceValue(func() bool { return hasRewritten(c, former) })
	renames := sync.OnceValue(func() map[string]string { return c.renamesSince(former) })
	eachEdit(c, former, forks, func(name string, e *edit.Edit) {
		follow := func(t tree) git.Version {
			if v := t.at(name); v.Exists() || !e.Before.Exists() || !e.After.Exists() {
				return v
			}
			return t.at(renames()[name])
		}
		shareEdit(c, name, e, follow(c.head), follow(c.work), func(int) bool { return rewritten() })
		c.formerEdits[name] = append(c.formerEdits[name], e)
	})
}

// hasRewritten looks for a box commit with the same author and date, which an amend and a rebase keep. A new history
// counts as rewriting every commit.
func hasRewritten(c *comparison, former string) bool {
	if c.root == c.repo.format.EmptyTree() || c.repo.Head == "" {
		return true
	}
	out, err := c.repo.git.Pipe(c.ctx, nil, "rev-list", fmt.Sprint("--max-count=", maxCommits), "--left-right", "--format=%m%at %ae",
		former+"..."+c.repo.Head, "--")
	c.Fail(err)
	lines := text.SetOf(git.Split(out, '\n'))
	for line := range lines {
		if author, isFormer := strings.CutPrefix(line, "<"); isFormer && lines[">"+author] {
			return true
		}
	}
	return false
}
