package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/fsnotify/fsnotify"

	"agentbox/internal/wait"
)

// debounceDelay merges a burst of changes into one.
const debounceDelay = 20 * time.Millisecond

// Changes is signalled after a box's record or the global settings have changed, until ctx ends.
func (s Store) Changes(ctx context.Context) (<-chan struct{}, error) {
	dir, err := s.Dir("state")
	if err != nil {
		return nil, err
	}
	watcher, err := fsnotify.NewWatcher()
	if err == nil {
		if err = errors.Join(watcher.Add(dir), watcher.Add(s.home)); err != nil {
			_ = watcher.Close()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("watch %s: %w", dir, err)
	}
	changed := wait.NewSignal()
	go func() {
		defer watcher.Close()
		var due <-chan time.Time
		for {
			select {
			case <-ctx.Done():
				return
			case event := <-watcher.Events:
				if kind := filepath.Ext(event.Name); due == nil && (kind == ".json" || kind == ".yaml") {
					due = time.After(debounceDelay)
				}
			case err := <-watcher.Errors:
				slog.Debug("changes were missed", "error", err)
				due = time.After(debounceDelay)
			case <-due:
				due = nil
				changed.Send()
			}
		}
	}()
	return changed, nil
}
