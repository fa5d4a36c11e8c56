package supervisor

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"agentbox/internal/ondisk"
	"agentbox/internal/text"
	"agentbox/internal/wait"
)

const (
	// maxLog is the size at which NAME.log is rotated to NAME.log.1.
	maxLog = 4 << 20
	// maxShown limits the length of a line that is quoted in a note or an error.
	maxShown   = 400
	notePrefix = "[agentbox] "
)

// logFile is a unit's log. It reopens the file for each write, so it keeps working if the file is deleted.
type logFile struct {
	path string

	mu sync.Mutex
	// written counts the bytes that this process has added, and commandStart is its value when the latest command started.
	written, commandStart int64
	midLine               bool
	failing               bool
	grew                  wait.Broadcast
}

// logOf returns the log with that name, which is kept when its unit is removed. The caller holds the lock.
func (s *Supervisor) logOf(name string) *logFile {
	if s.logs[name] == nil {
		s.logs[name] = &logFile{path: filepath.Join(s.config.LogDir, name+".log")}
	}
	return s.logs[name]
}

// Write never fails, so that a full disk does not kill the unit.
func (l *logFile) Write(output []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.add(output)
	return len(output), nil
}

// note adds a message from the supervisor.
func (l *logFile) note(format string, args ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.midLine {
		l.add([]byte("\n"))
	}
	l.add([]byte(notePrefix + shorten(text.Line(fmt.Sprintf(format, args...))) + "\n"))
}

func (l *logFile) begin(command []string) {
	l.note("$ %s", text.Quote(command...))
	l.mu.Lock()
	defer l.mu.Unlock()
	l.commandStart = l.written
}

func (l *logFile) add(output []byte) {
	err := l.appendToFile(output)
	if err != nil && !l.failing {
		slog.Warn("write a unit's log", "error", err)
	}
	l.failing = err != nil
	l.midLine = !bytes.HasSuffix(output, []byte("\n"))
	l.grew.Send()
}

func (l *logFile) appendToFile(output []byte) error {
	if info, err := os.Stat(l.path); err == nil && info.Size()+int64(len(output)) > maxLog {
		if err := os.Rename(l.path, l.path+".1"); err != nil {
			return err
		}
	}
	file, err := os.OpenFile(l.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	n, err := file.Write(output)
	l.written += int64(n)
	return errors.Join(err, file.Close())
}

// last reads the final n bytes of the two files, or as many as they have. The caller holds the lock.
func (l *logFile) last(n int64) ([]byte, error) {
	newer, err := readEnd(l.path, n)
	if err != nil {
		return nil, err
	}
	older, err := readEnd(l.path+".1", n-int64(len(newer)))
	return append(older, newer...), err
}

// readEnd treats a log that was deleted, or not yet rotated, as empty.
func readEnd(path string, n int64) ([]byte, error) {
	end, err := ondisk.ReadEnd(path, min(n, maxLog))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return end, err
}

// lastLines returns the end of what the latest command wrote, without colours and blank lines.
func (l *logFile) lastLines() ([]string, error) {
	l.mu.Lock()
	output, err := l.last(min(l.written-l.commandStart, maxLine))
	l.mu.Unlock()
	lines := strings.FieldsFunc(string(colour().ReplaceAll(output, nil)), func(r rune) bool { return r == '\n' || r == '\r' })
	return slices.DeleteFunc(lines, func(line string) bool { return strings.HasPrefix(line, notePrefix) || strings.TrimSpace(line) == "" }), err
}

// causeOf returns the last line that a command wrote, if failure is that command's exit. That line usually says why.
func (l *logFile) causeOf(failure error) string {
	if _, exited := errors.AsType[exitError](failure); !exited {
		return ""
	}
	lines, err := l.lastLines()
	if err != nil || len(lines) == 0 {
		return ""
	}
	return shorten(text.Line(strings.TrimSpace(lines[len(lines)-1])))
}

// excerpt quotes the last lines that the latest command wrote, for an error.
func (l *logFile) excerpt(count int) []string {
	lines, err := l.lastLines()
	if err != nil {
		return []string{"  its log cannot be read: " + err.Error()}
	}
	if len(lines) == 0 {
		return nil
	}
	quoted := []string{"  the end of " + l.path + ":"}
	for _, line := range lines[max(0, len(lines)-count):] {
		quoted = append(quoted, "  | "+shorten(line))
	}
	return quoted
}

func shorten(line string) string {
	if len(line) <= maxShown {
		return line
	}
	return strings.ToValidUTF8(line[:maxShown], "") + "…"
}
