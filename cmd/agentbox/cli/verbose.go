package cli

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"agentbox/internal/git"
	"agentbox/internal/text"
	"agentbox/internal/trace"
)

const (
	verboseFlag     = "verbose"
	verboseVariable = "AGENTBOX_VERBOSE"
	// maxHeldLines bounds the lines that wait while a screen or a box has the terminal.
	maxHeldLines = 1000
)

// addVerbose gives every command the flag --verbose.
func addVerbose(root *cobra.Command, con *console) {
	verbose := root.PersistentFlags().Bool(verboseFlag, false, "show each step on standard error, as "+verboseVariable+"=1 does")
	root.PersistentPreRun = func(cmd *cobra.Command, _ []string) {
		if !cmd.Flags().Changed(verboseFlag) {
			*verbose, _ = strconv.ParseBool(os.Getenv(verboseVariable)) // Any other value means no.
		}
		// The relay and the workers outlive this command, and must not inherit the variable. Unsetenv cannot fail on Unix.
		_ = os.Unsetenv(verboseVariable)
		if *verbose && con.err != nil && cmd.Name() != cobra.ShellCompRequestCmd {
			con.steps = &stepLog{out: con.err, began: time.Now(), busy: watchTerminalMode(con.err)}
			slog.SetDefault(slog.New(stepHandler{log: con.steps}))
			trace.Note("%s, version %s", cmd.CommandPath(), currentVersion())
		}
	}
}

// watchTerminalMode returns a function that reports whether the terminal has left its present mode.
// Attach, the inbox and every form switch it to raw mode for as long as they draw.
func watchTerminalMode(f *os.File) func() bool {
	fd := int(f.Fd())
	before, notATerminal := term.GetState(fd)
	if notATerminal != nil {
		return func() bool { return false }
	}
	return func() bool {
		now, err := term.GetState(fd)
		return err == nil && *now != *before
	}
}

// stepLog writes the lines of --verbose. It holds them back while the terminal is busy.
type stepLog struct {
	out   io.Writer
	began time.Time
	busy  func() bool

	mu      sync.Mutex
	held    []string
	dropped int
}

func (l *stepLog) add(line string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case !l.busy():
		l.writeHeld()
		fmt.Fprintln(l.out, line)
	case len(l.held) < maxHeldLines:
		l.held = append(l.held, line)
	default:
		l.dropped++
	}
}

// flush writes the lines that were held back. A nil stepLog has none.
func (l *stepLog) flush() {
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.writeHeld()
}

func (l *stepLog) writeHeld() {
	for _, line := range l.held {
		fmt.Fprintln(l.out, line)
	}
	if l.dropped > 0 {
		fmt.Fprintf(l.out, "[%s left out]\n", text.Count(l.dropped, "more step"))
	}
	l.held = nil
	l.dropped = 0
}

// stepHandler formats a record as one line: the time since the command began, the message, and the values of its attributes.
type stepHandler struct {
	log   *stepLog
	attrs []slog.Attr
}

func (stepHandler) Enabled(context.Context, slog.Level) bool { return true }

func (h stepHandler) WithGroup(string) slog.Handler { return h }

func (h stepHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return stepHandler{log: h.log, attrs: slices.Concat(h.attrs, attrs)}
}

func (h stepHandler) Handle(_ context.Context, record slog.Record) error {
	record = record.Clone()
	record.AddAttrs(h.attrs...)
	var values []string
	for attr := range record.Attrs {
		values = append(values, attr.Value.String())
	}
	line := record.Message
	if len(values) > 0 {
		line += " (" + strings.Join(values, ", ") + ")"
	}
	h.log.add(fmt.Sprintf("[%7.3fs] %s", record.Time.Sub(h.log.began).Seconds(), text.Line(git.StripCredentials(line))))
	return nil
}
