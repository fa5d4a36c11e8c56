package agent

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"agentbox/internal/guestapi"
	"agentbox/internal/ondisk"
	"agentbox/internal/text"
)

// The limits of a project's memory, in either direction.
const (
	MaxMemoryFile  = 256 << 10
	maxMemoryBytes = 2 << 20
	maxMemoryFiles = 1000
)

// memoryName matches a Markdown file at most three folders deep. No part of the name is hidden or has a control character.
var memoryName = text.LazyRegexp(`^([\pL\pN_][\pL\pM\pN_ .,+()'&@#=-]{0,99}/){0,3}[\pL\pN_][\pL\pM\pN_ .,+()'&@#=-]{0,149}\.md$`)

// MemoryLimits checks the files of one memory folder, and counts them.
type MemoryLimits struct{ files, bytes int }

// Admit counts a file, or says why it cannot be a part of a memory.
func (l *MemoryLimits) Admit(name, content string) (whyNot string) {
	switch {
	case !memoryName().MatchString(name):
		return "it is not a Markdown file with a plain name"
	case len(content) > MaxMemoryFile:
		return "it is over " + text.Bytes(MaxMemoryFile)
	case !utf8.ValidString(content) || strings.Contains(content, "\x00"):
		return "it is not UTF-8 text"
	case l.files == maxMemoryFiles || l.bytes+len(content) > maxMemoryBytes:
		return fmt.Sprintf("a memory is limited to %d files and %s", maxMemoryFiles, text.Bytes(maxMemoryBytes))
	}
	l.files++
	l.bytes += len(content)
	return ""
}

// ReadMemory reads a memory folder, which may be missing. It leaves Base empty.
func ReadMemory(folder string) (guestapi.Memory, error) {
	memory := guestapi.Memory{Files: map[string]string{}}
	var limits MemoryLimits
	err := fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case ondisk.IsAbsent(err):
			return nil
		case err != nil:
			return err
		case len(memory.Skipped) == maxMemoryFiles:
			return fs.SkipAll
		case name != "." && strings.HasPrefix(entry.Name(), ".") && entry.IsDir():
			return fs.SkipDir
		case entry.IsDir() || strings.HasPrefix(entry.Name(), "."):
			return nil
		}
		content, whyNot := readMemoryFile(filepath.Join(folder, name))
		if whyNot == "" {
			whyNot = limits.Admit(name, content)
		}
		if whyNot == "" {
			memory.Files[name] = content
		} else {
			memory.Skipped = append(memory.Skipped, name+": "+whyNot)
		}
		return nil
	})
	return memory, err
}

// readMemoryFile reads enough of a file to tell whether it is too large.
func readMemoryFile(file string) (content, whyNot string) {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
		return "", "it is not a regular file"
	}
	raw, err := ondisk.ReadEnd(file, MaxMemoryFile+1)
	if err != nil {
		return "", err.Error()
	}
	return string(raw), ""
}

// IsRemovedLine reports whether a line is the marker that stands in a box for a line with a secret.
func IsRemovedLine(line string) bool { return strings.TrimSpace(line) == removedLine }
