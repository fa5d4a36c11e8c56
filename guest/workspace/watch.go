package workspace

import (
	"context"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"

	"agentbox/internal/ondisk"
)

const (
	// debounceTime merges the several writes of one commit into one report.
	debounceTime = 5 * time.Millisecond
	// pollInterval is used only if the kernel cannot watch the folders.
	pollInterval = time.Second
	// recheckInterval is how often to check whether a deleted repository is back.
	recheckInterval = 250 * time.Millisecond
)

// Watcher notices when a branch or HEAD moves in the workspace.
type Watcher struct {
	updates chan []repoRecord
}

func newWatcher(records []repoRecord) *Watcher {
	w := &Watcher{updates: make(chan []repoRecord, 1)}
	w.setRepos(records)
	return w
}

// setRepos replaces the repositories that are watched.
func (w *Watcher) setRepos(records []repoRecord) {
	select {
	case <-w.updates:
	default:
	}
	w.updates <- records
}

// Run calls changed with the path of each repository whose refs may have moved, until ctx ends.
func (w *Watcher) Run(ctx context.Context, changed func(path string)) error {
	var (
		records        []repoRecord
		events         <-chan fsnotify.Event
		failures       <-chan error
		debounce, poll <-chan time.Time
		pending        = map[string]bool{}
		// absent holds the repositories that have no folder to watch, until recheck finds one.
		absent  = map[string]bool{}
		recheck <-chan time.Time
		// watched holds each repository as it was located when its watches were added.
		watched = map[string]repoRecord{}
	)
	notifier, err := fsnotify.NewWatcher()
	if err == nil {
		defer notifier.Close()
		events = notifier.Events
		failures = notifier.Errors
	}
	mark := func(concerns func(repoRecord) bool) {
		for _, r := range records {
			if concerns(r) {
				pending[r.Path] = true
			}
		}
		if debounce == nil && len(pending) > 0 {
			debounce = time.After(debounceTime)
		}
	}
	watch := func(r repoRecord) {
		delete(absent, r.Path)
		if !hasBranchFolder(r) {
			absent[r.Path] = true
		}
		before := watched[r.Path]
		watched[r.Path] = followGitFile(r)
		if err == nil && before.GitDir != "" && before != watched[r.Path] {
			unwatch(notifier, before)
		}
		err = watchRefs(notifier, watched[r.Path], err)
	}
	for {
		if len(absent) > 0 && recheck == nil {
			recheck = time.After(recheckInterval)
		}
		if err != nil && poll == nil {
			slog.Warn("cannot watch branches, so polling them", "error", err)
			poll = time.Tick(pollInterval)
		}
		select {
		case <-ctx.Done():
			return nil
		case records = <-w.updates:
			clear(absent)
			for _, r := range records {
				watch(r)
			}
		case <-recheck:
			recheck = nil
			mark(func(r repoRecord) bool { return absent[r.Path] && hasBranchFolder(r) })
		case event := <-events:
			mark(func(r repoRecord) bool { return movesRef(watched[r.Path], event.Name) })
		case failure := <-failures:
			slog.Warn("some changes of branches were missed", "error", failure)
			mark(func(repoRecord) bool { return true })
		case <-poll:
			mark(func(repoRecord) bool { return true })
		case <-debounce:
			for _, r := range records {
				if pending[r.Path] {
					// A branch may have a new folder. Watch it before the host reads the refs, so that no change is
					// missed.
					watch(r)
					changed(r.Path)
				}
			}
			debounce = nil
			clear(pending)
		}
	}
}

// followGitFile resolves a .git that is a file, as git leaves when it moves a submodule's git directory into its
// parent's.
func followGitFile(r repoRecord) repoRecord {
	pointer, _ := os.ReadFile(r.GitDir) // It is usually a folder.
	if target, moved := strings.CutPrefix(strings.TrimSpace(string(pointer)), "gitdir: "); moved {
		r.GitDir = ondisk.Absolute(filepath.Dir(r.GitDir), target)
	}
	return r
}

func hasBranchFolder(r repoRecord) bool {
	return ondisk.Exists(filepath.Join(followGitFile(r).GitDir, "refs/heads"))
}

func movesRef(r repoRecord, file string) bool {
	if file == r.GitDir {
		return true // It has been removed or renamed.
	}
	name, inside := strings.CutPrefix(file, r.GitDir+"/")
	return inside && !strings.HasSuffix(name, ".lock") && (name == "HEAD" || name == "packed-refs" || strings.HasPrefix(name, "refs/heads"))
}

// unwatch removes the watches of a git directory that has moved. They would report its old paths.
func unwatch(notifier *fsnotify.Watcher, r repoRecord) {
	for _, dir := range notifier.WatchList() {
		if dir == r.GitDir || ondisk.Within(filepath.Join(r.GitDir, "refs"), dir) {
			_ = notifier.Remove(dir) // The kernel may have dropped it already.
		}
	}
}

// watchRefs watches the folders that hold a repository's branches, unless watching has failed before.
func watchRefs(notifier *fsnotify.Watcher, r repoRecord, failed error) error {
	if failed != nil {
		return failed
	}
	watch := func(dir string) error {
		if err := notifier.Add(dir); !ondisk.IsAbsent(err) {
			return err
		}
		return nil
	}
	if err := watch(r.GitDir); err != nil {
		return err
	}
	return filepath.WalkDir(filepath.Join(r.GitDir, "refs/heads"), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return nil //nolint:nilerr // Git removes a folder together with its last branch.
		}
		return watch(path)
	})
}
