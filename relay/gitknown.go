package relay

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"
	"weak"

	"agentbox/internal/git"
	"agentbox/internal/ondisk"
)

// listingLife is how long a remote's refs, once read for git in the box, serve to check the push that follows.
const listingLife = time.Minute

// lastListing spares a push a second connection to the remote.
type lastListing struct{ current atomic.Pointer[listing] }

type listing struct {
	url  string
	refs map[string]string
}

func (l *lastListing) keep(url string, refs map[string]string) {
	kept := &listing{url: url, refs: refs}
	l.current.Store(kept)
	// The timer must not keep the refs in memory once they have been taken or replaced.
	expiring := weak.Make(kept)
	time.AfterFunc(listingLife, func() { l.current.CompareAndSwap(expiring.Value(), nil) })
}

// take returns nil unless url has just been listed. A listing serves one push, which outdates it.
func (l *lastListing) take(url string) map[string]string {
	if kept := l.current.Swap(nil); kept != nil && kept.url == url {
		return kept.refs
	}
	return nil
}

// storedObjects runs git on the objects as a push sends them, and fetches none.
func (r remote) storedObjects() git.Repo {
	return r.repo.Git().WithEnv("GIT_NO_REPLACE_OBJECTS=1", "GIT_NO_LAZY_FETCH=1")
}

// knownCommits divides the tips of the remote's branches and tags into those that the host has and the rest. For a branch
// among the rest, known has the host's tracking ref. Other refs do not count: anyone can put a commit in refs/pull.
func (r remote) knownCommits(ctx context.Context, present map[string]string) (known, missing []string, err error) {
	refs := slices.DeleteFunc(slices.Collect(maps.Keys(present)), func(ref string) bool {
		return !strings.HasPrefix(ref, "refs/heads/") && !strings.HasPrefix(ref, "refs/tags/") || !git.IsID(present[ref])
	})
	var tips []string
	for _, ref := range refs {
		tips = append(tips, present[ref])
	}
	objects, err := git.LookupObjects(ctx, r.storedObjects(), tips...)
	if err != nil {
		return nil, nil, err
	}
	var moved []string
	for i, object := range objects {
		if object.ID != "" {
			known = append(known, object.ID)
			continue
		}
		missing = append(missing, tips[i])
		if branch, ok := strings.CutPrefix(refs[i], "refs/heads/"); ok {
			moved = append(moved, "refs/remotes/"+r.name+"/"+branch)
		}
	}
	// Tracking refs say nothing of a remote's other URLs.
	if fetchURL, _ := r.config.RemoteURLs(r.name); fetchURL != r.url || len(moved) == 0 {
		return known, missing, nil
	}
	tracking, err := git.ListRefs(ctx, r.storedObjects(), "refs/remotes/"+r.name)
	for _, ref := range moved {
		if id := tracking[ref]; id != "" {
			known = append(known, id)
		}
	}
	return known, missing, err
}

// fetchAside fetches commits from the remote into a new folder under scratch. The Repo that it returns reads them and the host's.
func (r remote) fetchAside(ctx context.Context, commits []string, scratch string) (repo git.Repo, discard func(), err error) {
	dir, err := os.MkdirTemp(scratch, "remote-objects-")
	if err != nil {
		return repo, nil, err
	}
	objects := filepath.Join(r.repo.CommonDir, "objects")
	args := slices.Concat(
		[]string{"fetch", "--quiet", "--no-tags", "--no-prune", "--no-write-fetch-head", "--no-recurse-submodules", "--no-write-commit-graph", "--no-auto-gc", "--stdin"},
		r.option("--upload-pack", "uploadpack"), []string{"--", r.url})
	cmd := r.git.WithObjectDir(dir, objects).Command(ctx, args...)
	cmd.Stdin = git.Join(commits, '\n')
	if err := cmd.Lingering().Run(); err != nil {
		ondisk.Discard(dir)
		return repo, nil, err
	}
	return r.storedObjects().WithObjectDir(dir, objects), func() { ondisk.Discard(dir) }, nil
}
