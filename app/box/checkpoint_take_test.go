package box

import (
	"testing"

	"agentbox/e2e/rig/want"
	"agentbox/internal/store"
)

func TestNewCheckpointBesideTheOthers(t *testing.T) {
	deps := store.Checkpoint{Name: "deps", Ready: true}
	fromBox := store.Checkpoint{Name: "from-box", Ready: true, ByBox: true}
	others := []store.Checkpoint{deps, {Name: "unfinished"}, fromBox, fromBox, fromBox}

	replaced, err := CheckpointOptions{Replace: true}.validate("deps", others)
	want.OK(t, err)
	want.Equal(t, replaced, []store.Checkpoint{deps})
	_, err = CheckpointOptions{}.validate("unfinished", others)
	want.OK(t, err)
	for name, message := range map[string]string{"deps": "--replace", NoCheckpoint: "cannot name", "a b": "cannot name"} {
		_, err := CheckpointOptions{}.validate(name, others)
		want.Says(t, err, message)
	}

	_, err = CheckpointOptions{byBox: true}.validate("more", others[:4])
	want.OK(t, err)
	_, err = CheckpointOptions{byBox: true}.validate("more", others)
	want.Says(t, err, "which is the limit")
}
