package teleport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/link"
	"agentbox/internal/ondisk"
	"agentbox/internal/text"
)

// This file is the box's half of a look at its result. look_fetch.go is the host's.

// Snapshot is one repository of a box at one moment.
type Snapshot struct {
	// Head is empty before the first commit.
	Head string `json:"head,omitempty"`
	// Work is a commit of the files, which is Head if nothing is uncommitted.
	// It is empty for an inner repository that the box has removed.
	Work string `json:"work,omitempty"`
	// Merging holds the other parents of a merge that is not committed yet.
	Merging []string `json:"merging,omitempty"`
	// Rebasing is set during a rebase, and CommitsLeft unless that has stopped on its last commit.
	Rebasing    bool `json:"rebasing,omitempty"`
	CommitsLeft bool `json:"commitsLeft,omitempty"`
	// Unresolved names the files with a conflict that still have its markers.
	Unresolved []text.Exact `json:"unresolved,omitempty"`
	// Stashed names the files that a stash holds.
	Stashed []text.Exact `json:"stashed,omitempty"`
	// Nested names the repositories inside this one, whose files are not in Work.
	Nested []text.Exact `json:"nested,omitempty"`
	// Private names the uncommitted files that only their owner can read.
	Private []text.Exact `json:"private,omitempty"`
	// Unfiltered lists the files whose changes are not in Work.
	Unfiltered []Unfiltered `json:"unfiltered,omitempty"`
}

type snapshotRequest struct {
	Path string `json:"path"`
	// Have lists commits that the host has, with all that they lead to.
	Have []string `json:"have"`
	// Store puts the new objects and large files in the box's repository. Otherwise nothing lasts there.
	Store bool `json:"store,omitempty"`
}

type baseRequest struct {
	Path  string `json:"path"`
	Base  string `json:"base"`
	Start string `json:"start"`
}

// largeFile names the largest file that a snapshot or a landing would have to send.
type largeFile struct {
	Name text.Exact `json:"name"`
	Size int64      `json:"size"`
}

// snapshotAnswer also says where the repository's large files are.
type snapshotAnswer struct {
	Snapshot
	GitDir string `json:"gitDir"`
}

// The first two stream a pack to the host. opPresent reads a list of names from its stream.
const (
	opSnapshot link.Op[snapshotRequest, snapshotAnswer] = "snapshot-pack"
	opBase     link.Op[baseRequest, link.None]          = "base-pack"
	opPresent  link.Op[string, []text.Exact]            = "present-files"
	opLargest  link.Op[string, largeFile]               = "largest-uncommitted"
)

// lookFolders holds the objects of the looks that are under way.
func (w Workspace) lookFolders() string { return filepath.Join(w.StateDir, "looks") }

func (w Workspace) serveLooks(ops link.Ops) {
	ondisk.Discard(w.lookFolders())
	opSnapshot.HandleStream(ops, w.sendSnapshot)
	opBase.HandleStream(ops, w.sendBase)
	opPresent.HandleStream(ops, w.presentFiles)
	opLargest.Handle(ops, w.largestUncommitted)
	opCommit.HandleStream(ops, w.commit)
	opHostHead.HandleStream(ops, w.receiveHostHead)
}

// sendSnapshot commits a repository's files as they are now, without touching its index or refs.
func (w Workspace) sendSnapshot(ctx context.Context, request snapshotRequest, stream io.ReadWriter) (answer snapshotAnswer, err error) {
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
		if err := os.MkdirAll(w.lookFolders(), 0o700); err != nil {
			return answer, err
		}
		dir, err := os.MkdirTemp(w.lookFolders(), "")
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

func takeSnapshot(ctx context.Context, repo git.Repo) (s Snapshot, err error) {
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
		if OwnerOnly(repo.Dir, c.Path()) {
			s.Private = append(s.Private, name)
		}
	}
	for _, name := range innerFolders(files.index, files.status) {
		if ondisk.Exists(filepath.Join(repo.Dir, name, ".git")) {
			s.Nested = append(s.Nested, text.Exact(name))
		}
	}
	s.Merging = strings.Fields(gitFile(repo, "MERGE_HEAD"))
	s.Rebasing = ondisk.Exists(filepath.Join(repo.GitDir, "rebase-merge")) || ondisk.Exists(filepath.Join(repo.GitDir, "rebase-apply"))
	s.CommitsLeft = hasCommitsLeft(repo)
	s.Stashed, err = stashedFiles(ctx, repo)
	return s, err
}

