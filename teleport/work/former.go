package work

import (
	"fmt"
	"strings"
	"sync"

	"agentbox/internal/git"
	"agentbox/teleport/work/edit"
)

// A former commit is one that the host has, that the box has had, and that the box's HEAD no longer leads to.
// The box has rewritten it, or has gone on from an earlier one.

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

// shareFormer shares what the box still has of the changes that a commit has and that the forks lack.
// Other lines in their place were made from them only if the box has rewritten the commit. Otherwise the two conflict.
func shareFormer(c *comparison, former string, forks []string) {
	rewritten := sync.OnceValue(func() bool { return hasRewritten(c, former) })
	renames := sync.OnceValue(func() map[string]string {
		renames, err := git.Renames(c.ctx, c.repo.git, former, c.repo.Work)
		c.Fail(err)
		return renames
	})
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

// hasRewritten goes by author and date, which an amend and a rebase keep. A history that begins anew rewrites all.
func hasRewritten(c *comparison, former string) bool {
	if c.root == c.repo.format.EmptyTree() || c.repo.Head == "" {
		return true
	}
	out, err := c.repo.git.Pipe(c.ctx, nil, "rev-list", fmt.Sprint("--max-count=", maxCommits), "--left-right", "--format=%m%at %ae", former+"..."+c.repo.Head, "--")
	c.Fail(err)
	lines := map[string]bool{}
	for _, line := range git.Split(out, '\n') {
		lines[line] = true
	}
	for line := range lines {
		if author, isFormer := strings.CutPrefix(line, "<"); isFormer && lines[">"+author] {
			return true
		}
	}
	return false
}
