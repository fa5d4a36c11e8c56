package journal

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/privatefile"
	"agentbox/internal/text"
	"agentbox/teleport/landing"
	"agentbox/teleport/work/filestate"
)

// stageFiles creates each new file in the staging folder.
func stageFiles(ctx context.Context, k *Checkout) error {
	if len(k.Files) == 0 {
		return nil
	}
	staging := filepath.Join(k.WorkTree, k.stagingDir())
	if err := os.Mkdir(staging, 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(staging, ".gitignore"), []byte("*\n"), 0o600); err != nil {
		return err
	}
	if err := os.Mkdir(filepath.Join(staging, "old"), 0o700); err != nil {
		return err
	}
	if err := checkOutBlobs(ctx, k); err != nil {
		return err
	}
	private, err := landing.PrivateBlobs(k.CommonDir)
	if err != nil {
		return err
	}
	for i, file := range k.Files {
		if file.removes() {
			continue
		}
		file.source.Private = file.source.Private || private[file.source.Version.ID]
		if k.Files[i].After, err = stageFile(k, file); err != nil {
			return fmt.Errorf("write %s: %w", text.Line(string(file.Name)), err)
		}
	}
	return nil
}

// checkOutBlobs lets git write the files. Git applies the user's conversions, and refuses to write through a link or
// into a git directory.
func checkOutBlobs(ctx context.Context, k *Checkout) error {
	var names, entries []string
	for _, file := range k.Files {
		if file.source.Version.Exists() {
			names = append(names, string(file.Name))
			entries = append(entries, k.Format.IndexInfo(string(file.Name), file.source.Version))
		}
	}
	if len(names) == 0 {
		return nil
	}
	repo, err := gitForNewFiles(ctx, k)
	if err != nil {
		return err
	}
	repo = repo.WithIndex(filepath.Join(k.WorkTree, k.stagingDir(), "index")).
		WithConfig("core.protectHFS", "true").WithConfig("core.protectNTFS", "true").WithConfig("core.sparseCheckout", "false")
	if err := repo.Feed(ctx, entries, "update-index", "-z", "--index-info"); err != nil {
		return err
	}
	prefix := filepath.Join(k.WorkTree, k.stagedNew("")) + "/"
	err = repo.Feed(ctx, names, "checkout-index", "--prefix="+prefix, "-z", "--stdin")
	if failure, ok := errors.AsType[*git.Error](err); ok {
		failure.Stderr = strings.ReplaceAll(failure.Stderr, prefix, "")
		if strings.Contains(failure.Stderr, "already exists") {
			return fmt.Errorf("the box has files whose names this disk cannot tell apart: %w", err)
		} else if strings.Contains(failure.Stderr, "unable to write") {
			return fmt.Errorf("%w\nThe disk may be full", err)
		}
	}
	return err
}

func stageFile(k *Checkout, file FileChange) (filestate.State, error) {
	staged := filepath.Join(k.WorkTree, k.stagedNew(file.Name))
	var err error
	switch from := file.source; {
	case from.copy != "":
		err = copyFile(from.copy, staged)
	case from.Content != nil:
		err = createFile(staged, bytes.NewReader(from.Content))
	}
	if err != nil {
		return filestate.State{}, err
	}
	state, err := filestate.Read(k.Format, k.WorkTree, k.stagedNew(file.Name))
	if err != nil {
		return state, err
	} else if !state.Exists() {
		return state, errors.New("git does not accept that name")
	}
	mode := file.source.mode
	if file.source.Version.Exists() && file.Before.Regular() {
		mode = keepPermissions(file.Before.Mode, state.Mode)
	} else if file.source.Private {
		mode = state.Mode & 0o700
	}
	if !state.Regular() || mode == 0 || mode == state.Mode {
		return state, nil
	}
	if err := os.Chmod(staged, mode); err != nil {
		return state, err
	}
	// Some disks have no permissions.
	info, err := os.Lstat(staged)
	if err == nil {
		state.Mode = info.Mode().Perm()
	}
	return state, err
}

// keepPermissions returns the old file's permissions, with the executable bits of the new file.
func keepPermissions(old, fresh fs.FileMode) fs.FileMode {
	switch {
	case old&0o100 == fresh&0o100:
		return old
	case fresh&0o100 != 0:
		return old | old&0o444>>2
	}
	return old &^ 0o111
}

// createFile makes a file that only the user can read, and its folders.
func createFile(name string, content io.Reader) error {
	file, err := openNew(name)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

func openNew(name string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return nil, err
	}
	return os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
}

// copyFile copies a link as a link.
func copyFile(from, to string) error {
	if target, err := os.Readlink(from); err == nil {
		if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
			return err
		}
		return os.Symlink(target, to)
	}
	content, err := os.Open(from)
	if err != nil {
		return err
	}
	defer content.Close()
	return createFile(to, content)
}

// addObjects copies into the repository the objects that the new commit and index entries need.
func addObjects(ctx context.Context, k *Checkout) error {
	if len(k.NewObjects) == 0 {
		return nil
	}
	// A merge can create new blobs of owner-only files, which must be private too.
	var private []string
	for _, entry := range k.Entries {
		if entry.After.Regular() && privatefile.OwnerOnly(k.WorkTree, string(entry.Name)) {
			private = append(private, entry.After.ID)
		}
	}
	if err := landing.AddPrivateBlobs(ctx, k.withLock(k.Objects), k.Git(), k.CommonDir, private); err != nil {
		return err
	}
	return git.CopyObjects(ctx, k.withLock(k.Objects), k.Git(), k.NewObjects, k.Known)
}
