package guest

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/link"
)

const (
	markerDir = link.StateDir + "/tasks"
	// renderedList holds paths, each ended by a NUL.
	renderedList = link.StateDir + "/rendered"
)

// renderedPaths are the absolute paths that a checkpoint leaves out, so that a new box renders its own:
// every file that render wrote, and the run_once marker of each task that rendered something.
func renderedPaths() ([]string, error) {
	data, err := readOptional(renderedList)
	if err != nil {
		return nil, err
	}
	paths := strings.FieldsFunc(string(data), func(r rune) bool { return r == 0 })
	slices.Sort(paths)
	return slices.Compact(paths), nil
}

// noteRendered adds to renderedPaths the file, if there is one, and the marker of the unit, if there is one.
func noteRendered(file, unit string) error {
	known, err := renderedPaths()
	if err != nil {
		return err
	}
	paths := []string{file}
	if unit != "" {
		paths = append(paths, filepath.Join(markerDir, filepath.Base(unit)))
	}
	var added []byte
	for _, path := range paths {
		if path != "" && !slices.Contains(known, path) {
			added = append(append(added, path...), 0)
		}
	}
	return appendState(renderedList, added)
}

// appendState makes one appending write, which keeps the entries of tasks that render at the same time apart.
func appendState(path string, added []byte) error {
	list, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	_, err = list.Write(added)
	return errors.Join(err, list.Close(), leaveToUser(path))
}
