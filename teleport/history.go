package teleport

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/ondisk"
	"agentbox/internal/text"
)

// history says which objects a box gets.
type history struct {
	refs refPlan
	// operation holds the commits that a merge, cherry-pick or revert in progress needs,
	// here or in the repository around this one.
	operation []string
	// blobs are those of changed files, which may be in no commit.
	blobs []string
	// known excludes the commits that the box has from its checkpoint. Each id starts with ^.
	known []string
	// depth is how many commits deep the first pack goes, or 0 for all.
	depth int
}

func (c *Capture) planHistory(k *checkout, size int64) error {
	for _, name := range k.history.refs.shortened {
		c.notice("Some commits on your branch %s in %s stayed behind, since the box does not start from them.", text.Line(name), k.WorkTree)
	}
	k.history.depth = c.options.Depth
	canSendTipFirst := k.Start != "" && k.history.depth == 0 && len(k.history.operation) == 0 && len(k.history.known) == 0
	switch {
	case k.Plain:
	case c.options.Borrow:
		return c.planBorrowing(k)
	case canSendTipFirst && size > c.options.TipFirstAbove:
		k.history.depth = 1
		k.HistoryPending = true
		c.notice("The history is large, so older commits follow in the background.")
	}
	return nil
}

// objectsSize adds up the size of an object store and its alternates. It stops as soon as that exceeds enough.
func objectsSize(dir string, enough int64) (int64, error) {
	var size int64
	const maxChain = 6 // As far as git follows alternates.
	stores := []string{dir}
	for i := 0; i < min(len(stores), maxChain) && size <= enough; i++ {
		err := filepath.WalkDir(stores[i]+"/", func(_ string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				if info, err := entry.Info(); err == nil {
					size += info.Size()
				}
			}
			if size > enough {
				return fs.SkipAll
			}
			return nil // This is an estimate, so errors are ignored.
		})
		alternates, readErr := ondisk.ReadOptional(filepath.Join(stores[i], "info/alternates"))
		if err := errors.Join(err, readErr); err != nil {
			return 0, err
		}
		for _, alternate := range git.Split(string(alternates), '\n') {
			stores = append(stores, ondisk.Absolute(stores[i], alternate))
		}
	}
	return size, nil
}

// tips are the commits whose history the box gets.
func (k *checkout) tips() []string {
	refs := k.history.refs.tracking
	// A base branch is in the history of the others, so it needs to be a tip only while that history is still to come.
	if k.HistoryPending {
		refs = k.history.refs.all()
	}
	return slices.Concat(slices.Collect(maps.Values(refs)), k.history.operation, git.NonEmpty(k.Start))
}

// depthsOf gives each of tips the same depth, for shallowBoundary.
func depthsOf(tips []string, depth int) map[string]int {
	depths := map[string]int{}
	for _, tip := range tips {
		depths[tip] = depth
	}
	return depths
}

// reachableTags finds the tags in the history of tips.
func reachableTags(ctx context.Context, repo git.Repo, tips []string) (map[string]string, error) {
	if len(tips) == 0 {
		return nil, nil
	}
	return git.ListRefs(ctx, repo, append(text.Prefixed("--merged=", tips), "refs/tags")...)
}

// tagsOn finds the tags of the given commits.
func tagsOn(ctx context.Context, repo git.Repo, commits map[string]int) (map[string]string, error) {
	out, err := repo.Pipe(ctx, nil, "for-each-ref", "--format=%(refname) %(objectname) %(*objectname)", "refs/tags")
	tags := map[string]string{}
	for _, line := range git.Split(out, '\n') {
		if fields := strings.Fields(line); commits[fields[len(fields)-1]] > 0 {
			tags[fields[0]] = fields[1]
		}
	}
	return tags, err
}

// shallowBoundary walks back from each commit to its depth. It returns the commits that it reached, and those among
// them that have a parent which it did not reach.
func shallowBoundary(ctx context.Context, repo git.Repo, depths map[string]int) (kept map[string]int, edge []string, err error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	queue := slices.Collect(maps.Keys(depths))
	walk := repo.WithEnv("GIT_NO_REPLACE_OBJECTS=1").Command(ctx, "rev-list", "--parents", "--stdin")
	walk.Stdin = git.Join(queue, '\n')
	out, err := walk.StdoutPipe()
	if err == nil {
		err = walk.Start()
	}
	if err != nil {
		return nil, nil, err
	}

	// Read only as much of the history as is needed, and then stop git.
	lines := bufio.NewScanner(out)
	parents := map[string][]string{}
	kept = maps.Clone(depths)
	for ; len(queue) > 0; queue = queue[1:] {
		commit := queue[0]
		for parents[commit] == nil {
			if !lines.Scan() {
				return nil, nil, errors.Join(fmt.Errorf("find the parents of %s", commit), walk.Wait())
			}
			ids := strings.Fields(lines.Text())
			parents[ids[0]] = ids[1:]
		}
		for _, parent := range parents[commit] {
			if left := kept[commit] - 1; left > kept[parent] {
				kept[parent] = left
				queue = append(queue, parent)
			}
		}
	}
	stop()
	_ = walk.Wait()
	for commit := range kept {
		if slices.ContainsFunc(parents[commit], func(parent string) bool { return kept[parent] == 0 }) {
			edge = append(edge, commit)
		}
	}
	return kept, edge, nil
}

// trackPublished gives a submodule a remote-tracking ref, preferably one that contains its start. Without one, git in
// the box would not check for unpushed submodule commits as it does on the host.
func (c *Capture) trackPublished(ctx context.Context, k *checkout) error {
	top := c.checkouts[0]
	pushChecksSubmodules := top.config.Bool("push.recursesubmodules", false) || top.config.Bool("submodule.recurse", false)
	if k == top || k.Start == "" || !pushChecksSubmodules {
		return nil
	}
	published, err := git.ListRefs(ctx, k.Git(), "--contains="+k.Start, "refs/remotes")
	if err == nil && len(published) == 0 {
		published, err = git.ListRefs(ctx, k.Git(), "refs/remotes")
	}
	maps.DeleteFunc(published, func(name, _ string) bool { return strings.HasSuffix(name, "/HEAD") })
	names := slices.Sorted(maps.Keys(published))
	if len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool { return k.history.refs.tracking[name] != "" }) {
		k.history.refs.tracking[names[0]] = published[names[0]]
	}
	return err
}
