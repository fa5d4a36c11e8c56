//go:build full

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"agentbox/e2e/rig/want"
)

func TestCodexStaysDoneWhenACommandOutlivesItsTurn(t *testing.T) {
	t.Parallel()
	w, _, app := withAgents(t, "local")
	box := w.Box("x")
	app.Agentbox("codex", "-n", "x", "-i", "@@sh touch ~/in; until rm ~/go 2>/dev/null; do sleep 0.1; done @@say Left it running.")
	awaitSh(t, app, "agentbox shell x -- rm /home/vscode/in")
	// A message in mid-turn makes Codex continue without waiting for the command.
	app.Agentbox("send", "x", "--steer", "Turn left.")
	app.Agentbox("agent", "wait-for", "done", "x", "--timeout", "90s")
	const record = "cat /var/lib/agentbox/turn.json"
	ended := box.Sh("until grep -qr task_complete ~/.codex/sessions; do sleep 0.1; done; " + record)

	box.Sh("touch ~/go; timeout 60 sh -c 'until grep -qr CommandExecution ~/.codex/sessions; do sleep 0.1; done'; sleep 2")
	want.Equal(t, box.Sh(record), ended)
	app.Agentbox("send", "x", "@@say Next.")
	awaitSh(t, app, "agentbox transcript x | grep -q 'agent: Next.'")
}

func TestTranscriptHasTheAnswerAsSoonAsTheTurnIsDone(t *testing.T) {
	t.Parallel()
	_, _, app := withAgents(t, "local")
	app.Agentbox("claude", "-n", "x", "-i", "@@say Ready.")
	app.Agentbox("agent", "wait-for", "done", "x", "--timeout", "90s")
	for turn := range 6 {
		answer := fmt.Sprint("Answer ", turn)
		app.Agentbox("send", "x", "@@say "+answer)
		expect(t, app.Sh("agentbox agent wait-for done x --timeout 90s; agentbox transcript x"), "agent: "+answer)
	}
}

func TestStateOfEachAgent(t *testing.T) {
	t.Parallel()
	for name, escapes := range map[string]int{"claude": 1, "codex": 1, "opencode": 2} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, _, app := withAgents(t, "local")
			box := w.Box("x")
			reaches := func(state string, says ...string) {
				t.Helper()
				app.Agentbox("agent", "wait-for", state, "x", "--timeout", "90s")
				expect(t, app.Agentbox("queue", "show", "x"), says...)
			}
			const block = "@@sh touch ~/in; until rm ~/go 2>/dev/null; do sleep 0.1; done "
			blocked := func() { t.Helper(); awaitSh(t, app, "agentbox shell x -- rm /home/vscode/in") }

			app.Agentbox(name, "-n", "x", "-i", block+"@@say One.")
			blocked()
			app.Agentbox("send", "x", "@@say Two.")
			want.Equal(t, app.Agentbox("agent", "state", "x"), "working")
			box.Sh("touch ~/go")
			reaches("done", "Two.")
			transcript := app.Agentbox("transcript", "x")
			if one := strings.Index(transcript, "agent: One."); one < 0 || strings.Index(transcript, "user: @@say Two.") < one {
				t.Errorf("the message did not wait for the turn:\n%s", transcript)
			}

			app.Agentbox("send", "x", block+"@@say Unsteered.")
			blocked()
			app.Agentbox("send", "x", "--steer", "Turn left.")
			box.Sh("touch ~/go")
			awaitSh(t, app, "agentbox transcript x --json | grep -q 'Turn left' && agentbox agent wait-for done x")

			app.Agentbox("send", "x", block)
			blocked()
			for range escapes {
				box.Sh("tmux -S /run/agentbox/tmux.sock send-keys -t " + name + " Escape; sleep 0.5")
			}
			reaches("needs-you", "interrupted")

			app.Agentbox("send", "x", "@@fail 400")
			reaches("failed", "400")

			app.Agentbox("send", "x", block)
			blocked()
			box.Sh("for comm in $(grep -l " + name + " /proc/[0-9]*/comm); do pid=${comm%/*}; kill -9 ${pid##*/} || true; done")
			reaches("failed", name)
			app.Agentbox("send", "x", "@@say Back.")
			reaches("done", "Back.")
			expect(t, app.Agentbox("transcript", "x"), "agent: One.", "agent: Back.")
		})
	}
}
