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
		admit := func([]Checkpoint) error { return nil }
		for _, folder := range []string{"state", "checkpoints", "usage"} {
			dir, err := s.Dir(folder)
			want.OK(t, err)
			want.OK(t, os.WriteFile(filepath.Join(dir, "bad.json"), []byte(content), 0o600))
		}
		want.OK(t, s.Add(t.Context(), Box{ID: "good", Name: "good"}))
		want.OK(t, s.PutCheckpoint(t.Context(), Checkpoint{ID: "good"}, admit))
		want.OK(t, s.PutUsage(Usage{Box: "good"}))

		boxes, _ := s.List()
		usage, _ := s.AllUsage()
		checkpoints, err := s.Checkpoints()
		want.OK(t, err)
		want.Equal(t, [3]int{len(boxes), len(usage), len(checkpoints)}, [3]int{1, 1, 1})
		want.Says(t, s.Unreadable(), "state/bad.json is damaged", "checkpoints/bad.json is damaged", "usage/bad.json is damaged", "delete it")
	}
}

func TestStateFollowsAProjectToItsNewPath(t *testing.T) {
	s := At(t.TempDir())
	admit := func([]Checkpoint) error { return nil }
	want.OK(t, s.Remember(t.Context(), "/old", func(a *Answers) { a.WizardSeen = true }))
	want.OK(t, s.PutCheckpoint(t.Context(), Checkpoint{ID: "a", Project: "/old"}, admit))
	want.OK(t, s.PutCheckpoint(t.Context(), Checkpoint{ID: "b", Project: "/other"}, admit))
	want.OK(t, s.MoveAnswers(t.Context(), "/old", "/new"))
	want.OK(t, s.MoveCheckpoints(t.Context(), "/old", "/new", func(Checkpoint) bool { return true }))

	for project, seen := range map[string]bool{"/old": false, "/new": true} {
		answers, err := s.Answers(project)
		want.OK(t, err)
		want.Equal(t, answers.WizardSeen, seen)
	}
	checkpoints, err := s.Checkpoints()
	want.OK(t, err)
	want.Equal(t, checkpoints[0].Project+" "+checkpoints[1].Project, "/new /other")
}
