package teleport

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
)

// arrival is one repository while it is being restored.
type arrival struct {
	manifest
	repo  git.Repo
	lists lists
	// kept are the files that a checkpoint has provided. It is nil in a box that had none.
	kept map[string]stamp
}

// restore rebuilds a capture in the workspace, and accounts for each repository in it.
func (w Workspace) restore(ctx context.Context, stream io.Reader) ([]restored, error) {
	inherited, err := w.takeEstate()
	if err != nil {
		return nil, err
	}
	arrivals, err := w.receive(ctx, tar.NewReader(bufio.NewReaderSize(stream, streamBuffer)), inherited)
	if err != nil {
		return nil, err
	}
	if err := inherited.divide(arrivals); err != nil {
		return nil, fmt.Errorf("clear away the checkpoint's files: %w", err)
	}
	results := make([]restored, len(arrivals))
	residents := make([]resident, len(arrivals))
	// A repository's status depends on those inside it, so they go first.
	for i, a := range slices.Backward(arrivals) {
		if results[i], err = a.settle(ctx); err != nil {
			return nil, fmt.Errorf("restore %s: %w", a.repo.Dir, err)
		}
		residents[i] = resident{Path: a.Path, GitDir: a.repo.GitDir}
	}
	return results, errors.Join(w.notePrivate(arrivals), w.house(residents))
}

// receive writes all that is in the stream to disk.
func (w Workspace) receive(ctx context.Context, archive *tar.Reader, inherited *estate) (arrivals []*arrival, err error) {
	var a *arrival
	for {
		header, err := archive.Next()
		if err != nil {
			return nil, fmt.Errorf("the capture did not arrive whole: %w", err)
		}
		kind, name, _ := strings.Cut(header.Name, "/")
		switch {
		case kind == entryEnd:
			return arrivals, nil
		case kind == entryManifest:
			a, err = w.begin(ctx, archive, inherited)
			arrivals = append(arrivals, a)
		case a == nil:
			err = errors.New("it comes before any manifest")
		case kind+"/" == prefixList:
			var records []byte
			records, err = io.ReadAll(archive)
			a.lists[name] = git.Split(string(records), 0)
		case kind+"/" == prefixGit:
			// A checkpoint may hold the very same pack.
			err = errors.Join(os.RemoveAll(a.gitFile(name)), extract(header, archive, a.gitFile(name)))
		case kind+"/" == prefixWork:
			if err = inherited.makeRoom(path.Join(a.Path, name), header.Typeflag == tar.TypeDir); err == nil {
				err = extract(header, archive, filepath.Join(a.repo.Dir, name))
			}
		}
		if err != nil {
			return nil, fmt.Errorf("receive %s: %w", header.Name, err)
		}
	}
}

// begin makes the empty repository that a manifest describes.
func (w Workspace) begin(ctx context.Context, manifest io.Reader, inherited *estate) (*arrival, error) {
	a := &arrival{lists: lists{}}
	if err := json.NewDecoder(manifest).Decode(&a.manifest); err != nil {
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
	if err := inherited.clearGitDir(a.Path, a.repo.GitDir); err != nil {
		return nil, err
	}
	if err := (git.Repo{}).WithEnv("GIT_DEFAULT_REF_FORMAT=files").Run(ctx, args...); err != nil {
		return nil, err
	}
	return a, os.MkdirAll(a.gitFile("hooks"), 0o755)
}

const sha256Format git.Format = 64

// objectFormat is the option of `git init`.
func objectFormat(sha256 bool) string {
	if sha256 {
		return "--object-format=sha256"
	}
	return "--object-format=sha1"
}

func (a *arrival) gitFile(name string) string { return filepath.Join(a.repo.GitDir, name) }

func (a *arrival) writeGitFile(name string, content []byte, mode fs.FileMode) error {
	if err := os.MkdirAll(a.gitFile(path.Dir(name)), 0o755); err != nil {
		return err
	}
	return os.WriteFile(a.gitFile(name), content, mode)
}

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
	// The host may have read the file through its group. Here it is ours.
	return errors.Join(err, file.Chmod(fs.FileMode(header.Mode)|0o400), file.Close(), os.Chtimes(target, header.ModTime, header.ModTime))
}

// settle turns what has arrived into a checkout, and compares its status with the captured one.
func (a *arrival) settle(ctx context.Context) (restored, error) {
	for _, step := range []func(context.Context) error{a.configure, a.writeRefsAndIndex, a.notePacks, a.checkOut, a.setFlags} {
		if err := step(ctx); err != nil {
			return restored{}, err
		}
	}
	status, result, err := a.verify(ctx)
	if err == nil {
		err = a.hideCarried(ctx)
	}
	if err != nil {
		return result, err
	}
	if err := noteBulkyFiles(a.repo, status); err != nil {
		return result, err
	}
	hidden := slices.Concat(a.lists[listSkipWorktree], a.lists[listAssumeUnchanged])
	index := make([]git.Entry, len(a.lists[listIndex]))
	for i, info := range a.lists[listIndex] {
		index[i].Info = info
	}
	base := work{head: a.Start, status: status, index: index}
	if err := base.commitAll(ctx, a.repo.WithConfig("core.fsync", "none"), hidden); err != nil {
		return result, err
	}
	result.Base = base.commit
	return result, a.writeGitFile(baseRef, []byte(result.Base+"\n"), 0o644)
}

func (a *arrival) verify(ctx context.Context) ([]git.Change, restored, error) {
	// Given its locks, git notes the files that travelled in the index, and need not read them again.
	status, err := git.Status(ctx, a.repo.WithEnv("GIT_OPTIONAL_LOCKS=1"))
	result := compare(a.lists[listStatus], status)
	if err != nil || a.kept == nil {
		return status, result, err
	}
	corrected, err := a.correct(ctx, result.Unexpected)
	a.kept = nil
	if corrected && err == nil {
		return a.verify(ctx)
	}
	return status, result, err
}

func compare(expected []string, status []git.Change) (result restored) {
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
