package workspace

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/ondisk"
	"agentbox/internal/text"
)

// editedList is the file in StateDir that names the carried files that the box had changed before CarryMore.
const editedList = "carried-edited"

// CarryMore adds carried files to a workspace that is in use. It hides the names from git, and then calls write, which
// must write the files and add them to CarriedList.
func CarryMore(ctx context.Context, w Workspace, names []string, write func() error) error {
	if err := hideInRepos(ctx, w, names); err != nil {
		return err
	}
	// Adding to CarriedList makes every file older than the list, so the edits until now are noted first.
	edited, err := editedCarried(w)
	if err != nil {
		return err
	}
	if err := writeEdited(w, edited); err != nil {
		return err
	}
	if err := write(); err != nil {
		return err
	}
	for _, name := range names {
		delete(edited, filepath.Join(w.Dir, name))
	}
	return writeEdited(w, edited)
}

// editedCarried returns the absolute paths of the files in CarriedList that the box has changed or removed.
func editedCarried(w Workspace) (map[string]bool, error) {
	noted, err := readList(filepath.Join(w.StateDir, editedList))
	if err != nil {
		return nil, err
	}
	edited := text.SetOf(noted)
	placed, err := readList(w.CarriedList)
	// The list is updated after each file is written, so a file that is newer than the list has changed.
	placedAt, _ := changeTime(w.CarriedList)
	for _, file := range placed {
		if changedAt, exists := changeTime(file); !exists || changedAt > placedAt {
			edited[file] = true
		}
	}
	return edited, err
}

func writeEdited(w Workspace, edited map[string]bool) error {
	return ondisk.Replace(filepath.Join(w.StateDir, editedList), git.Join(slices.Sorted(maps.Keys(edited)), 0), 0o600)
}

// hideInRepos hides files of the workspace in each teleported repository that holds them.
func hideInRepos(ctx context.Context, w Workspace, names []string) error {
	records, err := w.readRecords()
	if err != nil {
		return err
	}
	for _, record := range records {
		repo, err := w.repo(ctx, record.Path)
		if errors.Is(err, errRemoved) {
			continue
		} else if err != nil {
			return err
		}
		inside := text.Under(text.SetOf(names), strings.TrimPrefix(record.Path+"/", "./"))
		if err := hideMoreCarried(ctx, repo, slices.Sorted(maps.Keys(inside))); err != nil {
			return err
		}
	}
	return nil
}
