//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"agentbox/e2e/rig"
)

const (
	questionHint   = "a question is waiting. Ctrl+a a shows it."
	questionPrompt = "Approve? _"
)

// attachToShell leaves the user in the shell session of the project's only box.
func attachToShell(t *testing.T, w *rig.World, project rig.Dir) *terminalUser {
	t.Helper()
	user := openTerminal(t, w, project)
	user.run("agentbox attach")
	user.Await("/workspace")
	return user
}

func (s *terminalUser) awaitGone(text string) {
	s.t.Helper()
	rig.Eventually(s.t, func() error {
		if screen := s.Screen(); strings.Contains(screen, text) {
			return fmt.Errorf("%q is still on the screen:\n%s", text, screen)
		}
		return nil
	})
}

// awaitTick waits for the question's countdown to change. After two ticks, input is no longer ignored because of a paste.
func (s *terminalUser) awaitTick() {
	s.t.Helper()
	heading, _, _ := strings.Cut(s.Screen(), "\n")
	s.awaitGone(heading)
}

func TestAnswerWhileAttached(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	app := w.Project("app")
	origin := w.ServeGitByPath().Publish(app, "app")
	box := app.Create("x")
	commit := box.Sh(commitFunction + "commit first")
	user := attachToShell(t, w, app)
	user.Enter("echo top-$((1+1))")
	user.Await("top-2")
	modes := user.Format(terminalModes)

	user.Press("C-a", "a")
	user.Await("No question is waiting.")
	user.Press("Escape")
	user.Await("top-2")

	// The hint disappears with its question, and the row that it covered is redrawn.
	q := startAsking(t, app, "git push origin HEAD:main")
	user.Await(questionHint)
	q.answer("deny")
	user.Await("echo top-")
	user.awaitGone(questionHint)

	user.Enter("git push -q origin HEAD:main; echo pushed-$?")
	user.Await(questionHint)
	user.Press("C-a", "a")
	user.Await("Box x wants to push main")
	user.Press("Escape")
	user.Await(questionHint)
	user.Press("C-a", "a")
	user.Await(questionPrompt)
	user.Enter("n not café")
	user.Await("the user said no: not café")
	user.Await("pushed-1")

	// The box prints while the question shows, and that is seen only afterwards.
	user.Enter("clear; (until [ -e ~/go ]; do sleep 0.1; done; echo held-$((1+1)); touch ~/said) & git push -q origin HEAD:main; echo pushed-$?")
	user.Await(questionHint)
	user.Press("C-a", "a")
	user.Await(questionPrompt)
	box.Sh("touch ~/go; until [ -e ~/said ]; do sleep 0.1; done")
	user.Type("secret")
	user.Await("Approve? secret_")
	if screen := user.Screen(); strings.Contains(screen, "held-2") {
		t.Errorf("the box drew on the question:\n%s", screen)
	}
	user.Type("\ry\r")
	user.Await("pushed-0")
	user.Await("held-2")
	origin.AwaitRef("main", commit)
	screen := user.Screen()
	now := user.Format(terminalModes)
	if strings.Contains(screen, "secret") || now != modes {
		t.Errorf("the modes went from %s to %s, and the screen is:\n%s", modes, now, screen)
	}
	user.Press("C-a", "d")
	user.awaitRestored(0)
}

func TestOnlyTheUserAnswersWhileAttached(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	app := w.Project("app")
	w.ServeGitByPath().Publish(app, "app")
	box := app.Create("x")
	box.Sh(commitFunction + "commit first")
	user := attachToShell(t, w, app)

	// Bypassing its tmux, the box asks the terminal for replies, hides text, and stops in the middle of a sequence.
	user.Enter(`printf 'y\r\e[c\e[6n\e[?1$p\e[8m\e(0\e[5;6r\e[?6h\e]2;y' >$(tmux display -p '#{client_tty}'); cat >/dev/null`)
	q := startAsking(t, app, "git push origin HEAD:main")
	user.Await(questionHint)
	user.Type("\x01ay\r")
	user.Await("Box x wants to push main")
	user.Enter("okay")
	user.Paste("y\n")
	user.Type("\x1b]ly\r\x1b\\y\r\x1b[?1;2$y\r")

	// A new question does not replace one that was withdrawn.
	box.Sh("git tag v1; git push origin v1 >/dev/null 2>&1 &")
	user.Await("1 more after this")
	user.awaitTick()
	user.awaitTick()
	expect(t, q.answer("deny"), "the user said no")
	user.Await("no longer waiting")
	user.Enter("y")
	user.Type("a")
	user.Await(questionPrompt)
	expect(t, app.Agentbox("approvals"), "v1")

	user.Resize(30, 7)
	user.Await("MORE BELOW")
	user.Type(strings.Repeat(" ", 20))
	user.Await("The end")
	user.Resize(100, 30)
	user.Press("C-a", "d")
	user.awaitRestored(0)
}
