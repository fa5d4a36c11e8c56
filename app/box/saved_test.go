package box

import (
	"testing"

	"agentbox/e2e/rig/want"
	"agentbox/internal/store"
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
	for reference, message := range map[string]string{"": "name one", "aaa": "name one", "cc": "no saved box", "absent": "no saved box"} {
		_, err := pickSaved(here, elsewhere, reference)
		want.Says(t, err, message)
	}
	found, err := pickSaved(here[:1], elsewhere, "")
	want.OK(t, err)
	want.Equal(t, found.Box.ID, "aaa111")
}
