package landing

import (
	"context"
	"maps"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/store"
	"agentbox/internal/text"
)

const (
	// droppedRefs pin the commits that had landed and that the box has since rewritten or deleted.
	// Each is named by its id, and none is in the history of another.
	droppedRefs = "dropped/"
	// maxDropped limits the number of those refs. Past it, they are replaced by one commit that has them all as
	// parents.
	maxDropped = 100
)

// setLanded moves landed refs, or deletes those with an empty id. In the same transaction it pins the commits that
// they no longer reach. The objects must already be on the host.
func (h hostRefs) setLanded(ctx context.Context, changes map[string]string) error {
	if len(changes) == 0 {
		return nil
	}
	if err := h.recordBranchTip(changes); err != nil {
		return err
	}
	next := maps.Clone(h.refs)
	maps.Copy(next, changes)
	return h.replacePinning(ctx, next, h.landedTips())
}

// landedTips lists the commits of the landed refs and the dropped refs.
func (h hostRefs) landedTips() (tips []string) {
	for name, id := range h.refs {
		if IsLanded(name) || strings.HasPrefix(name, droppedRefs) {
			tips = append(tips, id)
		}
	}
	return tips
}

// replacePinning replaces the private refs with next, and adds a dropped ref for each commit in earlier that next does
// not reach.
func (h hostRefs) replacePinning(ctx context.Context, next map[string]string, earlier []string) error {
	dropped, err := h.refsToPin(ctx, next, earlier)
	if err != nil {
		return err
	}
	maps.DeleteFunc(next, func(name, id string) bool { return id == "" || strings.HasPrefix(name, droppedRefs) })
	maps.Copy(next, dropped)
	return h.replaceRefs(ctx, next)
}

// recordBranchTip records the current tip of the box's branch, if changes will move or delete it.
func (h hostRefs) recordBranchTip(changes map[string]string) error {
	branch := "heads/" + h.Branch
	if _, moves := changes[branch]; !moves || h.refs[branch] == "" {
		return nil
	}
	return RecordTips(h.Repo, h.refs[branch])
}

// replaceRefs replaces the private refs with next, in one transaction.
func (h hostRefs) replaceRefs(ctx context.Context, next map[string]string) error {
	var updates, deletions []string
	for name, id := range next {
		if h.refs[name] != id {
			updates = append(updates, "update "+h.Refs+"/"+name+" "+id)
		}
	}
	for name := range h.refs {
		if next[name] == "" {
			deletions = append(deletions, "delete "+h.Refs+"/"+name)
		}
	}
	// With a reflog, the user can see when the box rewrote a branch.
	repo := h.Git().WithConfig("core.logAllRefUpdates", "always")
	if err := git.UpdateRefs(ctx, repo, append(updates, deletions...)...); err != nil {
		return err
	}
	clear(h.refs)
	maps.Copy(h.refs, next)
	return nil
}

// refsToPin returns the dropped refs that are needed so that none of earlier is lost when the private refs become next.
func (h hostRefs) refsToPin(ctx context.Context, next map[string]string, earlier []string) (map[string]string, error) {
	candidates := text.SetOf(earlier)
	var kept []string
	for name, id := range next {
		if id != "" && (IsLanded(name) || isPin(name)) {
			delete(candidates, id)
			kept = append(kept, "^"+id)
		}
	}
	if len(candidates) == 0 {
		return nil, nil
	}
	revisions := slices.AppendSeq(kept, maps.Keys(candidates))
	out, err := h.Git().WithEnv("GIT_NO_REPLACE_OBJECTS=1").Pipe(ctx, git.Join(revisions, '\n'), "rev-list", "--parents", "--stdin")
	if err != nil {
		return nil, err
	}
	tips := tipsOf(git.Split(out, '\n'))
	if len(tips) > maxDropped {
		joined, err := git.CommitTree(ctx, h.Git().AsAgentbox(), tips[0]+"^{tree}", "Commits that the box rewrote or deleted", tips...)
		return map[string]string{droppedRefs + joined: joined}, err
	}
	dropped := map[string]string{}
	for _, id := range tips {
		dropped[droppedRefs+id] = id
	}
	return dropped, nil
}

// tipsOf parses the output of `rev-list --parents`, and returns the commits that are not a parent of another.
func tipsOf(lines []string) []string {
	isParent := map[string]bool{}
	var commits []string
	for _, line := range lines {
		ids := strings.Fields(line)
		commits = append(commits, ids[0])
		for _, parent := range ids[1:] {
			isParent[parent] = true
		}
	}
	return slices.DeleteFunc(commits, func(id string) bool { return isParent[id] })
}

// DroppedRefs returns the refs that are needed to keep every commit that has ever landed, and those in others, given
// that the branches and HEAD in kept are saved.
func DroppedRefs(ctx context.Context, repo store.Repo, kept map[string]string, others []string) (map[string]string, error) {
	h, err := readHostRefs(ctx, repo)
	if err != nil {
		return nil, err
	}
	// Earlier releases kept rewritten commits only in the reflogs.
	var logged []string
	for name := range h.refs {
		if IsLanded(name) {
			logged = append(logged, repo.Refs+"/"+name)
		}
	}
	if len(logged) > 0 {
		out, err := repo.Git().Pipe(ctx, git.Join(logged, '\n'), "rev-list", "--walk-reflogs", "--stdin")
		if err != nil {
			return nil, err
		}
		others = slices.Concat(others, strings.Fields(out))
	}
	// Skip commits that are missing, so that the others can still be saved.
	present, err := git.ExistingIDs(ctx, repo.Git(), slices.Concat(others, h.landedTips())...)
	if err != nil {
		return nil, err
	}
	return h.refsToPin(ctx, kept, present)
}
