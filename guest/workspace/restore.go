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
	"agentbox/internal/text"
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
	for i, r := range slices.Backward(repos) {
		if results[i], err = r.finish(ctx); err != nil {
			return nil, fmt.Errorf("restore %s: %w", r.repo.Dir, err)
		}
		records[i] = repoRecord{Path: r.Path, GitDir: r.repo.GitDir}
	}
	if err := recordPrivateFiles(w.StateDir, repos); err != nil {
		return nil, err
	}
	return results, w.writeRecords(records)
}

// receive writes the stream's files to disk, and returns its repositories.
func (w Workspace) receive(ctx context.Context, archive *tar.Reader, base *baseFiles) (repos []*repoRestore, err error) {
	var r *repoRestore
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
			r, err = w.begin(ctx, archive, base)
			repos = append(repos, r)
		case r == nil:
			err = errors.New("it comes before any manifest")
		case kind+"/" == repoapi.PrefixList:
			var records []byte
			records, err = io.ReadAll(archive)
			r.lists[name] = git.Split(string(records), 0)
		case kind+"/" == repoapi.PrefixGit:
			// The checkpoint may already have a pack of this name.
			if err = os.RemoveAll(r.gitFile(name)); err == nil {
				err = extract(header, archive, r.gitFile(name))
			}
		case kind+"/" == repoapi.PrefixWork:
			if err = base.makeRoom(path.Join(r.Path, name), header.Typeflag == tar.TypeDir); err == nil {
				err = extract(header, archive, filepath.Join(r.repo.Dir, name))
			}
		}
		if err != nil {
			return nil, fmt.Errorf("receive %s: %w", header.Name, err)
		}
	}
}

// begin makes the empty repository that a manifest describes.
func (w Workspace) begin(ctx context.Context, manifest io.Reader, base *baseFiles) (*repoRestore, error) {
	r := &repoRestore{Manifest: repoapi.Manifest{Refs: map[string]string{}}, lists: repoapi.Lists{}}
	if err := json.NewDecoder(manifest).Decode(&r.Manifest); err != nil {
		return nil, err
	}
	dir := filepath.Join(w.Dir, r.Path)
	r.repo = git.Repo{Dir: dir, GitDir: filepath.Join(dir, ".git")}
	args := []string{"init", "-q", "--template=", "--initial-branch=" + r.Branch, objectFormat(r.SHA256)}
	if r.Plain {
		r.repo.GitDir = w.folderGitDir()
		args = append(args, "--bare", r.repo.GitDir)
	} else {
		args = append(args, dir)
	}
	if err := base.clearGitDir(r.Path, r.repo.GitDir); err != nil {
		return nil, err
	}
	if err := (git.Repo{}).WithEnv("GIT_DEFAULT_REF_FORMAT=files").Run(ctx, args...); err != nil {
		return nil, err
	}
	return r, os.MkdirAll(r.gitFile("hooks"), 0o755)
}

// objectFormat is the option of `git init`.
func objectFormat(sha256 bool) string {
	if sha256 {
		return "--object-format=sha256"
	}
	return "--object-format=sha1"
}

func (r *repoRestore) gitFile(name string) string { return filepath.Join(r.repo.GitDir, name) }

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
func (r *repoRestore) finish(ctx context.Context) (repoapi.RestoreResult, error) {
	for _, step := range []func(context.Context) error{r.configure, r.writeRefsAndIndex, r.recordPacks, r.checkOut, r.setFlags} {
		if err := step(ctx); err != nil {
			return repoapi.RestoreResult{}, err
		}
	}
	status, result, err := r.verify(ctx)
	if err != nil {
		return result, err
	}
	index := make([]git.Entry, len(r.lists[repoapi.ListIndex]))
	for i, info := range r.lists[repoapi.ListIndex] {
		index[i].Info = info
	}
	if err := hideCarried(ctx, r.repo, r.lists[repoapi.ListCarried], index); err != nil {
		return result, err
	}
	if err := recordBulkyFiles(r.repo, status); err != nil {
		return result, err
	}
	hidden := slices.Concat(r.lists[repoapi.ListSkipWorktree], r.lists[repoapi.ListAssumeUnchanged])
	base := treeSnapshot{head: r.Start, status: status, index: index}
	if err := base.commitAll(ctx, r.repo.WithConfig("core.fsync", "none"), hidden); err != nil {
		return result, err
	}
	result.Base = base.commit
	return result, writeGitFile(r.repo.GitDir, baseRef, []byte(result.Base+"\n"))
}

func (r *repoRestore) verify(ctx context.Context) ([]git.Change, repoapi.RestoreResult, error) {
	// With optional locks, git saves the stat data of the received files in the index, and need not read them again.
	status, err := git.Status(ctx, r.repo.WithEnv("GIT_OPTIONAL_LOCKS=1"))
	result := compareStatus(r.lists[repoapi.ListStatus], status)
	if err != nil || r.kept == nil {
		return status, result, err
	}
	removed, err := r.removeStale(ctx, result.Unexpected)
	r.kept = nil
	if removed && err == nil {
		return r.verify(ctx)
	}
	return status, result, err
}

func compareStatus(expected []string, status []git.Change) (result repoapi.RestoreResult) {
	missing := text.SetOf(expected)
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
