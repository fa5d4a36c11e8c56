package landing

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/link"
	"agentbox/internal/ondisk"
	"agentbox/internal/store"
	"agentbox/internal/text"
)

// lostTips names the list of commits that a repair rolled back while the box was not running. The box may still have
// them.
const lostTips = "lost-tips"

// Repair fixes refs that reach missing objects, and reports whether there were any. It fetches the objects again. If
// the box lacks them too, or Client is nil, it rolls each ref back to its last complete commit.
func (f *Fetcher) Repair(ctx context.Context, repo store.Repo) (repaired bool, err error) {
	in, err := inspect(ctx, repo)
	if err != nil {
		return false, err
	}
	broken, err := in.broken(ctx, in.commits())
	if err != nil || len(broken) == 0 {
		return false, err
	}
	if f.Client != nil {
		// After any other failure, roll back the refs. The next landing asks the box again.
		if err := f.refetch(ctx, in, broken); ctx.Err() != nil || errors.Is(err, link.ErrLost) {
			return false, err
		}
		if broken, err = in.broken(ctx, broken); err != nil || len(broken) == 0 {
			return err == nil, err
		}
	}
	return true, in.rollBack(ctx, broken)
}

// refetch fetches what the box has of the history of ids. It avoids `git fetch`, which assumes that the host has
// everything that its refs reach.
func (f *Fetcher) refetch(ctx context.Context, in inspection, ids []string) error {
	q, err := newQuarantine(in.Repo)
	if err != nil {
		return err
	}
	defer ondisk.Discard(q.dir)
	pack, err := os.Create(filepath.Join(q.dir, "incoming"))
	if err != nil {
		return err
	}
	defer pack.Close()

	// These objects were counted when they first landed.
	uncounted := Fetcher{Quota: f.Quota}
	request := repoapi.ResendRequest{Path: in.Path, Commits: repoapi.CommitRange{Want: ids, Have: in.roots}}
	_, err = repoapi.OpResend.Stream(ctx, f.Client, request, func(stream io.ReadWriteCloser) error {
		_, err := uncounted.receive(pack, stream)
		return err
	})
	if err != nil {
		return err
	}
	if _, err := pack.Seek(0, io.SeekStart); err != nil {
		return err
	}
	if _, err := q.git.Pipe(ctx, pack, "index-pack", "--stdin", "--fsck-objects"); err != nil {
		return err
	}
	return q.accept(ctx, nil, func() error { return nil })
}

// recoverLost asks the box, once, for the commits in lostTips, and pins those that arrive complete.
func (f *Fetcher) recoverLost(ctx context.Context, host hostRefs) error {
	lost, err := readList(host.Repo, lostTips)
	if err != nil || len(lost) == 0 {
		return err
	}
	in, err := inspect(ctx, host.Repo)
	if err != nil {
		return err
	}
	if err := f.refetch(ctx, in, lost); ctx.Err() != nil || errors.Is(err, link.ErrLost) {
		return err
	}
	broken, err := in.broken(ctx, lost)
	if err != nil {
		return err
	}
	found := slices.DeleteFunc(lost, func(id string) bool { return slices.Contains(broken, id) })
	next := maps.Clone(host.refs)
	if slices.Contains(found, host.Start) {
		next[StartRef] = host.Start
	}
	if err := host.replacePinning(ctx, next, append(host.landedTips(), found...)); err != nil {
		return err
	}
	return os.Remove(filepath.Join(NotesDir(host.Repo), lostTips))
}

// rollBack moves every ref off the broken commits, and removes them from the reflogs.
func (in inspection) rollBack(ctx context.Context, broken []string) error {
	isBroken := func(id string) bool { return slices.Contains(broken, id) }
	landed := in.everLanded()
	lost := slices.DeleteFunc(slices.Clone(landed), func(id string) bool { return !isBroken(id) })
	if err := appendToList(in.Repo, lostTips, lost...); err != nil {
		return err
	}
	branchErr := in.rollBackBranch(ctx, isBroken)
	next := maps.Clone(in.refs)
	for name, id := range next {
		switch {
		case !isBroken(id), name == UsersRef:
		case IsLanded(name):
			next[name] = in.lastComplete(in.Refs+"/"+name, isBroken)
		default:
			next[name] = ""
		}
	}
	if err := in.replacePinning(ctx, next, slices.DeleteFunc(landed, isBroken)); err != nil {
		return err
	}
	return errors.Join(branchErr, in.cleanReflogs(ctx))
}

// everLanded lists the commits that the private refs are or were at, each once.
func (in inspection) everLanded() []string {
	ids := append(in.landedTips(), git.NonEmpty(in.refs[StartRef])...)
	for ref, logged := range in.logs {
		if IsLanded(strings.TrimPrefix(ref, in.Refs+"/")) {
			ids = append(ids, logged...)
		}
	}
	return text.Unique(ids)
}

// lastComplete returns the newest commit in a ref's reflog that is not broken. It falls back to the user's last
// commit, the start, and then "".
func (in inspection) lastComplete(ref string, isBroken func(string) bool) string {
	for _, id := range slices.Concat(in.logs[ref], []string{in.refs[UsersRef], in.refs[StartRef]}) {
		if id != "" && !isBroken(id) {
			return id
		}
	}
	return ""
}

// rollBackBranch rolls back the visible branch. It fails if the user is working on the branch, or has committed to it.
func (in inspection) rollBackBranch(ctx context.Context, isBroken func(string) bool) error {
	if !isBroken(in.visible) {
		return nil
	}
	reason := in.inUse()
	movedByUser := in.visible != in.refs[LandedRef] && !slices.Contains(in.everLanded(), in.visible)
	if movedByUser || isBroken(in.refs[UsersRef]) {
		reason = "it has commits of yours"
	}
	branch := "refs/heads/" + in.Branch
	target := in.lastComplete(branch, isBroken)
	switch {
	case reason != "":
		return fmt.Errorf("the branch %s in %s lacks objects, and cannot go back because %s", in.Branch, in.WorkTree, reason)
	case target == "":
		return git.UpdateRefs(ctx, in.Git(), "delete "+branch)
	}
	err := git.UpdateRefs(ctx, in.Git(), "update "+branch+" "+target+" "+in.visible, "update "+in.Refs+"/"+LandedRef+" "+target)
	if err == nil {
		in.refs[LandedRef] = target
	}
	return err
}

// cleanReflogs drops the entries that lead to missing objects, and no others.
func (in inspection) cleanReflogs(ctx context.Context) error {
	after, err := inspect(ctx, in.Repo)
	if err != nil {
		return err
	}
	maps.DeleteFunc(after.logs, func(_ string, logged []string) bool { return len(logged) == 0 })
	for refs := range slices.Chunk(slices.Sorted(maps.Keys(after.logs)), 100) {
		args := []string{"reflog", "expire", "--stale-fix", "--rewrite", "--expire=never", "--expire-unreachable=never"}
		if err := in.reader().WithEnv("GIT_REF_PARANOIA=0").Run(ctx, append(args, refs...)...); err != nil {
			return err
		}
	}
	return nil
}
