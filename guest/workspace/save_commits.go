package workspace

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/privatefile"
	"agentbox/internal/text"
)

// commitAll commits the uncommitted work of each repository, and returns the refs of them all.
func (inv *inventory) commitAll(ctx context.Context) ([]repoapi.RepoWork, error) {
	var all []repoapi.RepoWork
	for _, r := range inv.repos {
		if r.filesOnly {
			continue
		}
		if err := inv.commitRepo(ctx, r); err != nil {
			return nil, fmt.Errorf("save %s: %w", r.git.Dir, err)
		}
		all = append(all, r.work)
	}
	return all, nil
}

// commitRepo lists a repository's branches, tags and stashes, and commits the uncommitted work in each of its work
// trees. These commits leave out the uncommitted changes to private files.
func (inv *inventory) commitRepo(ctx context.Context, r *boxRepo) error {
	listed, err := listRefs(ctx, r.git, "--heads", "--tags")
	if err != nil {
		return err
	}
	work := repoapi.RepoWork{Owner: r.owner, MadeAt: text.Exact(r.madeAt), GitDir: r.gitDir, Refs: listed.Refs, LFS: listed.LFS}
	if work.Shallow, err = git.ShallowCommits(r.gitDir); err != nil {
		return err
	}
	private, err := inv.privateFiles(ctx, r.git, r.owner)
	if err != nil {
		return err
	}
	stashes, err := listStashes(ctx, r)
	if err != nil {
		return err
	}
	for name, id := range stashes {
		if work.Refs[name], err = stashWithout(ctx, r.git, id, private.has); err != nil {
			return err
		}
	}
	for i, tree := range r.trees {
		changed, err := inv.commitTree(ctx, tree, r.owner)
		if err != nil {
			return err
		}
		if tree.git.Dir != r.git.Dir {
			work.Refs[fmt.Sprint(repoapi.WorktreeRefs, i)] = tree.commit
		} else if changed {
			work.Refs[repoapi.WorkRef] = tree.commit
		}
	}
	maps.DeleteFunc(work.Refs, func(_, id string) bool { return id == "" })
	if r.madeAt == "" {
		work.Private = text.Convert[text.Exact](private.names())
	}
	r.work = work
	return nil
}

// listStashes lists a repository's stashes, including the autostashes of a rebase or merge in progress.
func listStashes(ctx context.Context, r *boxRepo) (map[string]string, error) {
	stashes := map[string]string{}
	out, err := r.git.Pipe(ctx, nil, "stash", "list", "--format=%H")
	if err != nil {
		return nil, err
	}
	for i, id := range git.Split(out, '\n') {
		stashes[fmt.Sprint(repoapi.StashRefs, i)] = id
	}
	var automatic []string
	for _, tree := range r.trees {
		automatic = append(automatic, autostashes(tree.git)...)
	}
	for i, id := range automatic {
		name := repoapi.AutostashRef
		if i > 0 {
			name = fmt.Sprint(repoapi.AutostashRef, "-", i+1)
		}
		stashes[name] = id
	}
	return stashes, nil
}

// commitTree commits a work tree's files into tree.commit, and reports whether they differ from its HEAD.
func (inv *inventory) commitTree(ctx context.Context, tree *workTree, owner string) (changed bool, err error) {
	files, err := snapshotOf(ctx, tree.git)
	if err != nil {
		return false, err
	}
	private, err := inv.privateFiles(ctx, tree.git, owner)
	if err != nil {
		return false, err
	}
	if files.commit, err = privatefile.WithoutFiles(ctx, tree.git, files.commit, files.head, private.has); err != nil {
		return false, err
	}
	changed, err = files.differs(ctx, tree.git)
	tree.commit = files.head
	if changed {
		tree.commit = files.commit
	}
	return changed, err
}

// autostashes lists the stashes that an unfinished rebase or merge holds.
func autostashes(repo git.Repo) []string {
	return idsIn(repo.GitDir, "rebase-merge/autostash", "rebase-apply/autostash", "MERGE_AUTOSTASH")
}

// idsIn returns the object ids in files that git keeps only during an operation.
func idsIn(gitDir string, names ...string) []string {
	var ids []string
	for _, name := range names {
		ids = append(ids, strings.Fields(readGitFile(gitDir, name))...)
	}
	return slices.DeleteFunc(ids, func(word string) bool { return !git.IsID(word) })
}
