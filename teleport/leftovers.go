package teleport

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"agentbox/internal/git"
	"agentbox/internal/ondisk"
	"agentbox/internal/store"
)

// Leftover is a group of agentbox's refs in a project's repository.
type Leftover struct {
	// Prefix is what the refs' names start with, and Box is the name of the box that they were of.
	Prefix, Box string
	// Saved is when the refs were saved. It is zero for the private refs of a box that was never destroyed.
	Saved time.Time

	repo store.Repo
}

// Leftovers lists the private and the saved refs in the project's top repository.
func Leftovers(ctx context.Context, state store.Store, project Project) ([]Leftover, error) {
	repo := project.top
	if repo.Plain {
		if repo.GitDir = folderGitDir(state, repo.WorkTree); !ondisk.Exists(repo.GitDir) {
			return nil, nil
		}
	}
	out, err := repo.Git().Pipe(ctx, nil, "for-each-ref", "--format=%(refname) %(committerdate:unix) %(subject)", privateRefs, savedRefs)
	groups := map[string]Leftover{}
	for _, line := range git.Split(out, '\n') {
		fields := strings.SplitN(line, " ", 3)
		parts := strings.SplitN(fields[0], "/", 4)
		prefix := strings.Join(parts[:3], "/")
		if strings.HasPrefix(prefix, privateRefs) {
			name, _, _ := strings.Cut(parts[2], "+")
			groups[prefix] = Leftover{Prefix: prefix, Box: name, repo: repo}
		} else if seconds, err := strconv.ParseInt(fields[1], 10, 64); err == nil && fields[0] == prefix+"/"+aboutRef {
			groups[prefix] = Leftover{Prefix: prefix, Box: fields[2], Saved: time.Unix(seconds, 0), repo: repo}
		}
	}
	return slices.SortedFunc(maps.Values(groups), func(a, b Leftover) int { return strings.Compare(a.Prefix, b.Prefix) }), err
}

// Remove deletes the refs. The branches among private ones are saved first, since they may be all
// that is left of the box.
func (l Leftover) Remove(ctx context.Context) error {
	repo := l.repo
	repo.Refs = l.Prefix
	if l.Saved.IsZero() {
		var err error
		if repo.Start, err = repo.Git().Resolve(ctx, l.Prefix+"/"+startRef); err != nil {
			return err
		}
		if _, err := SaveLanded(ctx, store.Box{ID: store.NewID(), Name: l.Box}, repo); err != nil {
			return err
		}
	}
	refs, err := repo.Git().Refs(ctx, l.Prefix)
	if err != nil {
		return err
	}
	var deletions []string
	for name := range refs {
		deletions = append(deletions, "delete "+name)
	}
	return repo.Git().UpdateRefs(ctx, deletions...)
}
