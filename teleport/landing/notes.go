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

// maxListed bounds a list of commits in the notes. Past it, the older half is forgotten.
const maxListed = 20000

// NotesDir holds the files that agentbox keeps about a box in one of its repositories.
// A box's name has no "@", so this is no other box's quarantine.
func NotesDir(repo store.Repo) string { return quarantineDir(repo) + "@notes" }

// readList reads a list of commit ids, oldest first.
func readList(repo store.Repo, list string) ([]string, error) {
	content, err := ondisk.ReadOptional(filepath.Join(NotesDir(repo), list))
	ids := slices.DeleteFunc(strings.Fields(string(content)), func(id string) bool { return !git.IsID(id) })
	return ids, err
}

// appendToList appends to such a list. Two processes may do so at once.
func appendToList(repo store.Repo, list string, ids ...string) error {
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
