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
)

// Copies makes git overlook the files that the host has a copy of, such as the wizard's agentbox.yaml. Git refuses to
// pull over an untracked or modified file, and the user is about to commit these. An edit makes a file visible again.
//
// An untracked file is ignored while it has its recorded digest. A tracked file gets an index entry that takes it for
// unchanged, which git itself drops at the next write to the file.
type Copies struct {
	workspace Workspace

	mu sync.Mutex
	// notifier is nil until a file is ignored. It then lasts as long as the process.
	notifier *fsnotify.Watcher
	// ignored are the files that are watched, by their absolute paths.
	ignored map[string]bool
}

// ServeCopies adds the operations on copied files to ops.
func ServeCopies(w Workspace, ops link.Ops) *Copies {
	c := &Copies{workspace: w}
	guestapi.MarkCopied.Handle(ops, c.mark)
	guestapi.RefreshCopied.Handle(ops, func(_ context.Context, none link.None) (link.None, error) {
		c.Refresh()
		return none, nil
	})
	return c
}

func (c *Copies) mark(ctx context.Context, request guestapi.CopiedFiles) (none link.None, _ error) {
	repo, err := c.workspace.repo(ctx, ".")
	if err != nil || len(request.Names) == 0 {
		return none, err
	}
	repo = repo.WithEnv("GIT_LITERAL_PATHSPECS=1")
	names := text.Convert[string](request.Names)
	if err := undoCommits(ctx, repo, request.Start, names); err != nil {
		return none, err
	}
	if err := repo.Run(ctx, append([]string{"reset", "--quiet", "--"}, names...)...); err != nil {
		return none, err
	}
	index, err := git.ReadIndex(ctx, repo)
	if err != nil {
		return none, err
	}
	var added []copiedFile
	for _, name := range names {
		digest := regularDigest(filepath.Join(repo.Dir, name))
		tracked := slices.IndexFunc(index, func(e git.Entry) bool { return e.Path() == name })
		switch {
		case digest == "":
		case tracked < 0:
			added = append(added, copiedFile{name: name, digest: digest})
		default:
			err = errors.Join(err, markUnchanged(ctx, repo, index[tracked]))
		}
	}
	return none, errors.Join(err, c.update(repo, added))
}

// undoCommits moves the branch back to start, if the commits since are unpushed and change only the named files.
func undoCommits(ctx context.Context, repo git.Repo, start string, names []string) error {
	if start == "" {
		return nil
	}
	commits, err := repo.Output(ctx, "rev-list", start+"...HEAD")
	if err != nil || commits == "" {
		return err
	}
	unpushed, err := repo.Output(ctx, "rev-list", "--no-merges", start+"..HEAD", "--not", "--remotes")
	if err != nil || unpushed != commits {
		return err
	}
	changed, err := repo.Pipe(ctx, nil, "diff-tree", "-r", "-z", "--name-only", start, "HEAD")
	isOther := func(name string) bool { return !slices.Contains(names, name) }
	if err != nil || slices.ContainsFunc(git.Split(changed, 0), isOther) {
		return err
	}
	return repo.Run(ctx, "reset", "--quiet", "--soft", start)
}

// markUnchanged gives a file's index entry the file's present size and times, and keeps the entry's blob. No git
// command does that, so it adds the file through a filter that outputs that blob.
func markUnchanged(ctx context.Context, repo git.Repo, entry git.Entry) error {
	// Git compares the content of a file that is as new as the index.
	const olderThanIndex = 2 * time.Second
	if err := os.Chtimes(filepath.Join(repo.Dir, entry.Path()), time.Time{}, time.Now().Add(-olderThanIndex)); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "agentbox-attributes")
	if err != nil {
		return err
	}
	defer ondisk.Discard(dir)
	attributes := filepath.Join(dir, "attributes")
	if err := os.WriteFile(attributes, []byte("/"+patternQuoting.Replace(entry.Path())+" filter=agentbox-copied\n"), 0o600); err != nil {
		return err
	}
	repo = repo.WithConfig("core.attributesFile", attributes).WithConfig("filter.agentbox-copied.clean", "git cat-file blob "+entry.ID())
	if err := repo.Run(ctx, "update-index", "--", entry.Path()); err != nil {
		return err
	}
	// If the project has a filter of its own for the file, that has staged it. It then stays an ordinary change.
	if same, err := repo.Test(ctx, "diff-index", "--cached", "--quiet", "HEAD", "--", entry.Path()); same || err != nil {
		return err
	}
	return repo.Run(ctx, "reset", "--quiet", "--", entry.Path())
}

