package teleport

import (
	"context"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"agentbox/internal/ondisk"

	"github.com/fsnotify/fsnotify"
)

const (
	// settleTime gathers the several writes of one commit into one report.
	settleTime = 5 * time.Millisecond
	// pollTime applies only where the kernel has no watches left to give.
	pollTime = time.Second
	// absentTime is how often a repository that has been removed is looked for.
	absentTime = 250 * time.Millisecond
)

// Watcher notices when a branch or HEAD moves in the workspace.
type Watcher struct {
	updates chan []resident
}

func newWatcher(residents []resident) *Watcher {
	w := &Watcher{updates: make(chan []resident, 1)}
	w.follow(residents)
	return w
}

// follow replaces the repositories that are watched.
func (w *Watcher) follow(residents []resident) {
	select {
	case <-w.updates:
	default:
	}
	w.updates <- residents
}

// Run calls changed with the path of each repository whose refs may have moved, until ctx ends.
func (w *Watcher) Run(ctx context.Context, changed func(path string)) error {
	var (
		residents     []resident
		events        <-chan fsnotify.Event
		failures      <-chan error
		settled, poll <-chan time.Time
		pending       = map[string]bool{}
		// absent holds the repositories that have no folder to watch, until recheck finds one.
		absent  = map[string]bool{}
		recheck <-chan time.Time
		// watched holds each repository as it was located when its watches were added.
		watched = map[string]resident{}
	)
	notifier, err := fsnotify.NewWatcher()
	if err == nil {
		defer notifier.Close()
		events = notifier.Events
		failures = notifier.Errors
	}
	mark := func(concerns func(resident) bool) {
		for _, r := range residents {
			if concerns(r) {
				pending[r.Path] = true
			}
		}
		if settled == nil && len(pending) > 0 {
			settled = time.After(settleTime)
		}
	}
	watch := func(r resident) {
		delete(absent, r.Path)
		if !hasBranchFolder(r) {
			absent[r.Path] = true
		}
		before := watched[r.Path]
		watched[r.Path] = located(r)
		if err == nil && before.GitDir != "" && before != watched[r.Path] {
			unwatch(notifier, before)
		}
		err = watchRefs(notifier, watched[r.Path], err)
	}
	for {
		if len(absent) > 0 && recheck == nil {
			recheck = time.After(absentTime)
		}
		if err != nil && poll == nil {
			slog.Warn("cannot watch branches, so polling them", "error", err)
			poll = time.Tick(pollTime)
		}
		select {
		case <-ctx.Done():
			return nil
		case residents = <-w.updates:
			clear(absent)
			for _, r := range residents {
				watch(r)
			}
		case <-recheck:
			recheck = nil
			mark(func(r resident) bool { return absent[r.Path] && hasBranchFolder(r) })
		case event := <-events:
			mark(func(r resident) bool { return movesRef(watched[r.Path], event.Name) })
		case failure := <-failures:
			slog.Warn("some changes of branches were missed", "error", failure)
			mark(func(resident) bool { return true })
		case <-poll:
			mark(func(resident) bool { return true })
		case <-settled:
			for _, r := range residents {
				if pending[r.Path] {
					// Branches may have new folders. They are watched before the host reads them.
					watch(r)
					changed(r.Path)
				}
			}
			settled = nil
			clear(pending)
		}
	}
}

// located follows the file that git leaves when it moves a submodule's git directory into its parent's.
func located(r resident) resident {
	pointer, _ := os.ReadFile(r.GitDir) // It is usually a folder.
	target, moved := strings.CutPrefix(strings.TrimSpace(string(pointer)), "gitdir: ")
	if moved && filepath.IsAbs(target) {
		r.GitDir = target
	} else if moved {
		r.GitDir = filepath.Join(filepath.Dir(r.GitDir), target)
	}
	return r
}

func hasBranchFolder(r resident) bool {
	return ondisk.Exists(filepath.Join(located(r).GitDir, "refs/heads"))
}

func movesRef(r resident, file string) bool {
	if file == r.GitDir {
		return true // It has been removed or renamed.
	}
	name, inside := strings.CutPrefix(file, r.GitDir+"/")
	return inside && !strings.HasSuffix(name, ".lock") && (name == "HEAD" || name == "packed-refs" || strings.HasPrefix(name, "refs/heads"))
}

// unwatch drops the watches of a git directory that has moved, which would report its old names.
func unwatch(notifier *fsnotify.Watcher, r resident) {
	for _, dir := range notifier.WatchList() {
		if dir == r.GitDir || ondisk.Within(filepath.Join(r.GitDir, "refs"), dir) {
			_ = notifier.Remove(dir) // The kernel may have dropped it already.
		}
	}
}

// watchRefs watches the folders that hold a repository's branches, unless watching has failed before.
func watchRefs(notifier *fsnotify.Watcher, r resident, failed error) error {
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
