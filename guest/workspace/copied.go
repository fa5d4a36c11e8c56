package workspace

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"

	"agentbox/internal/git"
	"agentbox/internal/guestapi"
	"agentbox/internal/link"
	"agentbox/internal/ondisk"
	"agentbox/internal/text"
	"agentbox/schema"
)

// The digest of an untracked copy is a comment in info/exclude, so that no saved repository has the rule without it.
const (
	copyComment = "# agentbox ignores " + schema.FileName + " while its SHA-256 is "
	copyRule    = "/" + schema.FileName + "\n"
)

var copyRecord = text.LazyRegexp(`(?m)^` + copyComment + `(\w+)\n(?:` + copyRule + `)?`)

// CopiedFile hides agentbox.yaml from git while the host has the same file. The user is about to commit it, and git
// refuses to pull over an untracked or modified file. An edit makes it visible again.
//
// An untracked file is ignored while it has its recorded digest. A tracked file gets an index entry that takes it for
// unchanged, which git itself drops at the next write to the file.
type CopiedFile struct {
	workspace Workspace

	mu sync.Mutex
	// notifier is nil until the file is ignored. It then lasts as long as the process.
	notifier *fsnotify.Watcher
}

// ServeCopiedFile adds the operations on the copied agentbox.yaml to ops.
func ServeCopiedFile(w Workspace, ops link.Ops) *CopiedFile {
	c := &CopiedFile{workspace: w}
	guestapi.MarkCopied.Handle(ops, c.mark)
	guestapi.RefreshCopied.Handle(ops, func(ctx context.Context, none link.None) (link.None, error) {
		c.Refresh(ctx)
		return none, nil
	})
	return c
}

func (c *CopiedFile) mark(ctx context.Context, copied guestapi.CopiedFile) (none link.None, _ error) {
	repo, err := c.workspace.repo(ctx, ".")
	if err != nil || !hasDigest(repo, copied.SHA256) {
		return none, err
	}
	if err := undoCommits(ctx, repo, copied.Start); err != nil {
		return none, err
	}
	if err := unstage(ctx, repo); err != nil {
		return none, err
	}
	index, err := git.ReadIndex(ctx, repo)
	if err != nil {
		return none, err
	}
	if i := slices.IndexFunc(index, isProjectFile); i >= 0 {
		return none, markUnchanged(ctx, repo, index[i].ID())
	}
	return none, c.updateRule(repo, copied.SHA256)
}

func isProjectFile(e git.Entry) bool { return e.Path() == schema.FileName }

func unstage(ctx context.Context, repo git.Repo) error {
	return repo.Run(ctx, "reset", "--quiet", "--", schema.FileName)
}

// undoCommits moves the branch back to start, if each commit since is unpushed and changes agentbox.yaml and nothing else.
func undoCommits(ctx context.Context, repo git.Repo, start string) error {
	if start == "" {
		return nil
	}
	all, err := repo.Output(ctx, "rev-list", start+"...HEAD")
	if err != nil || all == "" {
		return err
	}
	unpushed, err := repo.Output(ctx, "rev-list", "--no-merges", start+"..HEAD", "--not", "--remotes", "--", schema.FileName)
	if err != nil || unpushed != all {
		return err
	}
	withOthers, err := repo.Output(ctx, "rev-list", start+"..HEAD", "--", ":(exclude)"+schema.FileName)
	if err != nil || withOthers != "" {
		return err
	}
	return repo.Run(ctx, "reset", "--quiet", "--soft", start)
}

