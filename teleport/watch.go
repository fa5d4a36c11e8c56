package teleport

import (
	"context"
	"io/fs"
	"log/slog"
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
	w := &Watcher{make(chan []resident, 1)}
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
	)
	notifier, err := fsnotify.NewWatcher()
	if err == nil {
		defer notifier.Close()
		events, failures = notifier.Events, notifier.Errors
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
		err = watchRefs(notifier, r, err)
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
			mark(func(r resident) bool { return movesRef(r, event.Name) })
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

func hasBranchFolder(r resident) bool { return ondisk.Exists(filepath.Join(r.GitDir, "refs/heads")) }

func movesRef(r resident, file string) bool {
	if file == r.GitDir {
		return true // It has been removed or renamed.
	}
	name, inside := strings.CutPrefix(file, r.GitDir+"/")
	return inside && !strings.HasSuffix(name, ".lock") && (name == "HEAD" || name == "packed-refs" || strings.HasPrefix(name, "refs/heads"))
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
