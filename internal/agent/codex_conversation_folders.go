package agent

import (
	"bytes"
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/ondisk"
)

// isRelocated reports whether Codex has made a worktree for the conversation, or has moved it with /cd or /worktree.
// Those continue it in a new rollout, whose parent is among the files.
func (r rollout) isRelocated(files []string) bool {
	home := codexFolder(os.Getenv("HOME"))
	if target, err := filepath.EvalSymlinks(home); err == nil {
		home = target
	}
	if ondisk.Within(filepath.Join(home, "worktrees"), r.meta.Cwd) {
		return true
	}
	return r.meta.Parent.ID != "" && slices.ContainsFunc(files, func(file string) bool {
		return strings.HasSuffix(file, r.meta.Parent.ID+".jsonl") && rolloutFolder(file) != r.meta.Cwd
	})
}

// codexFolders collects where a conversation has worked. Codex keeps no `cd`: it gives each command a folder instead.
type codexFolders struct {
	all []string
	// own is the conversation's own folder, which each turn records again.
	own string
}

func (f *codexFolders) update(line []byte) error {
	var record struct {
		Type    string
		Payload struct {
			Cwd  string
			Item struct{ Cwd string }
		}
	}
	if bytes.Contains(line, []byte(`"cwd":"`)) && json.Unmarshal(line, &record) == nil {
		setsOwn := record.Type == "session_meta" || record.Type == "turn_context"
		if setsOwn && record.Payload.Cwd != f.own {
			f.own = record.Payload.Cwd
			f.all = withFolder(f.all, f.own)
		}
		if ofCommand, err := url.Parse(record.Payload.Item.Cwd); err == nil {
			f.all = withFolder(f.all, ofCommand.Path)
		}
	}
	return nil
}
