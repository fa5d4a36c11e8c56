package git

import (
	"context"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"
	"weak"

	"agentbox/internal/git"
	"agentbox/internal/guestapi"
	"agentbox/internal/store"
	"agentbox/internal/text"
)

// refCacheLifetime is how long a cached listing of a remote's refs is valid for the check of a push.
const refCacheLifetime = time.Minute

// refCache holds the refs that git in the box has just listed, so that the check of its push need not connect again.
type refCache struct{ current atomic.Pointer[listing] }

type listing struct {
	url  string
	refs map[string]string
}

func (c *refCache) put(url string, refs map[string]string) {
	cached := &listing{url: url, refs: refs}
	c.current.Store(cached)
	// The timer must not keep the refs in memory once they have been taken or replaced.
	expiring := weak.Make(cached)
	time.AfterFunc(refCacheLifetime, func() { c.current.CompareAndSwap(expiring.Value(), nil) })
}

// take returns the cached refs of url, or nil. It empties the cache, because the push makes the refs stale.
func (c *refCache) take(url string) map[string]string {
	if cached := c.current.Swap(nil); cached != nil && cached.url == url {
		return cached.refs
	}
	return nil
}

// listForPush sends the remote's refs to git in the box, and caches them for the check of its push.
func (h *Handler) listForPush(ctx context.Context, r remote, output, messages io.Writer) error {
	var listing strings.Builder
	if err := r.list(ctx, io.MultiWriter(output, &listing), messages); err != nil {
		return err
	}
	h.refs.put(r.url, parseListing(listing.String()))
	return nil
}

func (r remote) list(ctx context.Context, output, messages io.Writer) error {
	cmd := r.git.Command(ctx, slices.Concat([]string{"ls-remote", "--refs"}, r.option("--upload-pack", "uploadpack"), []string{"--", r.url})...)
	return runRemote(cmd, output, messages)
}

// listRefs returns the remote's refs and their current ids.
func (r remote) listRefs(ctx context.Context) (map[string]string, error) {
	var listing, messages strings.Builder
	if err := r.list(ctx, &listing, &messages); err != nil {
		return nil, fmt.Errorf("the remote could not be read: %s", git.StripMessages(strings.TrimSpace(messages.String()), r.url))
	}
	return parseListing(listing.String()), nil
}

// parseListing reads the output of `git ls-remote`.
func parseListing(listing string) map[string]string {
	remoteRefs := map[string]string{}
	for _, line := range git.Split(listing, '\n') {
		id, ref, _ := strings.Cut(line, "\t")
		remoteRefs[ref] = id
	}
	return remoteRefs
}

// CheckPushed returns an error unless the branch exists on a remote of one of the box's repositories.
// It runs git with env.
func CheckPushed(ctx context.Context, env []string, repo store.Repo, remoteName, branch string) error {
	r, err := openRemote(ctx, env, remote{repo: repo, name: remoteName}, guestapi.GitPush, 0)
	if err != nil {
		return err
	}
	var messages strings.Builder
	args := slices.Concat([]string{"ls-remote", "--exit-code"}, r.option("--upload-pack", "uploadpack"), []string{"--", r.url, "refs/heads/" + branch})
	err = runRemote(r.git.Command(ctx, args...), nil, &messages)
	const noSuchRef = 2
	if git.ExitCode(err) == noSuchRef {
		return fmt.Errorf("%s is not on %s yet: run `git push %s` first", branch, r.name, text.Quote(r.name, branch))
	} else if err != nil {
		return fmt.Errorf("look for %s on %s: %w: %s", branch, r.name, err, git.StripMessages(strings.TrimSpace(messages.String()), r.url))
	}
	return nil
}

// storedObjects returns the host's repository as a push sends it: with replace refs ignored. It fetches no missing object.
func (r remote) storedObjects() git.Repo {
	return r.repo.Git().WithEnv("GIT_NO_REPLACE_OBJECTS=1", "GIT_NO_LAZY_FETCH=1")
}

// knownCommits splits the tips of the remote's branches and tags into those that the host has and those that it lacks.
// If the host lacks the tip of a branch, known gets the host's tracking ref instead. Other refs do not count, because
// anyone can put a commit in refs/pull.
func (r remote) knownCommits(ctx context.Context, remoteRefs map[string]string) (known, missing []string, err error) {
	refs := slices.DeleteFunc(slices.Collect(maps.Keys(remoteRefs)), func(ref string) bool {
		isBranchOrTag := strings.HasPrefix(ref, "refs/heads/") || strings.HasPrefix(ref, "refs/tags/")
		return !isBranchOrTag || !git.IsID(remoteRefs[ref])
	})
	var tips []string
	for _, ref := range refs {
		tips = append(tips, remoteRefs[ref])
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
	// Tracking refs describe only the remote's fetch URL.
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

// fetchInto fetches commits from the remote into the empty folder dir, and leaves the host's repository
// unchanged. The Repo that it returns can read both those commits and the host's objects.
func (r remote) fetchInto(ctx context.Context, dir string, commits []string) (git.Repo, error) {
	objects := filepath.Join(r.repo.CommonDir, "objects")
	args := slices.Concat([]string{
		"fetch", "--quiet", "--no-tags", "--no-prune", "--no-write-fetch-head", "--no-recurse-submodules",
		"--no-write-commit-graph", "--no-auto-gc", "--stdin",
	}, r.option("--upload-pack", "uploadpack"), []string{"--", r.url})
	cmd := r.git.WithObjectDir(dir, objects).Command(ctx, args...)
	cmd.Stdin = git.Join(commits, '\n')
	return r.storedObjects().WithObjectDir(dir, objects), cmd.Lingering().Run()
}