// gitFile reads a file that exists only during an operation of git's.
func gitFile(repo git.Repo, name string) string {
	content, _ := os.ReadFile(filepath.Join(repo.GitDir, name))
	return string(content)
}

var (
	conflictMarker = regexp.MustCompile(`(?m)^(<{7}|>{7}) `)
	rebaseStep     = regexp.MustCompile(`(?m)^[^#\s]`)
)

func hasConflictMarkers(file string) bool {
	content, _ := os.ReadFile(file) // Removing the file is one way to resolve its conflict.
	return conflictMarker.Match(content)
}

func hasCommitsLeft(repo git.Repo) bool {
	return rebaseStep.MatchString(gitFile(repo, "rebase-merge/git-rebase-todo")) || gitFile(repo, "rebase-apply/next") != gitFile(repo, "rebase-apply/last")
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
	var names []text.Exact
	for _, delta := range deltas {
		names = append(names, text.Exact(delta.Name))
	}
	slices.Sort(names)
	return slices.Compact(names), err
}

// sendPack writes a pack of what want leads to and have does not. It ignores those of have that the repository lacks.
func sendPack(ctx context.Context, repo git.Repo, want, have []string, out io.Writer) error {
	present, err := git.LookupObjects(ctx, repo.WithEnv("GIT_NO_LAZY_FETCH=1"), have...)
	if err != nil {
		return err
	}
	for _, commit := range present {
		if commit.ID != "" {
			want = append(want, "^"+commit.ID)
		}
	}
	// With --sparse, git reads only the folders that have changed.
	cmd := repo.WithEnv("GIT_NO_REPLACE_OBJECTS=1").
		Command(ctx, "pack-objects", "-q", "--revs", "--sparse", "--no-use-bitmap-index", "--window=0", "--compression=1", "--delta-base-offset", "--stdout")
	cmd.Stdin = git.Join(want, '\n')
	cmd.Stdout = out
	return cmd.Run()
}

func (w Workspace) sendBase(ctx context.Context, request baseRequest, stream io.ReadWriter) (none link.None, err error) {
	repo, err := w.repo(ctx, request.Path)
	if err != nil {
		return none, err
	}
	return none, sendPack(ctx, repo, []string{request.Base}, strings.Fields(request.Start), stream)
}

func (w Workspace) presentFiles(_ context.Context, path string, stream io.ReadWriter) ([]text.Exact, error) {
	var names []text.Exact
	if err := readRequest(stream, &names); err != nil {
		return nil, err
	}
	top := filepath.Join(w.Dir, path)
	return slices.DeleteFunc(names, func(name text.Exact) bool {
		info, err := os.Lstat(filepath.Join(top, string(name)))
		return err != nil || info.IsDir() || ondisk.FileAbove(top, string(name)) != ""
	}), nil
}

func (w Workspace) largestUncommitted(ctx context.Context, path string) (largest largeFile, err error) {
	repo, err := w.repo(ctx, path)
	if err != nil {
		return largest, err
	}
	status, err := boxStatus(ctx, repo)
	if err != nil {
		return largest, fmt.Errorf("read the status of %s: %w", repo.Dir, err)
	}
	for _, change := range status {
		if info, err := os.Lstat(filepath.Join(repo.Dir, change.Path())); err == nil && info.Mode().IsRegular() {
			largest = largest.orLarger(change.Path(), info.Size())
		}
	}
	return largest, nil
}
