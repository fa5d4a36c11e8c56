package rig

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
)

// Terminal is a real terminal with a program in it: tmux, on a socket of its own.
type Terminal struct {
	dir    Dir
	socket string
}

// With no prefix and no status line, every key and every row is the program's.
const tmuxConfig = `set -g prefix None
set -g status off
set -g remain-on-exit on
set -g default-terminal xterm-256color
set -s escape-time 0
`

// Terminal starts a program in this folder, on a screen of 100 columns and 30 rows.
func (d Dir) Terminal(argv ...string) *Terminal {
	t := d.w.t
	t.Helper()
	Need(t, "tmux")
	own, err := os.MkdirTemp(d.w.Root.Path, "terminal")
	if err != nil {
		t.Fatalf("%v", err)
	}
	dir := Dir{Path: own, w: d.w}
	term := &Terminal{dir: dir, socket: dir.Join("socket")}
	term.tmux(slices.Concat(
		[]string{"-u", "-f", dir.Write("tmux.conf", tmuxConfig), "new-session", "-d", "-x", "100", "-y", "30", "-c", d.Path},
		[]string{"env", "-u", "TMUX", "-u", "TMUX_PANE"}, argv)...)
	t.Cleanup(func() { term.tmux("kill-server") })
	return term
}

func (term *Terminal) tmux(args ...string) string {
	term.dir.w.t.Helper()
	return term.dir.Run("tmux", append([]string{"-S", term.socket}, args...)...)
}

// Type sends text as keystrokes.
func (term *Terminal) Type(text string) {
	term.dir.w.t.Helper()
	// As bytes, since tmux takes a final semicolon for the end of its command.
	term.tmux(append([]string{"send-keys", "-H"}, strings.Fields(fmt.Sprintf("% x", text))...)...)
}

// Press sends keys by their tmux names, such as "Enter", "Escape" or "C-a".
func (term *Terminal) Press(keys ...string) {
	term.dir.w.t.Helper()
	term.tmux(append([]string{"send-keys"}, keys...)...)
}

// Enter types a line and presses Enter.
func (term *Terminal) Enter(line string) {
	term.dir.w.t.Helper()
	term.Type(line)
	term.Press("Enter")
}

// Paste sends text as a paste, bracketed if the program asked for that.
func (term *Terminal) Paste(text string) {
	term.dir.w.t.Helper()
	term.tmux("load-buffer", term.dir.Write("paste", text), ";", "paste-buffer", "-p", "-d")
}

// Resize changes the size of the screen.
func (term *Terminal) Resize(columns, rows int) {
	term.dir.w.t.Helper()
	term.tmux("resize-window", "-x", strconv.Itoa(columns), "-y", strconv.Itoa(rows))
}

// Screen returns the text on the screen, with wrapped lines joined.
func (term *Terminal) Screen() string {
	term.dir.w.t.Helper()
	return term.tmux("capture-pane", "-p", "-J")
}

// Format expands a tmux format, such as "#{alternate_on}", to tell which modes the terminal is in.
func (term *Terminal) Format(format string) string {
	term.dir.w.t.Helper()
	return term.tmux("display-message", "-p", format)
}

// Await waits until the screen shows text.
func (term *Terminal) Await(text string) {
	term.dir.w.t.Helper()
	Eventually(term.dir.w.t, func() error {
		if screen := term.Screen(); !strings.Contains(screen, text) {
			return fmt.Errorf("no %q on the screen:\n%s", text, screen)
		}
		return nil
	})
}
