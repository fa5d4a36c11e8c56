package journal

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"

	"agentbox/internal/git"
	"agentbox/internal/ondisk"
)

// common runs git in the repository that the worktree belongs to.
func (k *Checkout) common() git.Repo {
	return k.withLock(git.Repo{Dir: k.CommonDir}.WithEnv("GIT_DIR=" + k.CommonDir))
}

// makeWorktree creates an empty worktree, which the write then fills.
func makeWorktree(ctx context.Context, k *Checkout) (err error) {
	if k.NewWorktree == nil {
		return nil
	}
	// Git may still list an earlier worktree whose folder the user has deleted.
	args := []string{"worktree", "add", "--quiet", "--force", "--no-checkout", "--detach", "--", k.WorkTree, k.Head.Commit}
	if k.Head.Ref != "" {
		args = []string{"worktree", "add", "--quiet", "--force", "--no-checkout", "--", k.WorkTree, k.Head.String()}
	}
	if err := k.common().Run(ctx, args...); err != nil {
		return err
	}
	k.GitDir, err = git.Repo{Dir: k.WorkTree}.Output(ctx, "rev-parse", "--absolute-git-dir")
	if err != nil {
		return err
	}
	return shareGitCryptKeys(k)
}

// removeWorktree removes a worktree that the write created, once its files are gone. It keeps one that holds any other
// file.
func removeWorktree(ctx context.Context, k *Checkout) error {
	if k.NewWorktree != nil && k.GitDir != "" && !ondisk.Exists(k.WorkTree) {
		_ = k.common().Run(ctx, "worktree", "remove", "--", k.WorkTree) // The user may have pruned or moved it.
		return nil
	}
	pointer := filepath.Join(k.WorkTree, ".git")
	if k.NewWorktree == nil || !ondisk.Exists(pointer) {
		return nil
	}
	holdsFiles := false
	err := filepath.WalkDir(k.WorkTree, func(name string, entry fs.DirEntry, err error) error {
		holdsFiles = holdsFiles || err == nil && !entry.IsDir() && name != pointer
		return err
	})
	if err != nil || holdsFiles {
		return err
	}
	// A double --force also removes a worktree whose creation was interrupted.
	if err := k.common().Run(ctx, "worktree", "remove", "--force", "--force", "--", k.WorkTree); err != nil || !k.NewWorktree.Existed {
		return err
	}
	return os.Mkdir(k.WorkTree, 0o777)
}

// shareGitCryptKeys unlocks a new worktree. git-crypt looks for its keys in the worktree's own git directory.
func shareGitCryptKeys(k *Checkout) error {
	keys := filepath.Join(k.CommonDir, "git-crypt")
	if !ondisk.Exists(keys) {
		return nil
	}
	return os.Symlink(keys, filepath.Join(k.GitDir, "git-crypt"))
}
