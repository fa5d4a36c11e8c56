//go:build full

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/mockmodel"
	"agentbox/e2e/rig/want"
)

type report struct {
	Name, State, Priority, Title, Result, Question string
	Messages                                       int
}

func reports(dir rig.Dir, command ...string) (all []report) {
	dir.TryAgentbox(append(command, "--json")...).JSON(&all)
	return all
}

func namesOf(all []report) string {
	var names []string
	for _, r := range all {
		names = append(names, r.Name)
	}
	return strings.Join(names, " ")
}

// withAgents is a user whose boxes run the real agents against a scripted model.
func withAgents(t *testing.T, provider string) (*rig.World, *rig.Model, rig.Dir) {
	w := rig.NewWorldOn(t, provider)
	w.InstallAgents()
	w.Home.Agentbox("config", "set", "--global", "box.provider", provider)
	return w, w.ServeModel(), w.Project("app")
}

// withScriptAgent adds the agent "sh", which runs its prompt.
func withScriptAgent(t *testing.T) (*rig.World, rig.Dir) {
	w := rig.NewWorldOn(t, "local")
	w.Home.Write(".agentbox/config.yaml", "box: {provider: local}\nagents: {sh: {command: [bash], headless: [bash, -ec]}}\n")
	return w, w.Project("app")
}

func setSlots(dir rig.Dir, n int) {
	dir.Agentbox("config", "set", "--global", "queue.maxConcurrent", fmt.Sprint(n))
}

func TestTwentyTasksOutliveTheRelay(t *testing.T) {
	const tasks = 20
	const limit = 3
	w, model, app := withAgents(t, "docker")
	w.Timeout *= 3
	priorities := []string{"urgent", "high", "medium", "low"}
	agents := []string{"claude", "codex", "codex", "claude", "codex", "codex", "opencode"}
	setSlots(app, 0)
	var order []int
	for i := range tasks {
		app.Write("queued.txt", fmt.Sprint(i))
		app.Agentbox(agents[i%len(agents)], "-n", fmt.Sprint("t", i), "--priority", priorities[3-i%4], "-i",
			fmt.Sprintf("Task <%d> @@sh cat queued.txt >>done.txt; git add done.txt; git commit -m done @@say Finished.", i))
		order = append(order, i)
	}
	slices.SortStableFunc(order, func(a, b int) int { return b%4 - a%4 })

	setSlots(app, limit)
	for _, midway := range []int{order[3], order[9]} {
		app.Agentbox("agent", "wait-for", "working,done", fmt.Sprint("t", midway))
		killRelay(t, app)
	}
	ended := reports(app, "queue", "wait")
	want.Equal(t, len(ended), tasks)
	for _, r := range ended {
		want.Equal(t, r.State+" "+r.Result, "done Finished.")
		// Each task ran once, on the checkout as it was when the task was queued.
		want.Equal(t, app.Sh("git show agentbox/"+r.Name+":done.txt; git rev-list --count main..agentbox/"+r.Name), r.Name[1:]+"1")
	}

	// In the model's log, a task runs from its prompt until its tool's result.
	begun := map[int]bool{}
	open := map[int]bool{}
	for _, request := range model.Requests() {
		for place, i := range order {
			if !slices.ContainsFunc(request.Turns, func(turn mockmodel.Turn) bool { return strings.Contains(turn.Text, fmt.Sprintf("Task <%d>", i)) }) {
				continue
			}
			if !begun[i] {
				begun[i] = true
				open[i] = true
				ahead := slices.DeleteFunc(slices.Clone(order[:place]), func(earlier int) bool { return begun[earlier] })
				if len(open)+len(ahead) > limit {
					t.Errorf("task %d began with %v at work, and before %v", i, open, ahead)
				}
			}
			if slices.ContainsFunc(request.Turns, func(turn mockmodel.Turn) bool { return turn.Kind == mockmodel.Result }) {
				delete(open, i)
			}
		}
	}
	want.Equal(t, len(begun), tasks)
	// A firewall's helper container may be there for a moment.
	rig.Eventually(t, func() error {
		if containers := w.Leftovers("container"); len(containers) != tasks {
			return fmt.Errorf("there are %d containers for %d tasks", len(containers), tasks)
		}
		return nil
	})
}

