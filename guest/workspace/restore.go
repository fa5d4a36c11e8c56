package workspace

import (
	"archive/tar"
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/link"
)

// repoRestore is one repository while it is being restored.
type repoRestore struct {
	repoapi.Manifest
	repo  git.Repo
	lists repoapi.Lists
	// kept holds the files that are reused from a checkpoint. It is nil in a box without one.
	kept map[string]statData
}

// restore rebuilds a capture in the workspace, and returns a result for each repository.
func (w Workspace) restore(ctx context.Context, _ link.None, stream io.ReadWriter) ([]repoapi.RestoreResult, error) {
	base, err := loadBaseFiles(w)
	if err != nil {
		return nil, err
	}
	repos, err := w.receive(ctx, tar.NewReader(bufio.NewReaderSize(stream, repoapi.StreamBuffer)), base)
	if err != nil {
		return nil, err
	}
	if err := base.prune(repos); err != nil {
		return nil, fmt.Errorf("remove the checkpoint's unused files: %w", err)
	}
	results := make([]repoapi.RestoreResult, len(repos))
	records := make([]repoRecord, len(repos))
	// A repository's status depends on those inside it, so they go first.
	for i, a := range slices.Backward(repos) {
		if results[i], err = a.finish(ctx); err != nil {
			return nil, fmt.Errorf("restore %s: %w", a.repo.Dir, err)
		}
		records[i] = repoRecord{Path: a.Path, GitDir: a.repo.GitDir}
	}
	if err := recordPrivateFiles(w.StateDir, repos); err != nil {
		return nil, err
	}
	return results, w.writeRecords(records)
}

// receive writes the stream's files to disk, and returns its repositories.
func (w Workspace) receive(ctx context.Context, archive *tar.Reader, base *baseFiles) (repos []*repoRestore, err error) {
	var a *repoRestore
	for {
		header, err := archive.Next()
		if err != nil {
			return nil, fmt.Errorf("the capture is incomplete: %w", err)
		}
		kind, name, _ := strings.Cut(header.Name, "/")
		switch {
		case kind == repoapi.EntryEnd:
			return repos, nil
		case kind == repoapi.EntryManifest:
			a, err = w.begin(ctx, archive, base)
			repos = append(repos, a)
		case a == nil:
			err = errors.New("it comes before any manifest")
		case kind+"/" == repoapi.PrefixList:
			var records []byte
			records, err = io.ReadAll(archive)
			a.lists[name] = git.Split(string(records), 0)
		case kind+"/" == repoapi.PrefixGit:
			// The checkpoint may already have a pack of this name.
			if err = os.RemoveAll(a.gitFile(name)); err == nil {
				err = extract(header, archive, a.gitFile(name))
			}
		case kind+"/" == repoapi.PrefixWork:
			if err = base.makeRoom(path.Join(a.Path, name), header.Typeflag == tar.TypeDir); err == nil {
				err = extract(header, archive, filepath.Join(a.repo.Dir, name))
			}
		}
		if err != nil {
			return nil, fmt.Errorf("receive %s: %w", header.Name, err)
		}
	}
}

// begin makes the empty repository that a manifest describes.
func (w Workspace) begin(ctx context.Context, manifest io.Reader, base *baseFiles) (*repoRestore, error) {
	a := &repoRestore{lists: repoapi.Lists{}}
	if err := json.NewDecoder(manifest).Decode(&a.Manifest); err != nil {
		return nil, err
	}
	dir := filepath.Join(w.Dir, a.Path)
	a.repo = git.Repo{Dir: dir, GitDir: filepath.Join(dir, ".git")}
	args := []string{"init", "-q", "--template=", "--initial-branch=" + a.Branch, objectFormat(a.SHA256)}
	if a.Plain {
		a.repo.GitDir = w.folderGitDir()
		args = append(args, "--bare", a.repo.GitDir)
	} else {
		args = append(args, dir)
	}
	if err := base.clearGitDir(a.Path, a.repo.GitDir); err != nil {
		return nil, err
	}
	if err := (git.Repo{}).WithEnv("GIT_DEFAULT_REF_FORMAT=files").Run(ctx, args...); err != nil {
		return nil, err
	}
	return a, os.MkdirAll(a.gitFile("hooks"), 0o755)
}

// objectFormat is the option of `git init`.
func objectFormat(sha256 bool) string {
	if sha256 {
		return "--object-format=sha256"
	}
	return "--object-format=sha1"
}

func (a *repoRestore) gitFile(name string) string { return filepath.Join(a.repo.GitDir, name) }

func extract(header *tar.Header, content io.Reader, target string) error {
	if header.Typeflag == tar.TypeDir {
		return os.MkdirAll(target, 0o755)
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return err
	}
	if header.Typeflag == tar.TypeSymlink {
		return os.Symlink(header.Linkname, target)
	}
	file, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	// The host may have read the file through its group. The box's user owns the copy, so make it readable by its
	// owner.
	return errors.Join(err, file.Chmod(fs.FileMode(header.Mode)|0o400), file.Close(), os.Chtimes(target, header.ModTime, header.ModTime))
}

// finish turns the received files into a checkout, compares its status with the captured one, and commits the base.
func (a *repoRestore) finish(ctx context.Context) (repoapi.RestoreResult, error) {
	for _, step := range []func(context.Context) error{a.configure, a.writeRefsAndIndex, a.recordPacks, a.checkOut, a.setFlags} {
		if err := step(ctx); err != nil {
			return repoapi.RestoreResult{}, err
		}
	}
	status, result, err := a.verify(ctx)
	if err == nil {
		err = a.hideCarried(ctx)
	}
	if err != nil {
		return result, err
	}
	if err := recordBulkyFiles(a.repo, status); err != nil {
		return result, err
	}
	hidden := slices.Concat(a.lists[repoapi.ListSkipWorktree], a.lists[repoapi.ListAssumeUnchanged])
	index := make([]git.Entry, len(a.lists[repoapi.ListIndex]))
	for i, info := range a.lists[repoapi.ListIndex] {
		index[i].Info = info
	}
	base := treeSnapshot{head: a.Start, status: status, index: index}
	if err := base.commitAll(ctx, a.repo.WithConfig("core.fsync", "none"), hidden); err != nil {
		return result, err
	}
	result.Base = base.commit
	return result, writeGitFile(a.repo.GitDir, baseRef, []byte(result.Base+"\n"))
}

func (a *repoRestore) verify(ctx context.Context) ([]git.Change, repoapi.RestoreResult, error) {
	// With optional locks, git saves the stat data of the received files in the index, and need not read them again.
	status, err := git.Status(ctx, a.repo.WithEnv("GIT_OPTIONAL_LOCKS=1"))
	result := compareStatus(a.lists[repoapi.ListStatus], status)
	if err != nil || a.kept == nil {
		return status, result, err
	}
	removed, err := a.removeStale(ctx, result.Unexpected)
	a.kept = nil
	if removed && err == nil {
		return a.verify(ctx)
	}
	return status, result, err
}

func compareStatus(expected []string, status []git.Change) (result repoapi.RestoreResult) {
	missing := make(map[string]bool, len(expected))
	for _, record := range expected {
		missing[record] = true
	}
	for _, c := range status {
		if !missing[string(c)] {
			result.Unexpected = append(result.Unexpected, []byte(c))
		}
		delete(missing, string(c))
	}
	for record := range missing {
		result.Missing = append(result.Missing, []byte(record))
	}
	return result
}
