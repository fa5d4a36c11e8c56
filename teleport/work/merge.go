package work

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"agentbox/internal/archive"
	"agentbox/internal/git"
	"agentbox/internal/text"
	"agentbox/teleport/landing"
	"agentbox/teleport/work/journal"
)

// Merged reports what a merge did in one repository.
type Merged struct {
	WorkTree string
	// From names the box's HEAD, and Into the host's branch.
	From, Into string
	Commits    int
	// Notes say what else the commits include, and what happened to the user's uncommitted work.
	Notes []string
}

// Conflict is the error for a merge that would conflict, and so was not made.
type Conflict struct {
	// Path is that of the repository in the project.
	Path  string
	Files []string

	advice string
}

func (c *Conflict) Error() string {
	return fmt.Sprintf("the merge would conflict in %s, so nothing was changed\n%s", text.Some(c.Files, maxNamed), c.advice)
}

// OtherCommitsFlag is the flag that agrees to merge commits that the box did not make.
const OtherCommitsFlag = "with-other-commits"

// Merge merges the box's HEAD into the current branch of each repository. If any merge is not clean, it changes
// nothing. Unless withOtherCommits is set, it asks before it merges unpublished commits that the box only started from.
func (w Writer) Merge(ctx context.Context, res *Result, withOtherCommits bool) (all []Merged, err error) {
	if !slices.ContainsFunc(res.Repos, func(r *Repo) bool { return !r.Plain }) {
		return nil, errors.New("this project has no git, so there is no branch to merge\nUse `agentbox apply`")
	}
	lock, err := journal.Acquire(ctx, journal.Options(w))
	if err != nil {
		return nil, err
	}
	defer lock.Release()
	j := journal.New("merge", res.Box)
	// A submodule goes before the repository that points at its commit.
	for _, r := range slices.Backward(res.Repos) {
		if r.Plain || r.Head == "" {
			continue
		}
		m := &merge{repo: r, lock: lock, guard: Guard(w.Store, res.Box), withOtherCommits: withOtherCommits}
		err := r.compare(ctx, false, m.plan)
		if err != nil && len(res.Repos) > 1 {
			return nil, fmt.Errorf("in %s: %w", r.WorkTree, err)
		} else if err != nil {
			return nil, err
		}
		if m.switcher != nil {
			j.Checkouts = append(j.Checkouts, m.switcher.Checkout)
			all = append(all, m.report)
		}
	}
	return all, lock.Write(ctx, j)
}

// merge is the plan for one repository. Without a switcher, there is nothing to merge.
type merge struct {
	c                *comparison
	repo             *Repo
	lock             *journal.Lock
	guard            archive.Guard
	withOtherCommits bool

	switcher *journal.Switcher
	report   Merged
	// from and to are the trees of the host's HEAD, before and after.
	from, to tree
}

func (m *merge) plan(c *comparison) (err error) {
	m.c = c
	ctx := c.ctx
	r := m.repo
	if r.landed != "" && r.landed != r.Head && r.Problem != "" {
		return fmt.Errorf("not all commits of %s have landed: %s", r.BoxDir(), r.Problem)
	}
	if err := r.CheckHead(); err != nil {
		return err
	}
	current := m.c.host.head
	m.report = Merged{WorkTree: r.WorkTree, Into: current.String()}
	m.report.Commits, err = git.CountCommits(ctx, r.git, r.Head, current.Commit)
	if err != nil || m.report.Commits == 0 {
		return err
	}
	if err := r.checkCheckedOut(); err != nil {
		return err
	}
	if m.report.From, err = r.headName(ctx); err != nil {
		return err
	}
	if err := m.checkOtherCommits(); err != nil {
		return err
	}
	result, err := m.commit()
	if err != nil {
		return err
	}
	k := journal.NewCheckout(r.Repo, r.git, r.format, current)
	k.MoveHead(result)
	if err := m.planFiles(k, result); err != nil {
		return err
	}
	if result != r.landed {
		k.NewObjects = append(k.NewObjects, result)
	}
	k.Known = git.NonEmpty(current.Commit, r.landed)
	return m.c.Blobs.Write(ctx)
}

// headName returns a name for the box's HEAD that the user can pass to git.
func (r *Repo) headName(ctx context.Context) (string, error) {
	if r.landed != r.Head {
		if visible, err := git.Resolve(ctx, r.git, "refs/heads/"+r.Branch); err != nil || visible == r.Head {
			return r.Branch, err
		}
		return r.Head, nil
	}
	return landing.ResultRef(ctx, r.Repo)
}

