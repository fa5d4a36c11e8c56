package box

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"agentbox/internal/agent"
	"agentbox/internal/guestapi"
	"agentbox/internal/ondisk"
	"agentbox/internal/text"
	"agentbox/teleport/work/edit"
)

// MemoryChanges are what a box has added to Claude Code's memory of its project, and the host lacks.
type MemoryChanges struct {
	// Folder is the memory on the host.
	Folder string
	Files  []MemoryChange
	// Skipped has a line for each file that cannot be brought back, with the reason. Its text is the box's.
	Skipped []string

	conn   *Connection
	memory guestapi.Memory
}

// MemoryChange is the change of one file on the host. Its text is the box's.
type MemoryChange struct {
	Name  string
	IsNew bool
	// Lines are those that it adds and removes, each after a plus or a minus sign.
	Lines []string

	before, after string
	mode          fs.FileMode
}

// ReadMemoryChanges compares a box's memory with the host's. It changes nothing.
func ReadMemoryChanges(ctx context.Context, conn *Connection) (*MemoryChanges, error) {
	memory, err := readBoxMemory(ctx, conn)
	if err != nil {
		return nil, fmt.Errorf("read Claude Code's memory in box %s: %w", conn.Box.Name, err)
	}
	changes := &MemoryChanges{Skipped: memory.Skipped, conn: conn, memory: memory}
	host, err := hostOf(conn.Box)
	if err != nil {
		return nil, err
	}
	changes.Folder = findHostMemory(ctx, host, conn.Box).Folder
	for _, name := range slices.Sorted(maps.Keys(memory.Files)) {
		change, err := planMemoryChange(changes.Folder, name, memory)
		if err != nil {
			changes.Skipped = append(changes.Skipped, name+": "+err.Error())
		} else if len(change.Lines) > 0 {
			changes.Files = append(changes.Files, change)
		}
	}
	return changes, nil
}

// planMemoryChange merges one of the box's files into the host's, as that is now.
func planMemoryChange(folder, name string, memory guestapi.Memory) (MemoryChange, error) {
	change := MemoryChange{Name: name, mode: 0o600}
	// A marker is not the box's to add or to remove. The line that it stands for counts as one that the host has added.
	base := slices.DeleteFunc(memoryLines(memory.Base[name]), agent.IsRemovedLine)
	inBox := slices.DeleteFunc(memoryLines(memory.Files[name]), agent.IsRemovedLine)
	if len(inBox) == 0 || slices.Equal(base, inBox) {
		return change, nil
	}
	if folder == "" {
		return change, errors.New("your settings turn the memory off, or the repository's move it")
	}
	file := filepath.Join(folder, name)
	info, err := os.Lstat(file)
	switch {
	case ondisk.FileAbove(folder, name) != "", err == nil && !info.Mode().IsRegular():
		return change, errors.New("a link or a folder is in its place on the host")
	case ondisk.IsAbsent(err):
		change.IsNew = true
		base = nil
	case err != nil:
		return change, err
	default:
		content, err := ondisk.ReadEnd(file, agent.MaxMemoryFile+1)
		if err != nil {
			return change, err
		}
		change.before = string(content)
		change.mode = info.Mode().Perm()
		if whyNot := new(agent.MemoryLimits).Admit(name, change.before); whyNot != "" {
			return change, errors.New("on the host " + whyNot)
		}
	}
	onHost := memoryLines(change.before)
	merged := edit.Union(base, onHost, inBox)
	change.Lines = edit.Describe(onHost, merged)
	change.after = withLines(change.before, merged)
	return change, nil
}

func (c MemoryChange) removesLines() bool {
	return slices.ContainsFunc(c.Lines, func(line string) bool { return strings.HasPrefix(line, "-") })
}

// Apply writes the changes to the host. It merges each file again, since the host's agent may have written to it meanwhile.
// If a file loses lines, backup is the folder that has its earlier version.
func (m *MemoryChanges) Apply(ctx context.Context) (backup string, err error) {
	cache, err := m.conn.host.Store.Dir("cache")
	if err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(cache, "memory.lock"))
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return "", err
	}
	defer lock.Close()
	backups := m.conn.host.Store.Path("memory-backups", m.conn.Box.ID+time.Now().Format("-20060102-150405"))
	for _, shown := range m.Files {
		change, err := planMemoryChange(m.Folder, shown.Name, m.memory)
		if err == nil && change.removesLines() {
			backup = backups
			err = ondisk.Replace(filepath.Join(backup, change.Name), strings.NewReader(change.before), 0o600)
		}
		if err == nil && len(change.Lines) > 0 {
			err = ondisk.Replace(filepath.Join(m.Folder, change.Name), strings.NewReader(change.after), change.mode)
		}
		if err != nil {
			return backup, fmt.Errorf("write %s: %w", text.Line(filepath.Join(m.Folder, shown.Name)), err)
		}
		m.memory.Base[change.Name] = m.memory.Files[change.Name]
	}
	// With the new base, a line that the user now removes on the host is not offered again.
	return backup, writeBoxMemory(ctx, m.conn, guestapi.Memory{Base: m.memory.Base})
}
