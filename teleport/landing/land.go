package landing

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/link"
	"agentbox/internal/store"
)

// Land fetches the box's branches into the private refs, and moves the visible branch. If that branch cannot move,
// held is the reason.
func (f *Fetcher) Land(ctx context.Context, repo store.Repo) (held string, err error) {
	if err := repo.CheckPresent(); err != nil {
		return "", err
	}
	held, err = f.land(ctx, repo)
	if err == nil || ctx.Err() != nil || errors.Is(err, link.ErrLost) || errors.Is(err, errQuota) {
		return held, err
	}
	// The user's `git gc` may have held a lock or deleted objects. Repair, and retry once.
	interfered := gcRunning(repo)
	repaired, repairErr := f.Repair(ctx, repo)
	if repairErr != nil || !repaired && !interfered {
		return held, errors.Join(err, repairErr)
	}
	return f.land(ctx, repo)
}

func (f *Fetcher) land(ctx context.Context, repo store.Repo) (held string, err error) {
	box, err := repoapi.OpBranches.Call(ctx, f.Client, repo.Path)
	if err != nil {
		return "", err
	}
	host, err := readHostRefs(ctx, repo)
	if err != nil {
		return "", err
	}
	// Each step runs even if the one before it failed, so that as much as possible lands.
	recoverErr := f.recoverLost(ctx, host)
	landErr := errors.Join(recoverErr, f.landRefs(ctx, host, box))
	tip, err := host.branchTarget(ctx)
	if err != nil || tip == "" || tip == host.visible {
		return "", errors.Join(landErr, err)
	}
	held, err = host.moveBranch(ctx, tip)
	return held, errors.Join(landErr, err)
}

// landRefs updates the host's landed refs to match the box's.
func (f *Fetcher) landRefs(ctx context.Context, host hostRefs, box repoapi.RepoRefs) error {
	maps.DeleteFunc(box.Refs, host.isUnusedBase)
	// Deletions go first, since a new branch may need an old one's name as a folder.
	deleted := map[string]string{}
	for name := range host.refs {
		if IsLanded(name) && box.Refs[name] == "" {
			deleted[name] = ""
		}
	}
	if err := host.setLanded(ctx, deleted); err != nil {
		return err
	}
	var overLimit error
	box.Refs, overLimit = host.changedRefs(box.Refs)
	if len(box.Refs) == 0 {
		return overLimit
	}
	err := f.fetchAll(ctx, host.Repo, box, func(refs map[string]string) error { return host.setLanded(ctx, refs) })
	return errors.Join(overLimit, err)
}

// changedRefs returns those of the box's refs that differ on the host. If the box has too many, it leaves out the new
// ones and also returns an error. HEAD and the box's branch are never left out.
func (h hostRefs) changedRefs(all map[string]string) (map[string]string, error) {
	changed := maps.Clone(all)
	maps.DeleteFunc(changed, func(name, _ string) bool { return !IsLanded(name) })
	reserved := []string{"HEAD", "heads/" + h.Branch}
	count := len(changed)
	for _, name := range reserved {
		if changed[name] == "" {
			count++
		}
	}
	maps.DeleteFunc(changed, func(name, id string) bool { return h.refs[name] == id })
	if count <= maxRefs {
		return changed, nil
	}
	maps.DeleteFunc(changed, func(name, _ string) bool { return h.refs[name] == "" && !slices.Contains(reserved, name) })
	return changed, fmt.Errorf("the box has %d refs, and at most %d can come to the host: its new branches land once it has deleted some", count, maxRefs)
}
