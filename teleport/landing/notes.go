package landing

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/ondisk"
	"agentbox/internal/store"
)

// maxListed limits a list of commits in the notes folder. Past it, the older half is deleted.
const maxListed = 20000

// NotesDir is the folder in a repository where agentbox keeps files about a box. A box's name cannot contain "@", so
// it does not collide with another box's quarantine.
func NotesDir(repo store.Repo) string { return quarantineDir(repo) + "@notes" }

// readList reads a list of commit ids from the notes folder, oldest first.
func readList(repo store.Repo, list string) ([]string, error) {
	content, err := ondisk.ReadOptional(filepath.Join(NotesDir(repo), list))
	ids := slices.DeleteFunc(strings.Fields(string(content)), func(id string) bool { return !git.IsID(id) })
	return ids, err
}

// appendToList adds ids to such a list. Two processes may append at the same time.
func appendToList(repo store.Repo, list string, ids ...string) error {
	if len(ids) == 0 {
		return nil
	}
	if err := os.MkdirAll(NotesDir(repo), 0o777); err != nil {
		return err
	}
	path := filepath.Join(NotesDir(repo), list)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.Write(git.Lines(ids)); err != nil {
		return err
	}
	info, err := file.Stat()
	if err != nil || info.Size() <= maxListed*int64(len(ids[0])+1) {
		return err
	}
	all, err := readList(repo, list)
	if err != nil {
		return err
	}
	return os.WriteFile(path, git.Lines(all[len(all)/2:]), 0o666)
}
