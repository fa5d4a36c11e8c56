package teleport

import (
	"fmt"
	"maps"
	"testing"

	"agentbox/e2e/rig/want"
	"agentbox/internal/store"
)

func TestTheLimitOnRefsCountsThoseThatHaveLanded(t *testing.T) {
	host := private{Repo: store.Repo{Branch: "own"}, refs: map[string]string{}}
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
	nested := Holding{Refs: map[string]string{"HEAD": "a", "heads/main": "a", "tags/v1": "a"}}
	want.Says(t, (&Fetcher{}).Bring(t.Context(), store.Repo{}, "refs/saved", nested, maxRefs-1), "2001 refs")
}