// markUnchanged gives the index entry the file's present size and times, and keeps the entry's blob. No git command
// does that, so it adds the file through a filter that outputs that blob.
func markUnchanged(ctx context.Context, repo git.Repo, blob string) error {
	// Git compares the content of a file that is as new as the index.
	const olderThanIndex = 2 * time.Second
	if err := os.Chtimes(filepath.Join(repo.Dir, schema.FileName), time.Time{}, time.Now().Add(-olderThanIndex)); err != nil {
		return err
	}
	const attributes = "agentbox/copied-attributes"
	if err := writeGitFile(repo.GitDir, attributes, []byte("/"+schema.FileName+" filter=agentbox-copied\n")); err != nil {
		return err
	}
	filtered := repo.WithConfig("core.attributesFile", filepath.Join(repo.GitDir, attributes))
	filtered = filtered.WithConfig("filter.agentbox-copied.clean", "git cat-file blob "+blob)
	if err := filtered.Run(ctx, "update-index", "--", schema.FileName); err != nil {
		return err
	}
	// If the project has a filter of its own for the file, that has staged it. It then stays an ordinary change.
	if same, err := repo.Test(ctx, "diff-index", "--cached", "--quiet", "HEAD", "--", schema.FileName); same || err != nil {
		return err
	}
	return unstage(ctx, repo)
}

// Refresh ignores the copied file if it is unchanged, and watches it. Call it when the workspace has been filled, and at boot.
func (c *CopiedFile) Refresh(ctx context.Context) {
	repo, err := c.workspace.repo(ctx, ".")
	if err != nil {
		return // The workspace has no repository, and so ignores nothing.
	}
	c.refresh(repo)
}

func (c *CopiedFile) refresh(repo git.Repo) {
	if err := c.updateRule(repo, ""); err != nil {
		slog.Warn("check whether the copied "+schema.FileName+" has changed", "error", err)
	}
}

// updateRule ignores the file if it has the digest, or with no digest the recorded one, and otherwise removes the rule.
func (c *CopiedFile) updateRule(repo git.Repo, digest string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	path := filepath.Join(repo.GitDir, "info/exclude")
	before, err := ondisk.ReadOptional(path)
	if err != nil {
		return err
	}
	if record := copyRecord().FindSubmatch(before); record != nil && digest == "" {
		digest = string(record[1])
	} else if digest == "" {
		return nil
	}
	// Watch first, so that no edit is missed. A file that cannot be watched is not ignored.
	watchErr := c.watch(repo)
	after := copyComment + digest + "\n"
	if watchErr == nil && hasDigest(repo, digest) {
		after += copyRule
	}
	after += string(copyRecord().ReplaceAll(before, nil))
	if after == string(before) {
		return watchErr
	}
	// Do not wait for the disk: until the rename, git may take an edited file for ignored.
	if err := writeGitFile(repo.GitDir, "info/exclude.new", []byte(after)); err != nil {
		return err
	}
	return errors.Join(watchErr, os.Rename(path+".new", path))
}

// watch follows the file's folder, since editors replace a file. The caller holds the lock.
func (c *CopiedFile) watch(repo git.Repo) (err error) {
	if c.notifier == nil {
		if c.notifier, err = fsnotify.NewWatcher(); err != nil {
			return fmt.Errorf("watch %s: %w", repo.Dir, err)
		}
		go c.follow(repo)
	}
	return c.notifier.Add(repo.Dir)
}

func (c *CopiedFile) follow(repo git.Repo) {
	for {
		select {
		case event, open := <-c.notifier.Events:
			if !open {
				return
			} else if filepath.Base(event.Name) == schema.FileName {
				c.refresh(repo)
			}
		case <-c.notifier.Errors:
			c.refresh(repo) // Some events were dropped.
		}
	}
}

// hasDigest reports whether agentbox.yaml is a regular file with this SHA-256.
func hasDigest(repo git.Repo, want string) bool {
	path := filepath.Join(repo.Dir, schema.FileName)
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	digest, err := ondisk.SHA256(path)
	return err == nil && digest == want
}

// HasCopiedFile reports whether a git directory has the record of a copied agentbox.yaml.
func HasCopiedFile(gitDir string) bool {
	return copyRecord().MatchString(readGitFile(gitDir, "info/exclude"))
}
