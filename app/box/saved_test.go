package box

import (
	"testing"

	"agentbox/e2e/rig/want"
	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/store"
	"agentbox/internal/text"
	"agentbox/teleport/work/savedwork"
)

func TestPickSaved(t *testing.T) {
	saved := func(id, name string) savedwork.Box {
		return savedwork.Box{Manifest: store.Manifest{Box: store.Box{ID: id, Name: name}}}
	}
	here := []savedwork.Box{saved("aaa111", "fix"), saved("aaa222", "fix")}
	elsewhere := []savedwork.Box{saved("bbb111", "fix"), saved("ccc111", "other")}
	for reference, id := range map[string]string{"fix": "aaa222", "FIX": "aaa222", "aaa1": "aaa111", "bbb": "bbb111", "other": "ccc111"} {
		found, err := pickSaved(here, elsewhere, reference)
		want.OK(t, err)
		want.Equal(t, found.Box.ID, id)
	}
	for reference, said := range map[string]string{"": "name one", "aaa": "name one", "cc": "no saved box", "absent": "no saved box"} {
		_, err := pickSaved(here, elsewhere, reference)
		want.Says(t, err, said)
	}
	found, err := pickSaved(here[:1], elsewhere, "")
	want.OK(t, err)
	want.Equal(t, found.Box.ID, "aaa111")
}

func TestOmissionsAreShownAsText(t *testing.T) {
	want.Equal(t, DescribeOmissions([]repoapi.Omission{
		{Reason: "\x1b[2J", Names: []text.Exact{"a"}},
		{Reason: repoapi.Dependencies, Names: []text.Exact{"dist/", "\x1b[2J\n"}, Count: 5},
	}), []string{`dependency and build folders: dist/, \x1b[2J\n and 3 more`})
}

func TestWhichCheckpointsAreDead(t *testing.T) {
	ready := store.Checkpoint{Name: "deps", Project: "/a", Ready: true}
	unfinished := store.Checkpoint{Name: "deps", Project: "/a"}
	otherProject := store.Checkpoint{Name: "deps", Project: "/b", Ready: true}
	want.Equal(t, whyCheckpointIsDead(unfinished, nil), "it was never finished")
	want.Equal(t, whyCheckpointIsDead(ready, []store.Checkpoint{ready}), "a newer one has replaced it")
	want.Equal(t, whyCheckpointIsDead(ready, []store.Checkpoint{unfinished, otherProject}), "")
}
