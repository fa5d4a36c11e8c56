package app

import (
	"testing"

	"agentbox/e2e/rig/want"
	"agentbox/internal/store"
)

func TestAnAgentReachesOnlyDelegatedTasks(t *testing.T) {
	usersTask := finishedBox("users-task")
	usersTask.Task = &store.Task{}
	delegated := finishedBox("poet")
	delegated.Task = &store.Task{Delegated: true}
	delegated.Halt = &store.Halt{Kind: store.Repeating, Reason: "It repeats itself."}
	tasks := openWithBoxes(t, finishedBox("users-box"), usersTask, delegated).Delegated
	ctx := t.Context()

	all, err := tasks.List(ctx)
	want.OK(t, err)
	want.Equal(t, len(all), 1)
	found, err := tasks.Find(ctx, "POET")
	want.OK(t, err)
	want.Equal(t, found.Name, "poet")

	for _, name := range []string{"users-box", "users-task", "1", ""} {
		_, waitErr := tasks.Wait(ctx, name, 0)
		_, diffErr := tasks.Diff(ctx, name, false)
		_, sendErr := tasks.Send(ctx, name, "hello")
		_, destroyErr := tasks.Destroy(ctx, name)
		for _, err := range []error{waitErr, diffErr, sendErr, destroyErr} {
			want.Says(t, err, "no delegated task is named")
		}
	}
	_, err = tasks.Send(ctx, "poet", "go on")
	want.Says(t, err, "only the user can let it go on")
}
