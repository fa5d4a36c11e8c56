package journal

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"agentbox/internal/git"
	"agentbox/internal/ondisk"
	"agentbox/internal/text"
)

// lockAndCheck locks the index, and checks that the files, the index and HEAD have not changed since the plan was made.
func lockAndCheck(ctx context.Context, k *Checkout) error {
	if k.ChangesGit() {
		if err := lockIndex(k); err != nil {
			return err
		}
	}
	if len(k.Refs) > 0 {
		if err := k.checkIdle(); err != nil {
			return err
		}
	}
	if k.Head != (git.Head{}) {
		if now, err := git.ReadHead(ctx, k.Git()); err != nil {
			return err
		} else if now != k.Head {
			return Changed("HEAD of " + k.WorkTree)
		}
	}
	if info, _ := os.Stat(k.indexFile()); len(k.Entries) > 0 && !sameIndex(info, k.indexInfo) {
		if same, err := entriesAt(ctx, k, func(e EntryChange) git.Version { return e.Before }); err != nil {
			return err
		} else if len(same) < len(k.Entries) {
			return Changed("the index of " + k.WorkTree)
		}
	}
	return checkFiles(k)
}

// sameIndex relies on git writing each index as a new file.
func sameIndex(a, b fs.FileInfo) bool {
	return a != nil && b != nil && os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}

// checkIdle refuses a checkout in which git is halfway through something.
func (k *Checkout) checkIdle() error {
	for _, name := range []string{"MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply"} {
		if ondisk.Exists(filepath.Join(k.GitDir, name)) {
			return fmt.Errorf("a merge, rebase or cherry-pick is in progress in %s: finish or abort it first", k.WorkTree)
		}
	}
	return nil
}

// checkFiles checks that no old file has changed since its backup.
func checkFiles(k *Checkout) error {
	for _, file := range k.Files {
		if file.Before.Exists() && !file.isAt(filepath.Join(k.WorkTree, string(file.Name))) {
			return Changed(text.Line(string(file.Name)))
		}
	}
	return nil
}

// isAt reports whether the file at path is the old file, unchanged since its backup.
func (f FileChange) isAt(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Size() == f.info.Size() && info.Mode() == f.info.Mode() && info.ModTime().Equal(f.info.ModTime())
}
