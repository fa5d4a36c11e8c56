package agent

import (
	"cmp"
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/guestapi"
	"agentbox/internal/text"
)

const claudeMemorySetting = "autoMemoryDirectory"

// BoxMemoryFolder is the folder, in a box's home, of Claude Code's memory of the workspace.
const BoxMemoryFolder = ".claude/projects/-workspace/memory"

// HostMemory is where Claude Code keeps its memory of a project on the host.
type HostMemory struct {
	// Folder is empty if a setting turns the memory off, or if it is Untrusted.
	Folder string
	// Untrusted is a settings file that moves the memory, and that may be the repository's.
	Untrusted string
}

// FindHostMemory finds the memory that Claude Code uses in a subfolder of the project. All worktrees and subfolders of
// a repository share one, which is named after its main checkout. isIgnored takes a name in a checkout.
func FindHostMemory(h Host, subfolder string, isIgnored func(checkout, name string) bool) HostMemory {
	memory := HostMemory{Folder: claudePath("projects", claudeFolder(cmp.Or(h.MainCheckout, h.Project)), "memory")}
	switchedOn := true
	// read applies one file of settings over the earlier ones.
	read := func(file string, mayMove func(folder string) bool) {
		var keys object
		if unmarshalJSONC((&Setup{}).read(file), &keys) != nil {
			return
		}
		if value, isSet := keys["autoMemoryEnabled"].(bool); isSet {
			switchedOn = value
		}
		folder, _ := keys[claudeMemorySetting].(string)
		if inHome, ok := strings.CutPrefix(folder, "~/"); ok {
			folder = filepath.Join(h.Home, inHome)
		}
		switch {
		case !filepath.IsAbs(folder):
		case mayMove(folder):
			memory = HostMemory{Folder: filepath.Clean(folder)}
		default:
			memory = HostMemory{Untrusted: file}
		}
	}
	always := func(string) bool { return true }
	// An archive can bring ignored files too, so one may only name a folder that is a memory already.
	readInCheckout := func(checkout, name string) {
		read(filepath.Join(checkout, name), func(folder string) bool {
			return isRegularFile(filepath.Join(folder, "MEMORY.md")) && isIgnored(checkout, name)
		})
	}
	read(claudePath("settings.json"), always)
	for _, name := range []string{path.Join(subfolder, ".claude/settings.json"), claudeLocalSettings, path.Join(subfolder, claudeLocalSettings)} {
		if name == claudeLocalSettings && h.MainCheckout != "" {
			readInCheckout(h.MainCheckout, name)
		}
		readInCheckout(h.Project, name)
	}
	read(filepath.Join(claudeManagedFolder, "managed-settings.json"), always)
	if !switchedOn || isSwitchedOn(os.Getenv("CLAUDE_CODE_DISABLE_AUTO_MEMORY")) {
		return HostMemory{}
	}
	return memory
}

// GatherMemory reads the memory, and leaves its secrets out. The paths of the result's Files are relative to its folder.
func GatherMemory(ctx context.Context, host Host, memory HostMemory) (*Setup, error) {
	s := &Setup{Host: host}
	// No server goes into a box by way of a note.
	s.AllowedServers = nil
	if memory.Untrusted != "" {
		s.drop("Claude Code's memory", memory.Untrusted+" moves it. A project's file may do so only if git ignores it, and the folder has a MEMORY.md")
	}
	if memory.Folder != "" {
		found, err := ReadMemory(memory.Folder)
		if err != nil {
			s.drop("Claude Code's memory", err.Error())
		}
		s.Dropped = append(s.Dropped, text.Prefixed(memory.Folder+"/", found.Skipped)...)
		for name, content := range found.Files {
			file := guestapi.File{Path: name, Content: []byte(content)}
			s.copies = append(s.copies, copiedFile{File: file, source: filepath.Join(memory.Folder, name), name: path.Base(name)})
		}
		slices.SortFunc(s.copies, func(a, b copiedFile) int { return cmp.Compare(a.Path, b.Path) })
	}
	err := s.scanCopies(ctx)
	s.maskDropped()
	return s, err
}