// Refresh ignores each copied file that is unchanged, and no other, and watches them all. Call it when the workspace
// has been filled, and at boot.
func (c *Copies) Refresh() {
	repo, err := c.workspace.repo(context.Background(), ".")
	if err != nil {
		return // The workspace has no repository, and so ignores nothing.
	}
	if err := c.update(repo, nil); err != nil {
		slog.Warn("check the files that were copied to the host", "error", err)
	}
}

// update rewrites info/exclude with the files that it lists and those that are added.
func (c *Copies) update(repo git.Repo, added []copiedFile) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	path := filepath.Join(repo.GitDir, "info/exclude")
	before, err := ondisk.ReadOptional(path)
	if err != nil {
		return err
	}
	excludes := parseExcludes(string(before))
	excludes.add(added)
	if len(excludes.copied) == 0 {
		return nil
	}
	// Watch first, so that no edit is missed. Files that cannot be watched are not ignored.
	watchErr := c.watch(repo.Dir, excludes.copied)
	after := excludes.format(func(file copiedFile) bool {
		return watchErr == nil && regularDigest(filepath.Join(repo.Dir, file.name)) == file.digest
	})
	if after == string(before) {
		return watchErr
	}
	// Do not wait for the disk: until the rename, git may take an edited file for ignored.
	if err := writeGitFile(repo.GitDir, "info/exclude.new", []byte(after)); err != nil {
		return err
	}
	return errors.Join(watchErr, os.Rename(path+".new", path))
}

// watch follows the files' folders, since editors replace a file. The caller holds the lock.
func (c *Copies) watch(dir string, files []copiedFile) error {
	if c.notifier == nil {
		notifier, err := fsnotify.NewWatcher()
		if err != nil {
			return fmt.Errorf("watch the workspace: %w", err)
		}
		c.notifier = notifier
		go c.follow(notifier)
	}
	c.ignored = map[string]bool{}
	for _, file := range files {
		path := filepath.Join(dir, file.name)
		c.ignored[path] = true
		if err := c.notifier.Add(filepath.Dir(path)); err != nil && !ondisk.IsAbsent(err) {
			return fmt.Errorf("watch %s: %w", path, err)
		}
	}
	return nil
}

func (c *Copies) follow(notifier *fsnotify.Watcher) {
	for {
		select {
		case event, open := <-notifier.Events:
			if !open {
				return
			} else if c.isIgnored(event.Name) {
				c.Refresh()
			}
		case <-notifier.Errors:
			c.Refresh() // Some events were dropped.
		}
	}
}

func (c *Copies) isIgnored(path string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.ignored[path]
}

// regularDigest is empty for anything but a regular file that can be read.
func regularDigest(path string) string {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	digest, err := ondisk.SHA256(path)
	if err != nil {
		return ""
	}
	return digest
}

// HasCopies reports whether a git directory lists any copied file.
func HasCopies(gitDir string) bool {
	return len(parseExcludes(readGitFile(gitDir, "info/exclude")).copied) > 0
}

// IgnoredCopies returns the paths of the copied files and of the named ones, where git ignores them.
func IgnoredCopies(ctx context.Context, w Workspace, names ...string) ([]string, error) {
	repo, err := w.repo(ctx, ".")
	if err != nil {
		return nil, err
	}
	for _, file := range parseExcludes(readGitFile(repo.GitDir, "info/exclude")).copied {
		names = append(names, file.name)
	}
	list := append([]string{"--literal-pathspecs", "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--"}, names...)
	out, err := repo.Pipe(ctx, nil, list...)
	return text.Prefixed(repo.Dir+"/", git.Split(out, 0)), err
}
