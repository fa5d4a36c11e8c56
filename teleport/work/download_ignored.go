package work

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path"
	"path/filepath"

	"agentbox/internal/archive"
	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/store"
	"agentbox/teleport/work/filestate"
)

// digestOf identifies the content of a file that was carried into a box.
func digestOf(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }

// IgnoredReader reads the ignored files of one of a box's repositories.
type IgnoredReader = func(context.Context, store.Repo) ([]repoapi.IgnoredFile, error)

// ignoredChanges compares ignored files of the box with the host's.
func (r *Repo) ignoredChanges(ctx context.Context, read IgnoredReader, guard archive.Guard) (changes []Change, err error) {
	files, err := read(ctx, r.Repo)
	if err != nil {
		return nil, err
	}
	d := filestate.Set{Top: r.WorkTree, States: map[string]filestate.State{}}
	for _, file := range files {
		name := string(file.Name)
		change := Change{Path: path.Join(r.Path, name), Kind: "added", Blocked: guard.Refuses(r.WorkTree, name), repo: r, disk: d, name: name}
		change.content = append([]byte{}, file.Content...)
		carried := r.result.Box.Carried[change.Path]
		if carried == digestOf(file.Content) {
			continue
		}
		if change.Blocked == "" {
			if d.States[name], err = filestate.Read(r.format, r.WorkTree, name); err != nil {
				return nil, err
			}
		}
		if d.States[name].Exists() {
			onHost, err := os.ReadFile(filepath.Join(r.WorkTree, name))
			if err == nil && digestOf(onHost) == digestOf(file.Content) {
				continue
			}
			change.Kind = "modified"
			change.Conflict = err != nil || carried != digestOf(onHost)
		}
		changes = append(changes, change)
	}
	return changes, nil
}
