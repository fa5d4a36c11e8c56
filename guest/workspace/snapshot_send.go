package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/link"
	"agentbox/internal/ondisk"
	"agentbox/internal/privatefile"
	"agentbox/internal/text"
)

// snapshotObjectsDir holds the temporary objects of the snapshots that are being sent.
func (w Workspace) snapshotObjectsDir() string { return filepath.Join(w.StateDir, "looks") }

// sendSnapshot commits a repository's files as they are now, without touching its index or refs.
func (w Workspace) sendSnapshot(ctx context.Context, request repoapi.SnapshotRequest, stream io.ReadWriter) (answer repoapi.SnapshotAnswer, err error) {
	repo, err := w.repo(ctx, request.Path)
	switch removed := errors.Is(err, errRemoved); {
	case removed && request.Path != ".":
		return answer, nil
	case removed:
		return answer, fmt.Errorf("%w\nThe commits that had landed are still here, and `agentbox cp` copies the box's files", err)
	case err != nil:
		return answer, err
	}
	if !request.Store {
		if err := os.MkdirAll(w.snapshotObjectsDir(), 0o700); err != nil {
			return answer, err
		}
		dir, err := os.MkdirTemp(w.snapshotObjectsDir(), "")
		if err != nil {
			return answer, err
		}
		defer ondisk.Discard(dir)
		repo = repo.WithObjectDir(dir, filepath.Join(repo.GitDir, "objects")).
			WithConfig("lfs.storage", filepath.Join(dir, "lfs")).WithConfig("core.fsync", "none").WithConfig("core.compression", "1")
	}
	answer.GitDir = repo.GitDir
	answer.Snapshot, err = takeSnapshot(ctx, repo)
	if failure, ok := errors.AsType[*git.Error](err); ok && strings.Contains(failure.Stderr, "Permission denied") {
		return answer, fmt.Errorf("%w\nHave the box make that file readable, or ignore it", err)
	} else if err != nil {
		return answer, err
	}
	return answer, sendPack(ctx, repo, append([]string{answer.Work}, answer.Merging...), request.Have, stream)
}

func takeSnapshot(ctx context.Context, repo git.Repo) (s repoapi.Snapshot, err error) {
	files, err := snapshotOf(ctx, repo)
	if err != nil {
		return s, err
	}
	s.Head = files.head
	s.Work = files.commit
	s.Unfiltered = files.unfiltered
	for _, c := range files.status {
		name := text.Exact(c.Path())
		if c.Unmerged() && hasConflictMarkers(filepath.Join(repo.Dir, c.Path())) {
			s.Unresolved = append(s.Unresolved, name)
		}
		if privatefile.OwnerOnly(repo.Dir, c.Path()) {
			s.Private = append(s.Private, name)
		}
	}
	for _, name := range git.InnerRepos(files.index, files.status) {
		if ondisk.Exists(filepath.Join(repo.Dir, name, ".git")) {
			s.Nested = append(s.Nested, text.Exact(name))
		}
	}
	s.Merging = strings.Fields(readGitFile(repo.GitDir, "MERGE_HEAD"))
	s.Rebasing = ondisk.Exists(filepath.Join(repo.GitDir, "rebase-merge")) || ondisk.Exists(filepath.Join(repo.GitDir, "rebase-apply"))
	s.CommitsLeft = hasCommitsLeft(repo)
	s.Stashed, err = stashedFiles(ctx, repo)
	return s, err
}

var (
	conflictMarker = text.LazyRegexp(`(?m)^(<{7}|>{7}) `)
	rebaseStep     = text.LazyRegexp(`(?m)^[^#\s]`)
)

func hasConflictMarkers(file string) bool {
	content, _ := os.ReadFile(file) // Removing the file is one way to resolve its conflict.
	return conflictMarker().Match(content)
}

func hasCommitsLeft(repo git.Repo) bool {
	return rebaseStep().MatchString(readGitFile(repo.GitDir, "rebase-merge/git-rebase-todo")) ||
		readGitFile(repo.GitDir, "rebase-apply/next") != readGitFile(repo.GitDir, "rebase-apply/last")
}

func stashedFiles(ctx context.Context, repo git.Repo) ([]text.Exact, error) {
	stashes := autostashes(repo)
	if ondisk.Exists(filepath.Join(repo.GitDir, "logs/refs/stash")) {
		out, err := repo.Pipe(ctx, nil, "stash", "list", "--format=%H")
		if err != nil {
			return nil, err
		}
		stashes = append(stashes, strings.Fields(out)...)
	}
	if len(stashes) == 0 {
		return nil, nil
	}
	out, err := repo.Pipe(ctx, git.Join(stashes, '\n'), "rev-list", "--no-walk", "--parents", "--stdin")
	if err != nil {
		return nil, err
	}
	// A stash's parents are HEAD, the index and, if it has any, the untracked files.
	var comparisons []string
	for _, line := range git.Split(out, '\n') {
		if ids := strings.Fields(line); len(ids) >= 3 {
			comparisons = append(comparisons, ids[0]+" "+ids[1])
			comparisons = append(comparisons, ids[3:]...)
		}
	}
	deltas, err := git.DiffCommits(ctx, repo, comparisons)
	return text.Convert[text.Exact](text.Unique(git.DeltaNames(deltas))), err
}

// sendPack writes a pack of the objects that want reaches and have does not. It ignores commits in have that the
// repository lacks.
func sendPack(ctx context.Context, repo git.Repo, want, have []string, out io.Writer) error {
	present, err := git.ExistingIDs(ctx, repo.WithEnv("GIT_NO_LAZY_FETCH=1"), have...)
	if err != nil {
		return err
	}
	// With --sparse, git reads only the folders that have changed.
	cmd := repo.WithEnv("GIT_NO_REPLACE_OBJECTS=1").
		Command(ctx, "pack-objects", "-q", "--revs", "--sparse", "--no-use-bitmap-index", "--window=0", "--compression=1", "--delta-base-offset", "--stdout")
	cmd.Stdin = git.Join(slices.Concat(want, git.Excluded(present...)), '\n')
	cmd.Stdout = out
	return cmd.Run()
}

func (w Workspace) sendBase(ctx context.Context, request repoapi.BaseRequest, stream io.ReadWriter) (none link.None, err error) {
	repo, err := w.repo(ctx, request.Path)
	if err != nil {
		return none, err
	}
	return none, sendPack(ctx, repo, []string{request.Base}, git.NonEmpty(request.Start), stream)
}

func (w Workspace) presentFiles(_ context.Context, path string, stream io.ReadWriter) ([]text.Exact, error) {
	var names []text.Exact
	if err := repoapi.ReadRequest(stream, &names); err != nil {
		return nil, err
	}
	top := filepath.Join(w.Dir, path)
	return slices.DeleteFunc(names, func(name text.Exact) bool {
		info, err := os.Lstat(filepath.Join(top, string(name)))
		return err != nil || info.IsDir() || ondisk.FileAbove(top, string(name)) != ""
	}), nil
}