func (m *merge) checkOtherCommits() error {
	all, unpublished := m.c.otherCommits()
	if all > 0 {
		m.report.Notes = append(m.report.Notes, fmt.Sprintf("The box did not make %d of them.", all))
	}
	if all == 0 || m.withOtherCommits {
		return m.c.Err
	}
	problem := describeUnreviewed(m.c, all, unpublished)
	if problem == "" {
		return m.c.Err
	}
	if m.lock.Ask == nil {
		return fmt.Errorf("nothing was changed, because %s\n"+
			"If you have switched branches, switch back. Otherwise run `agentbox merge %s --%s`. "+
			"`agentbox apply` brings the box's changes alone",
			problem, m.repo.result.Box.Name, OtherCommitsFlag)
	}
	yes, err := m.lock.AskUser(m.c.ctx, fmt.Sprintf("In %s, %s\nMerge those into %s too?", m.repo.WorkTree, problem, m.c.host.head))
	if err == nil && !yes {
		return errors.New("nothing was merged")
	}
	return err
}

// describeUnreviewed names the commits that a merge must ask about, if any. It takes the results of otherCommits.
func describeUnreviewed(c *comparison, all, unpublished int) string {
	const format = "the box %s %s that %s lacks and that no review has shown:\n%s"
	if unpublished > 0 {
		problem := fmt.Sprintf(format, "started from", text.Count(unpublished, "commit"), c.host.head, strings.Join(describeStartCommits(c), "\n"))
		if all > unpublished {
			problem += fmt.Sprintf("\nThe merge also brings %s from a remote.", text.Count(all-unpublished, "commit"))
		}
		return problem
	}
	if pulled := pulledForOtherBranch(c); pulled > 0 {
		newest := c.mergeBase(c.repo.Head, c.host.known...)
		return fmt.Sprintf(format, "has pulled", text.Count(pulled, "commit"), c.host.head, strings.Join(describeLacking(c, newest), "\n"))
	}
	return ""
}

// commit returns the box's HEAD for a fast-forward, and otherwise creates a merge commit.
func (m *merge) commit() (string, error) {
	current := m.c.host.head.Commit
	if current == "" {
		return m.repo.Head, nil
	}
	if forward, err := git.IsAncestor(m.c.ctx, m.repo.git, current, m.repo.Head); forward || err != nil {
		return m.repo.Head, err
	}
	args := []string{"merge-tree", "--write-tree", "--name-only", "--no-messages", "-z"}
	if m.repo.Start == "" {
		args = append(args, "--allow-unrelated-histories")
	} else if m.c.mergeBase(current, m.repo.Head) == "" {
		return "", errors.New("the box's commits share no history with yours, so nothing was changed\n`agentbox apply` brings its files")
	}
	ours, theirs, err := m.commitsToMerge()
	if err != nil {
		return "", err
	}
	out, err := m.repo.git.Pipe(m.c.ctx, nil, append(args, ours, theirs)...)
	fields := git.Split(out, 0)
	byHand := text.Quote("git", "merge", m.report.From)
	switch code := git.ExitCode(err); {
	case code == 1 && len(fields) > 0 && len(m.repo.Merging) > 0 && len(m.repo.Unresolved) == 0:
		const advice = "The box has resolved a merge and not committed it. Have it commit, or run `agentbox apply`"
		return "", &Conflict{Path: m.repo.Path, Files: fields[1:], advice: advice}
	case code == 1 && len(fields) > 0:
		return "", &Conflict{Path: m.repo.Path, Files: fields[1:], advice: "To resolve it by hand, run `" + byHand + "`"}
	case code == 129:
		return "", fmt.Errorf("both sides have new commits, and merging those needs git 2.38 or newer\nRun `%s`", byHand)
	case err != nil:
		return "", err
	}
	config, err := git.ReadConfig(m.c.ctx, m.repo.git)
	if err != nil {
		return "", err
	}
	args = []string{"commit-tree", fields[0], "-p", current, "-p", m.repo.Head, "-m", fmt.Sprintf("Merge branch '%s'", m.repo.Branch)}
	if config.Bool("commit.gpgsign", false) {
		args = append(args, "-S")
	}
	return m.repo.git.Output(m.c.ctx, args...)
}
