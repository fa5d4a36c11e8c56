//go:build e2e

package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/mockmodel"
)

const (
	// claudeReady is in the line under Claude Code's prompt, which a dialog would hide.
	claudeReady = "bypass permissions on"
	// terminalModes is a tmux format with the modes that a program must restore.
	terminalModes = "alternate=#{alternate_on} cursor=#{cursor_flag} mouse=#{mouse_any_flag}#{mouse_sgr_flag} " +
		"keypad=#{keypad_flag}#{keypad_cursor_flag} region=#{scroll_region_upper}"
)

func TestClaudeInATerminal(t *testing.T) {
	rig.OnProviders(t, func(t *testing.T, w *rig.World) {
		w.InstallAgents()
		model := w.ServeModel()
		project := w.Project("shop")
		project.Write("web/ui/index.html", "<p>hello\n")
		user := openTerminal(t, w, project.Sub("web/ui"))

		user.run("agentbox claude -n demo --provider " + w.Provider)
		user.Await("Set this project up")
		user.Type("n")
		user.Await(claudeReady)
		user.Await("/workspace/web/ui")
		user.awaitStyled(`38;2;\d+;\d+;\d+m`)

		// Shift+Enter, as CSI u and as modifyOtherKeys.
		user.Type("one\x1b[13;2utwo\x1b[27;2;13~thrée")
		user.submit("thrée")
		user.awaitPrompt(model, "one\ntwo\nthrée")

		user.Paste("pasted first\npasted second")
		user.submit("pasted second")
		user.awaitPrompt(model, "pasted first\npasted second")
		user.Await(mockmodel.DefaultText)

		// The rule above the prompt spans the screen.
		user.Resize(120, 20)
		user.Await(strings.Repeat("─", 120))

		user.Type("left right")
		user.Await("left right")
		user.click("right")
		user.Type("middle ")
		user.Await("left middle right")

		// The agent suspends itself, and is continued.
		user.Press("C-z")
		user.Press("C-a", "d")
		user.awaitRestored(0)
		user.Await("agentbox attach")

		// The unsent text is still there. Ctrl+a now reaches the agent, where it goes to the start of the line.
		user.run("AGENTBOX_PREFIX=ctrl+b agentbox attach")
		user.Await("left middle right")
		user.Type("\x01draft: ")
		user.Await("draft: left middle right")
		user.Type("\x1b[98;5ud")
		user.awaitRestored(0)

		user.run(`sh -c 'echo $$ >~/pid; exec agentbox attach'`)
		user.Await(claudeReady)
		w.Home.Sh("kill -TERM $(cat pid)")
		user.awaitRestored(143)

		// The box has no terminfo for this terminal.
		user.run("TERM=xterm-unheard-of agentbox attach demo")
		user.Await(claudeReady)
		project.Agentbox("stop", "demo")
		user.awaitRestored(1)

		// Attaching starts the box and resumes the conversation.
		user.run("agentbox attach demo")
		user.Await("pasted second")
		user.Await(claudeReady)
		user.Type("/exit")
		user.submit("/exit")
		user.awaitRestored(0)
	})
}

func TestShellInATerminal(t *testing.T) {
	rig.OnProviders(t, func(t *testing.T, w *rig.World) {
		project := w.Project("shop")
		project.Create("demo")
		user := openTerminal(t, w, project)
		const boxPrompt = "/workspace"

		user.run("agentbox shell")
		user.Await(boxPrompt)
		user.Enter(`echo "$(whoami) $COLORTERM $(stty size)"`)
		user.Await("vscode truecolor 30 100")

		user.Resize(90, 25)
		user.Enter(`until [ "$(stty size)" = "25 90" ]; do sleep 0.1; done; echo "now $(stty size)"`)
		user.Await("now 25 90")

		user.Enter(`sh -c 'echo sleeping $((1+1)); exec sleep 1000'`)
		user.Await("sleeping 2")
		user.Press("C-z")
		user.Await("Stopped")
		user.Enter(`kill -KILL %1; sh -c 'echo sleeping $((1+2)); exec sleep 1000'`)
		user.Await("sleeping 3")
		user.Press("C-c")
		user.Await("^C")
		user.Enter("exit 7")
		user.awaitRestored(7)
		user.Await("now 25 90")

		// This program changes many terminal modes, and is then killed.
		user.run("agentbox shell")
		user.Await(boxPrompt)
		user.Enter(`printf '\e[?1049h\e[?25l\e[?1002;1006h\e=\e[3;9r%s' messy-$((1+1)); sleep 1000`)
		user.Await("messy-2")
		project.Agentbox("pause", "demo")
		user.awaitRestored(1)
	})
}