func TestQueueOrderAndHousekeeping(t *testing.T) {
	t.Parallel()
	w, app := withScriptAgent(t)
	shop := w.Project("shop")
	setSlots(app, 0)
	add := func(dir rig.Dir, name, script string, flags ...string) {
		dir.Agentbox(append([]string{"queue", "add", "-a", "sh", "-n", name, script}, flags...)...)
	}
	add(app, "slow", "echo mine >kept.txt; until [ -e ~/go ]; do sleep 0.1; done", "--priority", "URGENT")
	add(app, "bad", "echo no luck; exit 3")
	add(app, "dropped", "true")
	add(shop, "ranked", "echo first", "--priority", "low")
	want.Equal(t, namesOf(reports(app, "queue", "list")), "slow bad dropped ranked")
	app.Agentbox("queue", "rank", shop.Path)
	app.Agentbox("queue", "priority", "dropped", "high")
	want.Equal(t, namesOf(reports(app, "queue", "list")), "ranked slow dropped bad")
	app.Agentbox("queue", "cancel", "dropped")
	want.Equal(t, app.Sh("git for-each-ref | grep -c dropped || true"), "0")
	app.TryAgentbox("shell", "bad", "--", "true").Fails(1, "has not started yet")

	// As after a reboot, the next command restarts the queue.
	app.Agentbox("relay", "stop")
	setSlots(app, 1)
	app.Agentbox("ls")
	awaitSh(t, app, "agentbox shell slow -- test -e kept.txt")
	app.Agentbox("send", "ranked", "echo again")
	app.TryAgentbox("queue", "wait", "--timeout", "1s").Fails(1, "gave up waiting")
	want.Equal(t, app.Agentbox("agent", "state", "ranked"), "queued")

	app.Agentbox("queue", "cancel", "slow")
	app.TryAgentbox("queue", "wait").Fails(1)
	expect(t, app.Agentbox("queue", "show", "bad"), "failed", "code 3", "no luck")
	expect(t, app.Agentbox("queue", "show", "ranked"), "done", "again")
	want.Equal(t, namesOf(reports(app, "inbox")), "ranked bad")
	app.Agentbox("queue", "clear")
	want.Equal(t, namesOf(reports(app, "queue", "list")), "")
	want.Equal(t, w.Box("slow").Sh("cat kept.txt"), "mine")
}

func TestTaskThatWaitsPausesAndResumes(t *testing.T) {
	t.Parallel()
	w, _, app := withAgents(t, "docker")
	app.Agentbox("config", "set", "autopause.idleMinutes", "0.03")
	app.Write("todo.md", "\ufeff# To do\r\n- [x] old\r\n- [ ] @@sh echo new >new.txt @@say It is there. Which colour?\r\n")
	name := app.Agentbox("queue", "add", "--file", "todo.md", "--agent", "codex")
	awaitState(t, w, name, "paused")
	want.Equal(t, reports(app, "inbox")[0].Question, "Which colour?")
	app.Agentbox("send", name, "@@say Blue it is.")
	app.Agentbox("agent", "wait-for", "done", name)
	expect(t, app.Agentbox("transcript", name), "agent: It is there.", "agent: Blue it is.")
}

func TestTaskThatCannotStartWaitsForTheUser(t *testing.T) {
	t.Parallel()
	_, _, app := withAgents(t, "docker")
	app.Agentbox("claude", "-n", "lost", "--image", "localhost:1/none", "-i", "Hello")
	app.TryAgentbox("agent", "wait-for", "done", "lost").Fails(1, "failed", "localhost:1/none")
	want.Equal(t, reports(app, "inbox")[0].Messages, 1)
}
