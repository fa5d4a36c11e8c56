package box

import (
	"context"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"agentbox/internal/agent"
	"agentbox/internal/git"
	"agentbox/internal/guestapi"
	"agentbox/internal/store"
	"agentbox/teleport/work/edit"
)

// findHostMemory finds Claude Code's memory of a box's project.
func findHostMemory(ctx context.Context, host agent.Host, box store.Box) agent.HostMemory {
	return agent.FindHostMemory(host, box.Subfolder, func(checkout, name string) bool {
		// In a folder without git, nothing tells the user's files from those that came with it.
		if box.Repos[0].Plain {
			return false
		}
		isIgnored, err := git.Repo{Dir: checkout}.Test(ctx, "check-ignore", "--quiet", "./"+name)
		return err == nil && isIgnored
	})
}

// readBoxMemory reads a box's memory, and moves what breaks a limit to Skipped: the box is untrusted.
func readBoxMemory(ctx context.Context, conn *Connection) (guestapi.Memory, error) {
	memory, err := guestapi.ReadMemory.Call(ctx, conn.Client, agent.BoxMemoryFolder)
	return admitMemory(memory), err
}

func admitMemory(memory guestapi.Memory) guestapi.Memory {
	admitted := guestapi.Memory{Files: map[string]string{}, Base: map[string]string{}, Skipped: memory.Skipped}
	var fileLimits, baseLimits agent.MemoryLimits
	for _, name := range slices.Sorted(maps.Keys(memory.Files)) {
		if whyNot := fileLimits.Admit(name, memory.Files[name]); whyNot != "" {
			admitted.Skipped = append(admitted.Skipped, name+": "+whyNot)
		} else {
			admitted.Files[name] = memory.Files[name]
		}
	}
	for _, name := range slices.Sorted(maps.Keys(memory.Base)) {
		if baseLimits.Admit(name, memory.Base[name]) == "" {
			admitted.Base[name] = memory.Base[name]
		}
	}
	return admitted
}

// uploadMemory gives a box the host's memory, together with what the earlier box has added to it, if there is one.
func uploadMemory(ctx context.Context, conn, earlier *Connection, fromHost map[string]string) (err error) {
	var memory guestapi.Memory
	if earlier != nil {
		if memory, err = readBoxMemory(ctx, earlier); err != nil {
			return err
		}
	}
	updated := withHostMemory(memory, fromHost)
	if len(updated.Files) == 0 {
		return nil
	}
	if earlier == conn {
		// Its agent may be at work, so write only what changes.
		maps.DeleteFunc(updated.Files, func(name, content string) bool { return memory.Files[name] == content || isSkipped(memory, name) })
	}
	return writeBoxMemory(ctx, conn, updated)
}

func isSkipped(memory guestapi.Memory, name string) bool {
	return slices.ContainsFunc(memory.Skipped, func(line string) bool { return strings.HasPrefix(line, name+": ") })
}

// withHostMemory applies to a box's memory what the host has changed since their base.
func withHostMemory(memory guestapi.Memory, fromHost map[string]string) guestapi.Memory {
	updated := guestapi.Memory{Files: map[string]string{}, Base: map[string]string{}}
	maps.Copy(updated.Files, memory.Files)
	maps.Copy(updated.Base, memory.Base)
	for name, onHost := range fromHost {
		base, wasGiven := memory.Base[name]
		inBox, isInBox := memory.Files[name]
		switch {
		case wasGiven && base == onHost:
		case !isInBox || inBox == base:
			updated.Files[name] = onHost
		default:
			updated.Files[name] = withLines(inBox, edit.Union(memoryLines(base), memoryLines(inBox), memoryLines(onHost)))
		}
		updated.Base[name] = onHost
	}
	return updated
}

// writeBoxMemory writes the given files, and replaces the base.
func writeBoxMemory(ctx context.Context, conn *Connection, memory guestapi.Memory) error {
	folder := agent.BoxMemoryFolder
	base, err := json.Marshal(guestapi.MemoryBase{Version: store.DocumentVersion, Files: memory.Base})
	if err != nil {
		return err
	}
	files := []guestapi.File{{Path: guestapi.MemoryBasePath(folder), Content: base}}
	for name, content := range memory.Files {
		files = append(files, guestapi.File{Path: path.Join(folder, name), Content: []byte(content)})
	}
	return configure(ctx, conn.Client, guestapi.Configuration{Files: files})
}

const byteOrderMark = "\ufeff"

// memoryLines splits a file so that its BOM and its line ends make no difference.
func memoryLines(content string) (lines []string) {
	for line := range strings.Lines(strings.TrimPrefix(content, byteOrderMark)) {
		lines = append(lines, strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r"))
	}
	return lines
}

// withLines returns a file with other lines, and with the BOM and the line ends that it had.
func withLines(content string, lines []string) string {
	ending := "\n"
	if first, _, _ := strings.Cut(content, "\n"); strings.HasSuffix(first, "\r") {
		ending = "\r\n"
	}
	var file strings.Builder
	if strings.HasPrefix(content, byteOrderMark) {
		file.WriteString(byteOrderMark)
	}
	for _, line := range lines {
		file.WriteString(line + ending)
	}
	return file.String()
}
