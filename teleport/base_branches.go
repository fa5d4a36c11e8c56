package teleport

import (
	"context"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"agentbox/internal/git"
	"agentbox/internal/text"
)

// A base branch is a branch of the host's that a box has besides its own: the one that it starts from, that one's
// upstream if it is local, and the default branch. It adds no commit to those that the box gets.

// refPlan says which refs a box gets besides its own branch and tags.
type refPlan struct {
	// tracking holds the remote-tracking and replace refs.
	tracking map[string]string
	// remoteHeads maps the HEAD of each remote to its target.
	remoteHeads map[string]string
	// bases are the base branches, each at the commit that it has in the box.
	bases []branch
	// shortened names the base branches that have more commits on the host.
	shortened []string
}

// baseRefs maps the base branches' full names to their commits.
func (p refPlan) baseRefs() map[string]string {
	refs := map[string]string{}
	for _, b := range p.bases {
		refs[localPrefix+b.name] = b.id
	}
	return refs
}

// all returns the tracking refs and the base branches.
func (p refPlan) all() map[string]string {
	refs := p.baseRefs()
	maps.Copy(refs, p.tracking)
	return refs
}

// planRefs chooses the refs for a box that gets depth commits of history, or all if that is 0. It changes nothing in k.
func (k *checkout) planRefs(ctx context.Context, finder branchFinder, depth int) (refPlan, error) {
	defaultBranch, _ := finder.defaultBranch(k.source.remote, k.CommonDir)
	plan := planTracking(finder, k.source.upstream, defaultBranch.upstream)

	source, _ := finder.localOrOn(k.source.remote, k.source.name)
	wanted := []branch{source, defaultBranch}
	if name, isLocal := strings.CutPrefix(k.source.upstream, localPrefix); isLocal {
		upstream, _ := finder.local(name)
		wanted = append(wanted, upstream)
	}
	sent := sentHistory{repo: k.Git().WithEnv("GIT_NO_REPLACE_OBJECTS=1"), start: k.Start, depth: depth}
	sent.tips = slices.AppendSeq(git.NonEmpty(k.Start), maps.Values(text.Under(plan.tracking, remotePrefix)))
	taken := []string{k.Branch}
	for _, b := range wanted {
		clashes := slices.ContainsFunc(taken, func(name string) bool { return namesClash(name, b.name) })
		// The manifest is JSON, which holds only UTF-8.
		if b.id == "" || clashes || !utf8.ValidString(b.name) {
			continue
		}
		taken = append(taken, b.name)
		commit, err := sent.newestOf(ctx, b.id)
		if err != nil {
			return plan, err
		}
		if commit != b.id {
			plan.shortened = append(plan.shortened, b.name)
		}
		if b.id, err = sent.withinDepth(ctx, commit, plan.tracking[b.upstream]); err != nil {
			return plan, err
		} else if b.id != "" {
			plan.bases = append(plan.bases, b)
		}
	}
	return plan, nil
}

// planTracking picks the given upstreams, each remote's default branch, and any replacements of commits.
func planTracking(finder branchFinder, upstreams ...string) refPlan {
	plan := refPlan{tracking: map[string]string{}, remoteHeads: map[string]string{}}
	for name, r := range finder.refs {
		if strings.HasPrefix(name, "refs/replace/") {
			plan.tracking[name] = r.id
		}
	}
	wanted := upstreams
	for _, remote := range finder.remotes() {
		prefix := remotePrefix + remote + "/"
		if target := finder.refs[prefix+"HEAD"].target; strings.HasPrefix(target, prefix) {
			plan.remoteHeads[prefix+"HEAD"] = target
			wanted = append(wanted, target)
		} else {
			// Only a clone records the default branch; a remote that was added by hand has none.
			wanted = append(wanted, prefix+"main", prefix+"master")
		}
	}
	for _, name := range wanted {
		if r, ok := finder.refs[name]; ok && strings.HasPrefix(name, remotePrefix) {
			plan.tracking[name] = r.id
		}
	}
	return plan
}

// namesClash reports whether git cannot have both branches.
func namesClash(a, b string) bool {
	return strings.HasPrefix(a+"/", b+"/") || strings.HasPrefix(b+"/", a+"/")
}

// sentHistory is the history that a box gets: that of tips, which include start, down to depth.
type sentHistory struct {
	repo  git.Repo
	start string
	tips  []string
	depth int
}

// newestOf returns the newest commit in the history of tip that is also in that of the tips, or "".
func (h sentHistory) newestOf(ctx context.Context, tip string) (string, error) {
	if slices.Contains(h.tips, tip) {
		return tip, nil
	}
	shared, err := h.mergeBases(ctx, tip, h.tips)
	if len(shared) > 1 && h.start != "" {
		// Only the one that is shared with the start gives `git diff main...HEAD` the host's result.
		withStart, startErr := h.mergeBases(ctx, tip, []string{h.start})
		shared = append(withStart, shared...)
		err = startErr
	}
	if len(shared) == 0 {
		return "", err
	}
	return shared[0], err
}

func (h sentHistory) mergeBases(ctx context.Context, commit string, others []string) ([]string, error) {
	if len(others) == 0 {
		return nil, nil
	}
	out, err := h.repo.Pipe(ctx, nil, append([]string{"merge-base", "--all", commit}, others...)...)
	if git.ExitCode(err) == 1 {
		return nil, nil
	}
	return git.Split(out, '\n'), err
}

// withinDepth returns commit if the box gets it, and otherwise fallback.
func (h sentHistory) withinDepth(ctx context.Context, commit, fallback string) (string, error) {
	if commit == "" {
		return fallback, nil
	} else if h.depth == 0 || slices.Contains(h.tips, commit) {
		return commit, nil
	}
	kept, _, err := shallowBoundary(ctx, h.repo, depthsOf(h.tips, h.depth))
	if kept[commit] == 0 {
		return fallback, err
	}
	return commit, err
}
