package journal

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"agentbox/internal/ondisk"
	"agentbox/internal/store"
)

// maxUndo is how many of a project's writes can be undone, one after another.
const maxUndo = 50

// OldWrite is the stored journal of an earlier write.
type OldWrite struct {
	ID string

	summary
	dir string
}

// summary holds the fields by which a journal is found. It is stored separately, since a journal can be large.
type summary struct {
	Version int       `json:"version"`
	Command string    `json:"command"`
	Project string    `json:"project"`
	At      time.Time `json:"at"`
	// WorkTrees are those that the write changed.
	WorkTrees []string `json:"workTrees"`
}

func (j *Journal) saveSummary() error {
	s := summary{Version: store.DocumentVersion, Command: j.Command, Project: j.Project, At: j.At}
	for _, k := range j.Checkouts {
		s.WorkTrees = append(s.WorkTrees, k.WorkTree)
	}
	return store.WriteFile(filepath.Join(j.dir, "summary.json"), s)
}

// Read loads the write's journal.
func (w OldWrite) Read() (*Journal, error) { return readJournal(w.dir) }

// Remove deletes the journal, after which the write cannot be undone.
func (w OldWrite) Remove() error { return removeJournal(w.dir) }

// listWrites reads a folder of journals, oldest first. One that is damaged, or half removed, has no project.
func listWrites(state store.Store, folder string) (writes []OldWrite, err error) {
	entries, err := os.ReadDir(state.Path(folder))
	if ondisk.IsAbsent(err) {
		return nil, nil
	}
	for _, entry := range entries {
		w := OldWrite{ID: entry.Name(), summary: summary{Command: "write"}, dir: state.Path(folder, entry.Name())}
		intact := ondisk.Exists(filepath.Join(w.dir, "journal.json")) && store.ReadFile(filepath.Join(w.dir, "summary.json"), &w.summary) == nil
		if info, err := entry.Info(); !intact && err == nil {
			w.At = info.ModTime()
		}
		writes = append(writes, w)
	}
	return writes, err
}

// OldWrites lists the writes older than a time that belong to the project, or to a project that no longer exists.
func OldWrites(state store.Store, project string, before time.Time) ([]OldWrite, error) {
	undoable, undoableErr := listWrites(state, undoFolder)
	recovered, recoveredErr := listWrites(state, recoveredFolder)
	return slices.DeleteFunc(append(undoable, recovered...), func(w OldWrite) bool {
		return !w.At.Before(before) || w.Project != project && ondisk.Exists(w.Project)
	}), errors.Join(undoableErr, recoveredErr)
}

// Undoable lists the writes of the innermost project that dir is in, newest first. A worktree that checkout made belongs to its project.
func (l *Lock) Undoable(dir string) ([]OldWrite, error) {
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	writes, err := listWrites(l.Store, undoFolder)
	if err != nil {
		return nil, err
	}
	var project, found string
	for _, w := range writes {
		for _, top := range append(w.WorkTrees, w.Project) {
			if top != "" && ondisk.Within(top, dir) && len(top) >= len(found) {
				found = top
				project = w.Project
			}
		}
	}
	if project == "" {
		return nil, errors.New("there is nothing to undo in this project\nRun `agentbox undo` in the project that was changed")
	}
	slices.Reverse(writes)
	return slices.DeleteFunc(writes, func(w OldWrite) bool { return w.Project != project }), nil
}

func (l *Lock) deleteOldest(project string) error {
	writes, err := listWrites(l.Store, undoFolder)
	writes = slices.DeleteFunc(writes, func(w OldWrite) bool { return w.Project != project })
	for _, w := range writes[:max(0, len(writes)-maxUndo)] {
		err = errors.Join(err, w.Remove())
	}
	return err
}
