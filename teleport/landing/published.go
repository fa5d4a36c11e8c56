package landing

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/store"
	"agentbox/internal/text"
)

// A published commit is one that a remote had at the tip of a branch that the box follows, such as its upstream, when
// the box fetched. The relay saw that itself, so unlike the box's tracking refs it shows that the commit is not the box's work.
const (
	publishedList = "published"
	// publishedTagsList has the ids of the remotes' tags, which a fetch brings along.
	publishedTagsList = "published-tags"
	// PublishedRefs pin such commits for a saved box, which has no notes. Each is named by its id.
	PublishedRefs = TrackingRefs + "/published/"
	// maxPublished is how many of the newest are used.
	maxPublished = 200
)

// RecordPublished records a remote's tags, and those of its branches that the box follows. refs has their full names.
func RecordPublished(ctx context.Context, repo store.Repo, remote string, refs map[string]string) error {
	h, err := readHostRefs(ctx, repo)
	if err != nil {
		return err
	}
	// A commit that the box has pushed to one of those branches stays its work.
	ownTips, err := RecordedTips(repo)
	if err != nil {
		return err
	}
	known := slices.AppendSeq(slices.Concat(h.published, ownTips), maps.Values(h.refs))
	var commits []string
	for name := range text.Under(h.refs, TrackingRefs+"/remotes/"+remote+"/") {
		boxesPushThere := name == repo.Branch || strings.HasPrefix(name, BranchPrefix)
		if id := refs["refs/heads/"+name]; id != "" && !boxesPushThere && !slices.Contains(known, id) {
			commits = append(commits, id)
		}
	}
	tags := slices.Collect(maps.Values(text.Under(refs, "refs/tags/")))
	return errors.Join(appendToList(repo, publishedList, commits...), recordTags(repo, tags))
}

func recordTags(repo store.Repo, ids []string) error {
	listed, err := readList(repo, publishedTagsList)
	if err != nil {
		return err
	}
	isListed := text.SetOf(listed)
	return appendToList(repo, publishedTagsList, slices.DeleteFunc(ids, func(id string) bool { return isListed[id] })...)
}

func readPublished(repo store.Repo) ([]string, error) {
	commits, err := readList(repo, publishedList)
	return commits[max(0, len(commits)-maxPublished):], err
}

// PublishedCommits lists the published commits that the host has, as it does once they are in a history that has landed.
func PublishedCommits(ctx context.Context, repo store.Repo) ([]string, error) {
	commits, err := readPublished(repo)
	if err != nil {
		return nil, err
	}
	return git.ExistingIDs(ctx, repo.Git().WithEnv("GIT_NO_LAZY_FETCH=1"), commits...)
}

// CopyPublished gives a clone of a box that box's published commits and tags.
func CopyPublished(from, to store.Repo) error {
	for _, list := range []string{publishedList, publishedTagsList} {
		ids, err := readList(from, list)
		if err = errors.Join(err, appendToList(to, list, ids...)); err != nil {
			return err
		}
	}
	return nil
}

// isPin reports whether a private ref, named without its prefix, keeps a commit that the box was given.
func isPin(name string) bool { return name == StartRef || strings.HasPrefix(name, TrackingRefs+"/") }

// isGiven reports whether the box was given a commit as the tip of a ref, by the host or by a remote.
func (h hostRefs) isGiven(commit string) bool {
	for name, id := range h.refs {
		if id == commit && isPin(name) {
			return true
		}
	}
	return slices.Contains(h.published, commit)
}

// isUnusedBase reports whether a ref of the box is a branch that came from the host, and has never had a commit of the box's.
func (h hostRefs) isUnusedBase(name, commit string) bool {
	isBase := strings.HasPrefix(name, "heads/") && h.refs[TrackingRefs+"/"+name] != ""
	return isBase && h.refs[name] == "" && h.isGiven(commit)
}

// RemoveGiven takes the remotes' tags and the unused base branches out of the refs that a box is about to save. The
// box's archive has those refs, but not the commits of branches. So a published commit is saved under PublishedRefs.
func RemoveGiven(ctx context.Context, repo store.Repo, refs map[string]string) error {
	tags, err := readList(repo, publishedTagsList)
	if err != nil {
		return err
	}
	isPublished := text.SetOf(tags)
	maps.DeleteFunc(refs, func(name, id string) bool { return strings.HasPrefix(name, "tags/") && isPublished[id] })

	h, err := readHostRefs(ctx, repo)
	if err != nil {
		return err
	}
	for name, id := range maps.Clone(refs) {
		if !h.isUnusedBase(name, id) {
			continue
		}
		delete(refs, name)
		if slices.Contains(h.published, id) {
			refs[PublishedRefs+id] = id
		}
	}
	return nil
}
