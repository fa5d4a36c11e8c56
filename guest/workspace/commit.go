package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/link"
	"agentbox/internal/ondisk"
	"agentbox/internal/text"
)

// receiveWithPack decodes a request from the stream, and adds the pack that follows it to the repository at path.
func (w Workspace) receiveWithPack(ctx context.Context, path string, request any, stream io.Reader) (git.Repo, error) {
	repo, err := w.repo(ctx, path)
	if err != nil {
		return repo, err
	}
	pack, err := readRequestLine(stream, request)
	if err != nil {
		return repo, err
	}
	_, err = indexPack(ctx, repo, pack, false)
	return repo, err
}

// commit commits the tree that the host has chosen, and updates the index. It changes no file, so changes that the
// tree leaves out stay uncommitted.
func (w Workspace) commit(ctx context.Context, path string, stream io.ReadWriter) (string, error) {
	var c repoapi.NewCommit
	repo, err := w.receiveWithPack(ctx, path, &c, stream)
	if err != nil {
		return "", err
	}
	id, err := git.CommitTree(ctx, repo, c.Tree, strings.TrimSpace(c.Message), append(git.NonEmpty(c.Head), c.Merging...)...)
	if err != nil {
		return "", err
	}
	entries, err := entriesAfter(ctx, repo, id, c.Head)
	if err != nil {
		return "", err
	}
	ctx = context.WithoutCancel(ctx)
	// With an empty old value, git requires that the branch has no commit.
	if err := repo.Run(ctx, "update-ref", "-m", "commit: by agentbox", "HEAD", id, c.Head); err != nil {
		return "", fmt.Errorf("the box has moved on: %w", err)
	}
	if err := repo.Feed(ctx, entries, "update-index", "-z", "--index-info"); err != nil {
		return "", errors.Join(err, rollbackCommit(ctx, repo, id, c.Head))
	}
	return id, endOperation(ctx, repo)
}

func rollbackCommit(ctx context.Context, repo git.Repo, commit, parent string) error {
	if parent == "" {
		return repo.Run(ctx, "update-ref", "-d", "HEAD", commit)
	}
	return repo.Run(ctx, "update-ref", "HEAD", parent, commit)
}

// entriesAfter returns the index entries for the files that commit changes, and for those that had a conflict.
func entriesAfter(ctx context.Context, repo git.Repo, commit, parent string) (entries []string, err error) {
	format := git.FormatOf(commit)
	deltas, err := git.DiffCommits(ctx, repo, []string{strings.TrimSpace(commit + " " + parent)})
	if err != nil {
		return nil, err
	}
	out, err := repo.Pipe(ctx, nil, "diff-index", "--cached", "-z", "--name-only", "--diff-filter=U", commit, "--")
	if err != nil {
		return nil, err
	}
	for _, name := range git.Split(out, 0) {
		entry, err := repo.WithEnv("GIT_LITERAL_PATHSPECS=1").Pipe(ctx, nil, "ls-tree", "-z", commit, "--", name)
		if err != nil {
			return nil, err
		}
		entries = append(entries, format.IndexInfo(name, git.Version{}))
		entries = append(entries, git.Split(entry, 0)...)
	}
	for _, delta := range deltas {
		entries = append(entries, format.IndexInfo(delta.Name, delta.To))
	}
	return entries, nil
}

// endOperation concludes the merge, cherry-pick, revert or rebase whose conflict has just been committed.
func endOperation(ctx context.Context, repo git.Repo) error {
	for _, operation := range [][2]string{{"MERGE_HEAD", "merge"}, {"CHERRY_PICK_HEAD", "cherry-pick"}, {"REVERT_HEAD", "revert"}} {
		if ondisk.Exists(filepath.Join(repo.GitDir, operation[0])) {
			return repo.Run(ctx, operation[1], "--quit")
		}
	}
	if ondisk.Exists(filepath.Join(repo.GitDir, "rebase-merge")) {
		// Uncommitted work may stop the rebase from finishing. HEAD has the result anyway.
		_ = repo.WithEnv("GIT_EDITOR=true").Run(ctx, "rebase", "--continue")
	}
	return nil
}

func (w Workspace) receiveHostHead(ctx context.Context, path string, stream io.ReadWriter) (none link.None, err error) {
	var head repoapi.HostHead
	repo, err := w.receiveWithPack(ctx, path, &head, stream)
	if err != nil {
		return none, err
	}
	if err := git.SetRefs(ctx, repo, map[string]string{repoapi.HostRef: head.Commit}); err != nil {
		return none, err
	}
	// Stage the named files first, because `stash -u` would take all untracked files and not only these.
	if err := repo.Feed(ctx, text.Convert[string](head.Stash), "update-index", "--add", "--remove", "--replace", "-z", "--stdin"); err != nil {
		return none, err
	}
	return none, repo.Run(ctx, "stash", "push", "--quiet", "--message", "The user's uncommitted work")
}
