package work

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/link"
	"agentbox/internal/text"
	"agentbox/teleport"
)

// Commit makes the box commit the agent's uncommitted changes, exactly as the Result has them, and returns the number
// of files. The user's uncommitted work stays uncommitted. The Result then has the new HEAD.
func (res *Result) Commit(ctx context.Context, client *link.Client, message string) (files int, err error) {
	if err := res.checkFinished(); err != nil {
		return 0, err
	}
	// A submodule goes before the repository that points at its commit.
	for _, r := range slices.Backward(res.Repos) {
		if r.Plain {
			continue
		}
		err := r.compare(ctx, true, func(c *comparison) error {
			committed, err := commitInBox(c, client, message)
			files += committed
			return err
		})
		if err != nil {
			return files, fmt.Errorf("commit in %s: %w", r.BoxDir(), err)
		}
		r.Rebasing = false
	}
	return files, nil
}

// checkFinished fails if the box is in the middle of a merge or a rebase that leaves its files incomplete.
func (res *Result) checkFinished() error {
	for _, r := range res.Repos {
		if len(r.Unresolved) > 0 {
			names := r.inProject(text.Convert[string](r.Unresolved))
			return fmt.Errorf("the box has not resolved its conflicts in %s\nAsk the agent to finish", text.Some(names, maxNamed))
		}
		if r.Rebasing && r.CommitsLeft {
			return r.CheckHead()
		}
	}
	return nil
}

// CheckHead fails if the box is in the middle of a rebase, so that its HEAD must not be merged or pushed.
func (r *Repo) CheckHead() error {
	if r.Rebasing {
		return fmt.Errorf("the box is in the middle of a rebase in %s, so its HEAD may lack some of its commits\nAsk the agent to finish or abort it", r.BoxDir())
	}
	return nil
}

func commitInBox(c *comparison, client *link.Client, message string) (files int, err error) {
	t, err := nextTree(c)
	if err != nil {
		return 0, err
	}
	changed := c.head.diff(t)
	if len(changed) == 0 && len(c.repo.Merging) == 0 {
		return 0, nil
	}
	commit := repoapi.NewCommit{Tree: c.writeTree(t), Head: c.repo.Head, Merging: c.repo.Merging, Message: message}
	if c.Err != nil {
		return 0, c.Err
	}
	if err := checkEncrypted(c, commit.Tree); err != nil {
		return 0, err
	}
	id, err := teleport.Commit(c.ctx, client, c.repo.Repo, c.repo.git, commit, git.NonEmpty(c.repo.Work, c.repo.Head))
	if err != nil {
		return 0, err
	}
	c.repo.unverified = &commit
	c.repo.Head = id
	c.repo.Merging = nil
	return len(changed), nil
}

// nextTree is the agent's tree, with each submodule at the commit that has just been made in it.
func nextTree(c *comparison) (tree, error) {
	t := c.agentTree()
	for _, inner := range c.repo.result.Repos {
		name, inside := strings.CutPrefix(inner.Path, strings.TrimPrefix(c.repo.Path+"/", "./"))
		if !inside || inner.unverified == nil {
			continue
		}
		entry, err := c.repo.git.WithEnv("GIT_LITERAL_PATHSPECS=1").Output(c.ctx, "ls-tree", c.repo.Work, "--", name)
		if err != nil {
			return t, err
		}
		// A submodule that the user has added but not committed stays uncommitted.
		_, changed := t.changed[name]
		if strings.HasPrefix(entry, git.ModeGitlink) && (!changed || t.changed[name].Exists()) {
			t.set(name, git.Version{Mode: git.ModeGitlink, ID: inner.Head})
		}
	}
	// Do not restore a file that the user deleted if it collides with a folder or a file of the agent's.
	for _, name := range slices.Collect(maps.Keys(t.changed)) {
		for dir := path.Dir(name); dir != "." && t.changed[name].Exists(); dir = path.Dir(dir) {
			if c.work.at(dir).Exists() {
				t.set(name, git.Version{})
			} else if t.at(dir).Exists() {
				t.set(dir, git.Version{})
			}
		}
	}
	return t, c.Err
}

// VerifyLanded checks that each commit which the box has made is the one it was asked for. Call it after Commit, once the
// box's commits have landed again.
func (res *Result) VerifyLanded(ctx context.Context) (err error) {
	for _, r := range res.Repos {
		if r.landed, err = landedHead(ctx, r.Repo); err != nil {
			return err
		}
		if r.unverified == nil {
			continue
		}
		asked := slices.Concat([]string{r.unverified.Tree}, git.NonEmpty(r.unverified.Head), r.unverified.Merging)
		made, err := r.Git().Output(ctx, "rev-parse", r.Head+"^{tree}", r.Head+"^@")
		if err != nil {
			return fmt.Errorf("the box has committed, but the commit has not landed\n`agentbox status %s` says why", res.Box.Name)
		} else if !slices.Equal(strings.Fields(made), asked) {
			return fmt.Errorf("the box has committed something other than what it was asked to, in %s", r.BoxDir())
		}
		r.unverified = nil
	}
	return nil
}

// Uncommitted lists the files in which the agent has uncommitted changes.
func (res *Result) Uncommitted(ctx context.Context) (names []string, err error) {
	for _, r := range res.Repos {
		if r.Plain || r.Head == r.Work {
			continue
		}
		err := r.compare(ctx, true, func(c *comparison) error {
			names = append(names, r.inProject(c.head.diff(c.agentTree()))...)
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return names, nil
}

// UserWorkInCommits lists the files in which the box's commits contain the user's uncommitted work.
func (res *Result) UserWorkInCommits(ctx context.Context) (names []string, err error) {
	for _, r := range res.Repos {
		if r.Plain || r.Base == r.Start {
			continue
		}
		err := r.compare(ctx, false, func(c *comparison) error {
			names = append(names, r.inProject(c.shared.diff(c.committedUserWork()))...)
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return names, nil
}

// SendHead uploads the host's HEAD to the box as repoapi.HostRef, for the agent to merge. It stashes everything
// uncommitted, so call it after Commit. It reports whether it stashed anything.
func (r *Repo) SendHead(ctx context.Context, client *link.Client) (stashed bool, err error) {
	deltas, err := git.DiffTrees(ctx, r.git, r.Head, r.Work)
	if err != nil {
		return false, err
	}
	names := git.DeltaNames(slices.DeleteFunc(deltas, func(delta git.Delta) bool { return delta.To.Mode == git.ModeGitlink }))
	return len(names) > 0, teleport.SendHead(ctx, client, r.Repo, names)
}
