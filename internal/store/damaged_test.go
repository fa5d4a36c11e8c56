package store

import (
	"os"
	"path/filepath"
	"testing"

	"agentbox/e2e/rig/want"
)

func TestOneDamagedRecordOfEachKindHidesNoOthers(t *testing.T) {
	for _, content := range []string{"", "{}", "null", "[]", `{"version":1}`, `{"id":"other","box":"other"}`, "{\n  \"version\": 1,\n  \"id\": \"ba"} {
		s := At(t.TempDir())
		validate := func([]Checkpoint) error { return nil }
		for _, folder := range []string{"state", "checkpoints", "usage"} {
			dir, err := s.Dir(folder)
			want.OK(t, err)
			want.OK(t, os.WriteFile(filepath.Join(dir, "bad.json"), []byte(content), 0o600))
		}
		want.OK(t, s.Add(t.Context(), Box{ID: "good", Name: "good"}))
		want.OK(t, s.Checkpoints.Put(t.Context(), Checkpoint{ID: "good"}, validate))
		want.OK(t, s.Usage.Put(Usage{Box: "good"}))

		boxes, _ := s.List()
		usage, _ := s.Usage.List()
		checkpoints, err := s.Checkpoints.List()
		want.OK(t, err)
		want.Equal(t, [3]int{len(boxes), len(usage), len(checkpoints)}, [3]int{1, 1, 1})
		want.Says(t, s.Unreadable(), "state/bad.json is damaged", "checkpoints/bad.json is damaged", "usage/bad.json is damaged", "delete it")
	}
}

func TestStateFollowsAProjectToItsNewPath(t *testing.T) {
	s := At(t.TempDir())
	validate := func([]Checkpoint) error { return nil }
	want.OK(t, s.Answers.Update(t.Context(), "/old", func(a *Answers) { a.WizardSeen = true }))
	want.OK(t, s.Checkpoints.Put(t.Context(), Checkpoint{ID: "a", Project: "/old"}, validate))
	want.OK(t, s.Checkpoints.Put(t.Context(), Checkpoint{ID: "b", Project: "/other"}, validate))
	want.OK(t, s.Answers.Move(t.Context(), "/old", "/new"))
	want.OK(t, s.Checkpoints.Move(t.Context(), "/old", "/new", func(Checkpoint) bool { return true }))

	for project, seen := range map[string]bool{"/old": false, "/new": true} {
		answers, err := s.Answers.Get(project)
		want.OK(t, err)
		want.Equal(t, answers.WizardSeen, seen)
	}
	checkpoints, err := s.Checkpoints.List()
	want.OK(t, err)
	want.Equal(t, checkpoints[0].Project+" "+checkpoints[1].Project, "/new /other")
}
