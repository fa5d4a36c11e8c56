//go:build e2e

package e2e

import (
	"fmt"
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/want"
)

// shellAgent is an agent that runs each line that it reads, or its prompt. Its shell has no job control.
const shellAgent = `agents:
  sh:
    command: [bash, -c, 'trap "echo continued-$((1+1))" CONT; echo opened; while read -r line; do eval "$line"; done']
    headless: [bash, -c]
  broken:
    command: [sh, -c, 'echo "error: no such option"; echo "see the manual"; exit 3']
`

// agentStatus is the part of status --json about the agent's process.
type agentStatus struct {
	AgentRunning bool
	AgentExit    struct {
		Code        int
		OutOfMemory bool
	}
	Limits      struct{ Memory, Processes int64 }
	MemoryKills int
}

func agentStatusOf(app rig.Dir, box string) (status agentStatus) {
	app.TryAgentbox("status", box, "--json").JSON(&status)
	return status
}

func TestAnAgentCannotSuspendItselfOrDieUnnoticed(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	w.Home.Write(".agentbox/config.yaml", shellAgent)
	app := w.Project("app")

	app.TryAgentbox("agent", "start", "broken", "-y", "-d", "-n", "x", "--provider", "local").
		Fails(1, "broken exited with code 3: error: no such option", "see the manual")
	want.Equal(t, agentStatusOf(app, "x").AgentRunning, false)
	app.Agentbox("agent", "wait-for", "failed", "x")
	expect(t, app.Agentbox("inbox"), "error: no such option")
	expect(t, app.Agentbox("ls"), "broken (exited)")

	user := app.Terminal("agentbox", "agent", "start", "sh", "x")
	user.Await("opened")
	awaitSh(t, app, "agentbox ls | grep -E ' sh +[0-9]'")
	user.Press("C-z")
	user.Await("continued-2")
	// The whole group, the agent alone, and only a process below it. Ctrl+S comes first.
	for i, stop := range []string{"kill -TSTP 0", "kill -STOP $$", "sh -c 'kill -STOP $$'"} {
		user.Press("C-s")
		user.Enter(fmt.Sprintf("\x15%s; echo back-$((%d))", stop, i))
		user.Await(fmt.Sprint("back-", i))
	}

	// A message reaches an agent whose user has scrolled back, and typing returns to the prompt.
	const scrollBack = "tmux -S /run/agentbox/tmux.sock copy-mode -t sh"
	w.Box("x").Sh(scrollBack)
	app.Agentbox("send", "x", "echo sent-$((1+1))")
	user.Await("sent-2")
	w.Box("x").Sh(scrollBack)
	user.Enter("stty raw; kill -KILL $$")
	user.Await("sh was killed by SIGKILL")
	user.Press("Enter")
	user.Await("sh has ended")
	awaitSh(t, app, "agentbox ls | grep -F 'sh (exited)'")
}

func TestAnAgentThatIsKilledForMemorySaysSo(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "docker")
	w.Home.Write(".agentbox/config.yaml", shellAgent)
	app := w.Project("app")
	const allocate = "dd if=/dev/zero of=/dev/null bs=256M count=1"
	said := []string{"sh was killed: out of memory", "128 MiB", "--memory 256m"}

	user := app.Terminal("agentbox", "agent", "start", "sh", "-y", "-n", "x", "--provider", "docker", "--memory", "128m")
	user.Await("opened")
	user.Enter(allocate + "; echo child-$?")
	user.Await("child-137")
	status := agentStatusOf(app, "x")
	want.Equal(t, status.AgentRunning, true)
	want.Equal(t, status.MemoryKills, 1)
	want.Equal(t, status.Limits.Memory, int64(128<<20))
	if status.Limits.Processes < 2048 {
		t.Errorf("the default limit of processes is %d", status.Limits.Processes)
	}

	user.Enter("exec " + allocate)
	user.Await(said[0])
	expect(t, app.Agentbox("status", "x"), said...)
	app.Agentbox("agent", "wait-for", "failed", "x")
	expect(t, app.Agentbox("inbox"), said[:2]...)
	expect(t, app.Agentbox("ls"), "sh (out of memory)")

	app.TryAgentbox("agent", "start", "sh", "x", "--prompt", "exec "+allocate).Fails(137, said...)
	app.TryAgentbox("agent", "start", "sh", "x", "--prompt", "kill -KILL $$").Fails(137)
	status = agentStatusOf(app, "x")
	want.Equal(t, status.AgentExit.Code, 137)
	want.Equal(t, status.AgentExit.OutOfMemory, false)
}
