//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/mockmodel"
	"agentbox/e2e/rig/want"
)

// awaitInbox waits until one row of the inbox has all the texts.
func awaitInbox(t *testing.T, dir rig.Dir, texts ...string) {
	t.Helper()
	rig.Eventually(t, func() error {
		var rows []struct{ Name, State, Question, Result string }
		dir.TryAgentbox("inbox", "--json").JSON(&rows)
		for _, row := range rows {
			found := true
			for _, text := range texts {
				found = found && strings.Contains(fmt.Sprint(row), text)
			}
			if found {
				return nil
			}
		}
		return fmt.Errorf("no row of the inbox has all of %q: %v", texts, rows)
	})
}

// approveInInbox approves the question of a box in the first or second row.
func approveInInbox(dir rig.Dir, box string) {
	inbox := dir.Terminal("agentbox", "inbox")
	inbox.Await(box + " needs-you")
	inbox.Press("j")
	inbox.Await("> " + box)
	inbox.Await("y approve")
	inbox.Press("y")
}

func TestClaudeForkFromAWorktreeWaitsForItsPlan(t *testing.T) {
	t.Parallel()
	u := newClaudeUser(t, "app")
	u.onHost(u.app, "claude", "--worktree", "feat", "--permission-mode", "plan", "-p", "Plan it. @@say Planning.")
	u.app.Sh(`mkdir -p ~/.claude/plans; slug=$(grep -hom1 '"slug":"[^"]*' ~/.claude/projects/*/*.jsonl | cut -d'"' -f4); echo 'Step one' >~/.claude/plans/$slug.md`)
	worktree := u.app.Sub(".claude/worktrees/feat")
	worktree.Sh("git commit -q --allow-empty -m 'In the worktree'; echo wip >wip.txt")
	u.app.Write("only-in-main.txt", "")
	u.Home.Write("plan.md", "Mind the gap")

	u.model.On(`You are still in plan mode`, "sh pwd; cat ~/agentbox-plan.md", `tool Write {"file_path": "/workspace/early", "content": ""}`)
	u.app.TryAgentbox("fork", "local", "-y", "-n", "plan", "--plan", u.Home.Join("plan.md")).Fails(0, "the worktree "+worktree.Path)
	box := u.Box("plan")
	awaitInbox(t, u.app, "needs-you", "May it use Write? /workspace/early")
	u.awaitTurns("Planning.", `/workspace\nMind the gap`)
	u.awaitRecorded("plan", "/workspace/early")

	u.app.Agentbox("stop", "plan")
	u.app.Agentbox("start", "plan")
	u.app.Terminal("agentbox", "attach", "plan").Await("plan mode on")
	u.app.Agentbox("send", "plan", "@@sh touch early")
	awaitInbox(t, u.app, "needs-you", "May it use Bash? touch early")
	box.Sh(`sed -i 's/Step one/Step two/' ~/.claude/plans/*.md`)
	expect(t, u.app.Agentbox("fork", "--back", "plan"), "--permission-mode plan", "cd "+worktree.Path)
	want.Equal(t, u.app.Sh("sort ~/.claude/plans/*"), "Step one\nStep two")

	u.app.Agentbox("send", "plan", `@@tool ExitPlanMode {} @@tool Write {"file_path": "/workspace/late", "content": ""} @@sh git add late; git commit -m Late @@say Built.`)
	awaitInbox(t, u.app, "needs-you", "May it carry out this plan?", "Step two")
	want.Equal(t, box.Sh("git log -1 --format=%s; git status --short"), "In the worktree\n?? wip.txt")
	approveInInbox(u.app, "plan")
	awaitInbox(t, u.app, "done", "Built.")
	want.Equal(t, box.Sh("git log -1 --format=%s"), "Late")
	u.awaitRecorded("plan", "Built.")

	box.Sh("echo theirs >notes.txt")
	expectFilesComeBack(t, worktree, u.app, "plan")
}

// expectFilesComeBack needs a box that has committed the file late, and has not committed notes.txt.
// elsewhere is another checkout of the repository.
func expectFilesComeBack(t *testing.T, checkout, elsewhere rig.Dir, box string) {
	t.Helper()
	const state = "git log -1 --format=%s; git status --short"
	before := checkout.Sh(state)
	unasked := checkout.TryAgentbox("fork", "--back", box, "-y")
	unasked.Fails(0, "--with-files")
	expect(t, unasked.Stdout, "lacks the box", "in 2 files", "agentbox/"+box+" has 1 commit", "uncommitted work is still in the box")
	if strings.Contains(unasked.Stdout, "--permission-mode") {
		t.Errorf("the conversation has left plan mode, but is resumed with %s", unasked.Stdout)
	}
	term := checkout.Terminal("agentbox", "fork", "--back", box)
	term.Await("Bring the box's files")
	term.Press("Enter")
	term.Await("lacks the box's changes, in 2 files")
	want.Equal(t, checkout.Sh(state), before)

	checkout.Write("notes.txt", "mine")
	undo := "cd " + checkout.Path + " && agentbox undo"
	partly := elsewhere.TryAgentbox("fork", "--back", box, "--with-files")
	partly.Fails(1, "Merged 1 commit", "`"+undo+"`", "The checkout at "+checkout.Path+" lacks", "the commits are here", "conflicts with yours in notes.txt")
	expect(t, partly.Stdout, "claude --resume", "changes, in 1 file. The uncommitted work is still in the box")
	checkout.Sh("rm notes.txt")
	elsewhere.Sh(undo + " -y")

	term = checkout.Terminal("agentbox", "fork", "--back", box)
	term.Await("Files: late and notes.txt")
	term.Await("and `agentbox undo` takes them back")
	term.Enter("y")
	term.Await("This checkout has the box's changes.")
	want.Equal(t, checkout.Sh(state), "Late\n?? notes.txt\n?? wip.txt")
	expect(t, checkout.Agentbox("fork", "--back", box), "This checkout has the box")
	checkout.Sh("agentbox undo -y; agentbox undo -y")
	want.Equal(t, checkout.Sh(state), before)
}

// expectRefusedInPlanMode waits until the box's agent has stopped, and checks that it could read, and has written nothing.
func expectRefusedInPlanMode(t *testing.T, w *rig.World, model *rig.Model, box, question string) {
	t.Helper()
	awaitInbox(t, w.Home, box, "needs-you", question)
	want.Equal(t, w.Box(box).Sh("git status --short"), "")
	if !model.Received(mockmodel.Result, "Plan mode is on") || !model.Received(mockmodel.Result, "copy in /workspace") {
		t.Errorf("want a read to run and a write to be refused, but the model got %v", model.Requests()[len(model.Requests())-1].Turns)
	}
}
