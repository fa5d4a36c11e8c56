package app

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"agentbox/app/box"
	"agentbox/internal/text"
)

// maxSkippedMemories is how many of the files that stay in the box are named.
const maxSkippedMemories = 10

// offerMemory shows what a box has added to Claude Code's memory of the project, and brings it back if the user
// agrees. take is their answer in advance.
func offerMemory(ctx context.Context, ui UI, c *box.Connection, take bool) error {
	changes, err := box.ReadMemoryChanges(ctx, c)
	if err != nil {
		return err
	}
	for _, line := range changes.Skipped[:min(len(changes.Skipped), maxSkippedMemories)] {
		notify(ui, "Left in the box's memory: %s.", text.Line(fmt.Sprintf("%.400s", line)))
	}
	if more := len(changes.Skipped) - maxSkippedMemories; more > 0 {
		notify(ui, "Left in the box's memory: %s.", text.Count(more, "more file"))
	}
	if len(changes.Files) == 0 {
		return nil
	}
	notify(ui, "%s", describeMemoryChanges(c.Box.Name, changes))
	if !take {
		question := Question{
			Kind:    Consent,
			Text:    "Bring this memory back?",
			Details: "Claude Code follows its memory in every later conversation about this project.",
			Flag:    "--with-memory",
		}
		answer, err := ui.Ask(ctx, question)
		if err != nil && !errors.Is(err, ErrNoAnswer) {
			return err
		}
		if !answer.Yes {
			notify(ui, "The memory stays in the box. `agentbox fork --back %s --with-memory` brings it back.", c.Box.Name)
			return nil
		}
	}
	backup, err := changes.Apply(ctx)
	if backup != "" {
		notify(ui, "The earlier versions of the files that lose lines are in %s.", backup)
	}
	if err != nil {
		return fmt.Errorf("bring Claude Code's memory back: %w", err)
	}
	notify(ui, "Updated %s of Claude Code's memory.", text.Count(len(changes.Files), "file"))
	return nil
}

// describeMemoryChanges shows every line, since each becomes an instruction for the agent on the host.
func describeMemoryChanges(name string, changes *box.MemoryChanges) string {
	lines := []string{fmt.Sprintf("Box %s has added to Claude Code's memory. In %s this changes:", name, text.Line(changes.Folder))}
	for _, file := range changes.Files {
		title := "  " + text.Line(file.Name)
		if file.IsNew {
			title += " (new)"
		}
		lines = append(lines, title)
		for _, line := range file.Lines {
			lines = append(lines, "    "+text.Line(line))
		}
	}
	return strings.Join(lines, "\n")
}
