// Package rendered records what `agentbox-ctl render` has written. A checkpoint leaves those files out, so that each
// new box renders its own.
package rendered

import (
	"path/filepath"
	"slices"

	"agentbox/guest/internal/files"
	"agentbox/internal/git"
	"agentbox/internal/link"
	"agentbox/internal/ondisk"
)

// pathList holds paths, each ended by a NUL.
const pathList = link.StateDir + "/rendered"

// Paths returns the absolute path of every file that render wrote, and of the run_once marker of each task that ran render.
func Paths() ([]string, error) {
	data, err := ondisk.ReadOptional(pathList)
	paths := git.Split(string(data), 0)
	slices.Sort(paths)
	return slices.Compact(paths), err
}

// Record adds a file and a unit's marker to Paths. Either may be empty.
func Record(file, unit string) error {
	known, err := Paths()
	if err != nil {
		return err
	}
	paths := []string{file}
	if unit != "" {
		paths = append(paths, filepath.Join(files.TaskMarkers, filepath.Base(unit)))
	}
	var added []byte
	for _, path := range paths {
		if path != "" && !slices.Contains(known, path) {
			added = append(added, path+"\x00"...)
		}
	}
	return appendToList(pathList, added)
}

func appendToList(path string, added []byte) error {
	if err := files.Append(path, added, 0o644); err != nil {
		return err
	}
	return files.ChownToUser(path)
}
