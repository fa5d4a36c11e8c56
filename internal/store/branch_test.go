package store

import (
	"errors"
	"fmt"
	"sync"
	"testing"

	"agentbox/e2e/rig/want"
)

func TestOnlyOneBoxGetsABranch(t *testing.T) {
	s := At(t.TempDir())
	add := func(name, commonDir, branch string) error {
		return s.Add(t.Context(), Box{ID: NewID(), Name: name, State: Creating, Repos: []Repo{{CommonDir: commonDir, Branch: branch}}})
	}
	failures := make([]error, 4)
	var group sync.WaitGroup
	for i := range failures {
		group.Go(func() { failures[i] = add(fmt.Sprint("racer", i), "/app/.git", "topic") })
	}
	group.Wait()
	boxes, err := s.List()
	want.OK(t, err)
	want.Equal(t, len(boxes), 1)
	want.Says(t, errors.Join(failures...), "box "+boxes[0].Name+" already works on the branch topic")
	want.OK(t, add("other-branch", "/app/.git", "main"))
	want.OK(t, add("other-repository", "/lib/.git", "topic"))
}
