package cli

import (
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/term"

	"agentbox/e2e/rig/want"
)

func TestStepsWaitWhileTheTerminalIsRaw(t *testing.T) {
	master, tty, err := pty.Open()
	want.OK(t, err)
	defer master.Close()
	defer tty.Close()
	var out strings.Builder
	steps := &stepLog{out: &out, busy: watchTerminalMode(tty)}

	steps.add("before")
	cooked, err := term.MakeRaw(int(tty.Fd()))
	want.OK(t, err)
	for range maxHeldLines + 2 {
		steps.add("during")
	}
	want.Equal(t, out.String(), "before\n")

	want.OK(t, term.Restore(int(tty.Fd()), cooked))
	steps.add("after")
	want.Equal(t, out.String(), "before\n"+strings.Repeat("during\n", maxHeldLines)+"[2 more steps left out]\nafter\n")
}

func TestAStepIsOneLineOfTextWithItsTime(t *testing.T) {
	var out strings.Builder
	began := time.Now()
	handler := stepHandler{log: &stepLog{out: &out, began: began, busy: func() bool { return false }}}
	record := slog.NewRecord(began.Add(1500*time.Millisecond), slog.LevelDebug, "get https://me:key@example.com/a?key=1 \x1b[2J\n", 0)
	record.Add("result", "ok", "took", 3*time.Millisecond)
	want.OK(t, handler.Handle(t.Context(), record))
	want.Equal(t, out.String(), `[  1.500s] get https://example.com/a \x1b[2J\n (ok, 3ms)`+"\n")
}