// terminalUser is a user at a shell on the host, in a real terminal.
type terminalUser struct {
	*rig.Terminal
	t *testing.T
	w *rig.World
	// untouched is the state of the terminal before any command ran.
	untouched string
}

func openTerminal(t *testing.T, w *rig.World, dir rig.Dir) *terminalUser {
	t.Helper()
	// Without line editing, the shell itself changes nothing in the terminal.
	term := dir.Terminal("env", "COLORTERM=truecolor", "PS1=host[$?] ", "bash", "--norc", "--noediting")
	term.Await("host[0]")
	s := &terminalUser{Terminal: term, t: t, w: w}
	s.untouched = s.state()
	return s
}

func (s *terminalUser) state() string {
	s.t.Helper()
	return s.Format(terminalModes) + " " + s.w.Home.Sh("stty -g <"+s.Format("#{pane_tty}"))
}

// run starts a command on an empty screen, so that nothing older is taken for its output.
func (s *terminalUser) run(command string) {
	s.t.Helper()
	s.Enter(`printf '\e[H\e[2J'; ` + command)
	rig.Eventually(s.t, func() error {
		if screen := s.Screen(); strings.Contains(screen, "printf") {
			return fmt.Errorf("the command has not started:\n%s", screen)
		}
		return nil
	})
}

// submit presses Enter once the agent shows the end of the prompt.
func (s *terminalUser) submit(end string) {
	s.t.Helper()
	s.Await(end)
	s.Press("Enter")
}

// click presses the left button on the first letter of the last place that shows word.
func (s *terminalUser) click(word string) {
	s.t.Helper()
	screen := s.capture()
	before := screen[:strings.LastIndex(screen, word)]
	row := strings.Count(before, "\n") + 1
	column := len([]rune(before[strings.LastIndex(before, "\n")+1:])) + 1
	s.Type(fmt.Sprintf("\x1b[<0;%[1]d;%[2]dM\x1b[<0;%[1]d;%[2]dm", column, row))
}

// capture returns the screen row by row.
func (s *terminalUser) capture(flags ...string) string {
	s.t.Helper()
	return s.w.Home.Run("tmux", append([]string{"-S", s.Format("#{socket_path}"), "capture-pane", "-p"}, flags...)...)
}

// awaitStyled waits for a pattern in the screen with its escape sequences.
func (s *terminalUser) awaitStyled(pattern string) {
	s.t.Helper()
	rig.Eventually(s.t, func() error {
		if screen := s.capture("-e"); !regexp.MustCompile(pattern).MatchString(screen) {
			return fmt.Errorf("no %s in %q", pattern, screen)
		}
		return nil
	})
}

func (s *terminalUser) awaitPrompt(model *rig.Model, prompt string) {
	s.t.Helper()
	rig.Eventually(s.t, func() error {
		if !model.Received(mockmodel.User, prompt) {
			return fmt.Errorf("the model has not received %q:\n%s", prompt, s.Screen())
		}
		return nil
	})
}

// awaitRestored waits for the command to exit with this code, and checks that it left the terminal as it found it.
func (s *terminalUser) awaitRestored(code int) {
	s.t.Helper()
	s.Await(fmt.Sprintf("host[%d]", code))
	s.t.Logf("the screen afterwards:\n%s", s.Screen())
	if state := s.state(); state != s.untouched {
		s.t.Errorf("the terminal was left as\n%s, not\n%s", state, s.untouched)
	}
}
