package box

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"agentbox/internal/agent"
	"agentbox/internal/guestapi"
	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/link"
	"agentbox/internal/store"
	"agentbox/internal/text"
	"agentbox/teleport"
)

// projectSetupDocument holds the projectSetup of a queued box.
const projectSetupDocument = "queued/agent-files"

// projectSetup is what agents know of a project on the host, and a checkout does not hold. It has no secrets but
// those of the MCP servers that the user has allowed.
type projectSetup struct {
	Version int `json:"version"`
	// Files are the agent files that git ignores.
	Files []guestapi.File `json:"files,omitempty"`
	// Memory holds the files of Claude Code's memory, by name.
	Memory map[string]string `json:"memory,omitempty"`

	// leftOut has the lines that tell the user what stays on the host.
	leftOut []string
}

// IgnoredLister gives the result of teleport.ListIgnoredIn.
type IgnoredLister func([]store.Repo) ([]string, error)

// gatherProjectSetup reads a box's project on the host. carried lists files that go into the workspace as they are.
// listIgnored may be nil.
func gatherProjectSetup(ctx context.Context, h *Host, box store.Box, carried []string, listIgnored IgnoredLister) (setup projectSetup, err error) {
	setup.Version = store.DocumentVersion
	if len(box.Repos) == 0 || box.Repos[0].Gone() {
		return setup, nil
	}
	checkout := agent.Checkout{Subfolder: box.Subfolder, Carried: carried}
	if listIgnored != nil {
		checkout.Ignored, err = listIgnored(box.Repos)
	} else {
		checkout.Ignored, err = teleport.ListIgnoredIn(ctx, box.Repos)
	}
	if err != nil {
		return setup, fmt.Errorf("list the files that git ignores: %w", err)
	}
	earlier, err := h.Store.Documents.CarriedFiles(box.ID)
	if err != nil {
		return setup, err
	}
	for _, file := range earlier {
		checkout.Carried = append(checkout.Carried, strings.TrimPrefix(file.Path, link.Workspace+"/"))
	}
	// The user's own set-up is scanned at the same time, and the later of two saves would replace the other.
	host, saveCache, err := setupHost(h, box, "secret-scan-projects.json")
	if err != nil {
		return setup, err
	}
	defer saveCache()
	files, err := agent.GatherProjectSetup(ctx, host, checkout)
	if err != nil {
		return setup, err
	}
	memory, err := agent.GatherMemory(ctx, host, findHostMemory(ctx, host, box))
	if err != nil {
		return setup, err
	}
	setup.Files = files.Files
	setup.Memory = map[string]string{}
	for _, file := range memory.Files {
		setup.Memory[file.Path] = string(file.Content)
	}
	files.Dropped = append(files.Dropped, memory.Dropped...)
	setup.leftOut = describeLeftOut(files)
	return setup, nil
}

// mainCheckout is the work tree that a linked worktree was added to, or its repository if that is bare.
// For any other work tree it is "".
func mainCheckout(repo store.Repo) string {
	switch {
	case repo.GitDir == repo.CommonDir:
		return ""
	case path.Base(repo.CommonDir) == ".git":
		return path.Dir(repo.CommonDir)
	}
	return repo.CommonDir
}

// loadProjectSetup returns what was stored when the box was queued, or else gathers it.
// It takes the record as an argument, since other steps of a create change c.box meanwhile.
func (c *creation) loadProjectSetup(ctx context.Context, box store.Box) (setup projectSetup, err error) {
	if err := c.host.Store.Documents.Read(box.ID, projectSetupDocument, &setup); !errors.Is(err, fs.ErrNotExist) {
		return setup, err
	}
	return gatherProjectSetup(ctx, c.host, box, c.Carry.InWorkspace(), c.ListIgnored)
}

// storeProjectSetup keeps the set-up for a queued box, and says now what stays on the host.
func storeProjectSetup(ctx context.Context, c *creation) error {
	setup, err := gatherProjectSetup(ctx, c.host, c.box, c.Carry.InWorkspace(), c.ListIgnored)
	if err != nil {
		return err
	}
	setup.report(c.host)
	return c.host.Store.Documents.Write(c.box.ID, projectSetupDocument, setup)
}

func (p projectSetup) report(h *Host) {
	for _, line := range p.leftOut {
		h.Notice("%s", line)
	}
}

// uploadProjectSetup completes the workspace of a new box.
func (c *creation) uploadProjectSetup(ctx context.Context, setup projectSetup) error {
	conn := &Connection{host: c.host, Box: c.box, Client: c.client}
	// memoryFrom is the box that may have added to the memory.
	var memoryFrom *Connection
	if c.CloneOf != nil {
		memoryFrom = c.CloneOf
	} else if c.saved != nil {
		memoryFrom = conn
	}
	return setup.upload(ctx, conn, memoryFrom)
}

// upload keeps what an earlier box has changed, which may be the same box. earlier is nil for a new workspace.
func (p projectSetup) upload(ctx context.Context, conn, earlier *Connection) error {
	p.report(conn.host)
	if len(p.Files) > 0 {
		request := guestapi.AgentFiles{Files: p.Files, Replace: earlier == nil}
		kept, err := guestapi.PlaceAgentFiles.Stream(ctx, conn.Client, link.None{}, repoapi.WriteRequest(request))
		if err != nil {
			return fmt.Errorf("copy the project's agent files: %w", err)
		}
		if len(kept) > 0 {
			conn.host.Notice("Left on the host: %s: the box has its own version.", text.Line(text.Some(kept, 10)))
		}
	}
	if err := uploadMemory(ctx, conn, earlier, p.Memory); err != nil {
		return fmt.Errorf("copy Claude Code's memory: %w", err)
	}
	return nil
}

// describeAgentAdditions says what a box that is about to be saved has in its memory and ignored agent files, and the
// host lacks. No merge or download brings those. It is only a hint, so what cannot be read counts as unchanged.
func describeAgentAdditions(ctx context.Context, conn *Connection) string {
	var what, remedies []string
	if memory, err := ReadMemoryChanges(ctx, conn); err == nil && len(memory.Files) > 0 {
		what = append(what, "Claude Code's memory")
		remedies = append(remedies, fmt.Sprintf("`agentbox fork --back %s` offers the memory", conn.Box.Name))
	}
	if names, err := guestapi.ChangedAgentFiles.Call(ctx, conn.Client, link.None{}); err == nil && len(names) > 0 {
		what = append(what, names...)
		remedies = append(remedies, fmt.Sprintf("`agentbox cp %s:PATH PATH` copies a file", conn.Box.Name))
	}
	if len(what) == 0 {
		return ""
	}
	return fmt.Sprintf("Only the saved box has its changes to %.1000s. After a restore, %s.", text.Some(what, 5), strings.Join(remedies, ", and "))
}
