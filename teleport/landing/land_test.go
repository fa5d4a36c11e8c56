package landing

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"agentbox/e2e/rig/want"
	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/store"
)

func TestTheLimitOnRefsCountsThoseThatHaveLanded(t *testing.T) {
	host := hostRefs{Repo: store.Repo{Branch: "own"}, refs: map[string]string{}}
	box := map[string]string{"HEAD": "a", "heads/own": "a"}
	for i := len(box); i < maxRefs; i++ {
		box[fmt.Sprint("heads/", i)] = "a"
	}
	changed, err := host.changedRefs(box)
	want.OK(t, err)
	want.Equal(t, len(changed), maxRefs)
	maps.Copy(host.refs, changed)

	maps.Copy(box, map[string]string{"heads/one-more": "a", "heads/own": "b", "heads/7": "b"})
	changed, err = host.changedRefs(box)
	want.Says(t, err, "2001 refs")
	want.Equal(t, changed, map[string]string{"heads/own": "b", "heads/7": "b"})

	delete(box, "heads/8")
	changed, err = host.changedRefs(box)
	want.OK(t, err)
	want.Equal(t, changed["heads/one-more"], "a")
}

func TestTheLimitOnSavedRefsCountsNestedRepositories(t *testing.T) {
	t.Parallel()
	nested := repoapi.RepoWork{Refs: map[string]string{"HEAD": "a", "heads/main": "a", "tags/v1": "a"}}
	want.Says(t, (&Fetcher{}).SaveRefs(t.Context(), store.Repo{}, "refs/saved", nested, maxRefs-1), "2001 refs")
}

func TestTipsAreTheCommitsWithoutChildren(t *testing.T) {
	got := tipsOf([]string{"merge left right", "left base", "right base", "alone base", "root"})
	want.Equal(t, fmt.Sprint(got), "[merge alone root]")
}

func TestAListOfCommitsDropsItsOlderHalfPastTheLimit(t *testing.T) {
	repo := store.Repo{CommonDir: t.TempDir(), Refs: PrivateRefs + "x"}
	var ids []string
	for i := range maxListed + 1 {
		ids = append(ids, fmt.Sprintf("%040x", i+1))
	}
	want.OK(t, appendToList(repo, tipsList, ids[:maxListed]...))
	want.OK(t, appendToList(repo, tipsList, ids[maxListed]))
	listed, err := readList(repo, tipsList)
	want.OK(t, err)
	want.Equal(t, slices.Equal(listed, ids[maxListed/2:]), true)
}
