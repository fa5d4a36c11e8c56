package app

import (
	"errors"
	"io"
	"testing"

	"agentbox/app/queue"
	"agentbox/e2e/rig"
	"agentbox/e2e/rig/want"
	"agentbox/internal/guestapi"
	"agentbox/internal/store"
	"agentbox/teleport/work"
)

// openWithBoxes opens an App in an empty home that has only the records of these boxes. They have no machines.
func openWithBoxes(t *testing.T, boxes ...store.Box) *App {
	w := rig.NewWorld(t)
	t.Setenv("HOME", w.Home.Path)
	t.Setenv("AGENTBOX_HOME", w.Home.Join(".agentbox"))
	t.Chdir(w.Home.Path)
	a, err := Open(io.Discard)
	want.OK(t, err)
	for _, b := range boxes {
		b.ID = store.NewID()
		b.State = store.Stopped
		b.Provider = "local"
		b.Project = w.Home.Path
		want.OK(t, a.host.Store.Add(t.Context(), b))
	}
	return a
}

func finishedBox(name string) store.Box {
	b := store.Box{Name: name}
	b.Turn.State = queue.Done
	return b
}

func inboxRows(t *testing.T, a *App) []queue.Report {
	inbox, err := a.Inbox(t.Context(), "")
	want.OK(t, err)
	return inbox.Rows
}

func TestWhatApproveAndDenyDo(t *testing.T) {
	halted := func(kind store.HaltKind) func(*queue.Report) {
		return func(r *queue.Report) { r.Box.Halt = &store.Halt{Kind: kind} }
	}
	permissionPrompt := func(r *queue.Report) { r.Box.Turn.Dialog = guestapi.PermissionDialog }
	relayQuestion := func(r *queue.Report) { r.Approval = "3fa9c1" }
	notApprovable := func(r *queue.Report) { r.Approvable = false }
	type setUp = []func(*queue.Report)

	for name, c := range map[string]struct {
		setUp   setUp
		yes, no answerStep
	}{
		"an open question":              {setUp: setUp{notApprovable}, yes: nothingAsked, no: nothingAsked},
		"a push":                        {setUp: setUp{relayQuestion}, yes: answerRelay, no: answerRelay},
		"a push comes before a limit":   {setUp: setUp{relayQuestion, halted(store.OverBudget)}, yes: answerRelay, no: answerRelay},
		"a push comes before a prompt":  {setUp: setUp{relayQuestion, permissionPrompt}, yes: answerRelay, no: answerRelay},
		"a permission prompt":           {setUp: setUp{permissionPrompt}, yes: allowTool, no: refuseTool},
		"a used-up budget":              {setUp: setUp{halted(store.OverBudget)}, yes: doubleBudget, no: dismissBox},
		"a limit comes before a prompt": {setUp: setUp{halted(store.Repeating), permissionPrompt}, yes: continueWork, no: dismissBox},
		"an undelivered message":        {setUp: setUp{halted(store.Undelivered)}, yes: continueWork, no: dismissBox},
		"an interrupted loop":           {yes: continueWork, no: dismissBox},
	} {
		t.Run(name, func(t *testing.T) {
			r := queue.Report{Approvable: true}
			for _, change := range c.setUp {
				change(&r)
			}
			want.Equal(t, stepFor(r, true), c.yes)
			want.Equal(t, stepFor(r, false), c.no)
		})
	}
}

func TestDenyLeavesAStoppedAgentStoppedAndDismissesIt(t *testing.T) {
	b := finishedBox("spender")
	b.Budget = 100
	b.Halt = &store.Halt{Kind: store.OverBudget}
	a := openWithBoxes(t, b)

	_, err := a.Act(t.Context(), inboxRows(t, a)[0], Action{Kind: ActDeny, Reason: "too dear"})
	want.Says(t, err, "would not read a reason")
	result, err := a.Act(t.Context(), inboxRows(t, a)[0], Action{Kind: ActDeny})
	want.OK(t, err)
	want.Equal(t, result.String(), "Denied spender.")
	want.Equal(t, len(inboxRows(t, a)), 0)
	b, err = a.Find("spender")
	want.OK(t, err)
	want.Equal(t, b.Budget, 100)
	want.Equal(t, b.Halt.Kind, store.OverBudget)
}

func TestActionsOnAFinishedBox(t *testing.T) {
	a := openWithBoxes(t, finishedBox("tidy"))
	act := func(action Action) (Result, error) { return a.Act(t.Context(), inboxRows(t, a)[0], action) }

	for _, kind := range []ActionKind{ActApprove, ActDeny} {
		_, err := act(Action{Kind: kind})
		want.Says(t, err, "reply instead")
	}
	for _, action := range []Action{{Kind: ActPriority, Priority: "soon"}, {Kind: ActSend, Text: " "}} {
		_, err := act(action)
		want.Equal(t, errors.As(err, new(InputError)), true)
	}
	_, err := act(Action{Kind: "dance"})
	want.Equal(t, errors.Is(err, ErrUnknownAction), true)
	_, err = act(Action{Kind: ActSendBack})
	want.Says(t, err, "no agent has run")

	result, err := act(Action{Kind: ActPriority, Priority: "URGENT"})
	want.OK(t, err)
	want.Equal(t, result.String(), "The priority of tidy is urgent.")
	want.Equal(t, inboxRows(t, a)[0].Priority, "urgent")

	result, err = act(Action{Kind: ActDismiss})
	want.OK(t, err)
	want.Equal(t, result.String(), "Dismissed tidy.")
	want.Equal(t, len(inboxRows(t, a)), 0)
}

func TestAMergeIsSummedUpOverRepositories(t *testing.T) {
	want.Equal(t, describeMerges("x", nil).String(), "x has nothing to merge.")
	merges := []work.Merged{{Into: "lib-main", Commits: 1, Notes: []string{"A note."}}, {Into: "main", Commits: 2}}
	want.Equal(t, describeMerges("x", merges).String(), "Merged 3 commits from x into main. A note.")
}

func TestWhenAWaitIsOver(t *testing.T) {
	done := []queue.State{queue.Done}
	for name, c := range map[string]struct {
		report queue.Report
		states []queue.State
		over   bool
	}{
		"reached":                      {report: queue.Report{State: queue.Done}, states: done, over: true},
		"still working":                {report: queue.Report{State: queue.Working}, states: done},
		"not begun":                    {report: queue.Report{State: queue.Idle}, states: done},
		"stopped in another state":     {report: queue.Report{State: queue.Failed}, states: done, over: true},
		"an approval may yet be given": {report: queue.Report{State: queue.NeedsYou, Approval: "3fa9c1"}, states: done},
		"work may yet be sent":         {report: queue.Report{State: queue.Done}, states: []queue.State{queue.Working}},
	} {
		t.Run(name, func(t *testing.T) { want.Equal(t, waitIsOver(c.report, c.states), c.over) })
	}
}
