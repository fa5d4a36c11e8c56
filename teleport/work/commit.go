package work

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/link"
	"agentbox/internal/text"
	"agentbox/teleport"
)

// Commit has the box commit the agent's uncommitted changes, exactly as the Result has them, and
// returns how many files that was. The user's own uncommitted work stays uncommitted. The Result then has the new HEAD.
func (res *Result) Commit(ctx context.Context, client *link.Client, message string) (files int, err error) {
	for _, r := range res.Repos {
		if err := r.checkFinished(); err != nil {
			return 0, err
		}
	}
	// A submodule goes before the repository that points at its commit.
	for _, r := range slices.Backward(res.Repos) {
		if r.Plain {
			continue
		}
		err := r.compare(ctx, true, func(c *comparison) error {
			committed, err := c.commit(client, message)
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

// checkFinished refuses files that the agent has left halfway through a merge or a rebase.
func (r *Repo) checkFinished() error {
	if len(r.Unresolved) > 0 {
		return fmt.Errorf("the box has not resolved its conflicts in %s\nAsk the agent to finish", text.Some(r.inProject(text.Convert[string](r.Unresolved)), maxNamed))
	}
	if r.CommitsLeft {
		return r.CheckHead()
	}
	return nil
}

// CheckHead refuses a HEAD that is not fit to be merged or pushed.
func (r *Repo) CheckHead() error {
	if r.Rebasing {
		return fmt.Errorf("the box is in the middle of a rebase in %s, so its HEAD may lack some of its commits\nAsk the agent to finish or abort it", r.BoxDir())
	}
	return nil
}

func (c *comparison) commit(client *link.Client, message string) (files int, err error) {
	tree, err := c.nextTree()
	if err != nil {
		return 0, err
	}
	changed := c.between(c.head, tree)
	if len(changed)+len(c.Merging) == 0 {
		return 0, nil
	}
	commit := teleport.NewCommit{Tree: c.write(tree), Head: c.Head, Merging: c.Merging, Message: message}
	if c.err != nil {
		return 0, c.err
	}
	if err := c.checkEncrypted(commit.Tree); err != nil {
		return 0, err
	}
	id, err := teleport.Commit(c.ctx, client, c.Repo.Repo, c.git, commit, strings.Fields(c.Work+" "+c.Head))
	if err != nil {
		return 0, err
	}
	c.unverified = &commit
	c.Head = id
	c.Merging = nil
	return len(changed), nil
}

// nextTree is the agent's tree, with each submodule at the commit that has just been made in it.
func (c *comparison) nextTree() (files, error) {
	tree := c.agentsTree()
	for _, inner := range c.result.Repos {
		name, inside := strings.CutPrefix(inner.Path, strings.TrimPrefix(c.Path+"/", "./"))
		if !inside || inner.unverified == nil {
			continue
		}
		entry, err := c.git.WithEnv("GIT_LITERAL_PATHSPECS=1").Output(c.ctx, "ls-tree", c.Work, "--", name)
		if err != nil {
			return nil, err
		}
		// A submodule that the user has added, and not committed, stays so.
		_, changed := tree[name]
		if strings.HasPrefix(entry, git.ModeGitlink) && (!changed || tree[name].Exists()) {
			tree[name] = git.Version{Mode: git.ModeGitlink, ID: inner.Head}
		}
	}
	// A file that the user deleted is not put back where the agent has a folder, or below a file of the agent's.
	for _, name := range slices.Collect(maps.Keys(tree)) {
		for dir := path.Dir(name); dir != "." && tree[name].Exists(); dir = path.Dir(dir) {
			if c.in(c.work, dir).Exists() {
				tree[name] = git.Version{}
			} else if c.in(tree, dir).Exists() {
				tree[dir] = git.Version{}
			}
		}
	}
	return tree, c.err
}

// Landed tells the Result that the box's commits have landed again, as they must after Commit.
// It checks that each commit which the box has made is the one that it was asked for.
func (res *Result) Landed(ctx context.Context) (err error) {
	for _, r := range res.Repos {
		if r.landed, err = landedHead(ctx, r.Repo); err != nil {
			return err
		}
		if r.unverified == nil {
			continue
		}
		asked := slices.Concat([]string{r.unverified.Tree}, strings.Fields(r.unverified.Head), r.unverified.Merging)
		made, err := r.Git().Output(ctx, "rev-parse", r.Head+"^{tree}", r.Head+"^@")
		if err != nil {
			return fmt.Errorf("the box has committed, but the commit has not landed\n`agentbox status %s` says why", res.Box.Name)
		} else if !slices.Equal(strings.Fields(made), asked) {
			return fmt.Errorf("the box has committed something else than it was asked to, in %s", r.BoxDir())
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
			names = append(names, r.inProject(c.between(c.head, c.agentsTree()))...)
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return names, nil
}

// YoursInCommits lists the files in which the box's commits contain the user's uncommitted work.
func (res *Result) YoursInCommits(ctx context.Context) (names []string, err error) {
	for _, r := range res.Repos {
		if r.Plain || r.Base == r.Start {
			continue
		}
		err := r.compare(ctx, false, func(c *comparison) error {
			names = append(names, r.inProject(c.between(c.shared, c.committedYours()))...)
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return names, nil
}

// SendHead gives the box the host's HEAD as teleport.HostRef, for the agent to merge. All that is
// uncommitted goes into a stash, so call it after Commit. It reports whether there was any.
func (r *Repo) SendHead(ctx context.Context, client *link.Client) (stashed bool, err error) {
	deltas, err := git.DiffTrees(ctx, r.git, r.Head, r.Work)
	if err != nil {
		return false, err
	}
	var names []string
	for _, delta := range deltas {
		if delta.To.Mode != git.ModeGitlink {
			names = append(names, delta.Name)
		}
	}
	return len(names) > 0, teleport.SendHead(ctx, client, r.Repo, names)
}
