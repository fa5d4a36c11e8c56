package app

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"agentbox/app/box"
	"agentbox/internal/store"
	"agentbox/internal/text"
	"agentbox/teleport"
	"agentbox/teleport/work"
)

// writer can ask its questions only if ui can.
func (w Work) writer(ui UI) work.Writer {
	writer := w.host.Writer()
	if ui.CanAsk() {
		writer.Ask = func(ctx context.Context, question string) (bool, error) { return confirm(ctx, ui, question) }
	}
	return writer
}

// Recover rolls back any write to a checkout that was killed halfway. Every command calls it first.
func (w Work) Recover(ctx context.Context, ui UI) {
	if err := w.host.Writer().Recover(ctx); err != nil {
		notify(ui, "An interrupted write could not be rolled back: %v", err)
	}
}

// Merge merges a box's commits into the current branch, and reports each repository as Output.
// withOthers also allows the commits that the box started from, if the branch lacks them.
func (w Work) Merge(ctx context.Context, ui UI, reference string, withOthers bool) error {
	result, err := w.host.Boxes().FindResult(ctx, workingDir(), reference, work.Live.Result)
	if err != nil {
		return err
	}
	defer result.Close()
	notifyEach(ui, result.Notices)
	merges, err := w.writer(ui).Merge(ctx, result, withOthers)
	if err != nil {
		return err
	}
	if len(merges) == 0 {
		notify(ui, "Nothing to merge. `agentbox apply %s` copies uncommitted work too.", result.Box.Name)
		return nil
	}
	for _, merged := range merges {
		summary := fmt.Sprintf("Merged %s from %s into %s in %s.", text.Count(merged.Commits, "commit"), merged.From, merged.Into, merged.WorkTree)
		output(ui, "%s", strings.Join(append([]string{summary}, merged.Notes...), "\n"))
	}
	uncommitted, err := result.Uncommitted(ctx)
	if err != nil {
		notify(ui, "What is uncommitted in the box could not be listed: %v", err)
	} else if len(uncommitted) > 0 {
		notify(ui, "Uncommitted in the box, and so not merged: %s. `agentbox apply %s` copies that too.", text.Some(uncommitted, 10), result.Box.Name)
	}
	return nil
}

// Apply writes a box's changes, committed or not, as uncommitted edits. It returns the box's name and the files.
func (w Work) Apply(ctx context.Context, ui UI, reference string) (name string, _ []work.Change, _ error) {
	result, err := w.host.Boxes().FindResult(ctx, workingDir(), reference, work.Live.FullResult)
	if err != nil {
		return "", nil, err
	}
	defer result.Close()
	notifyEach(ui, result.Notices)
	applied, err := w.writer(ui).Apply(ctx, result)
	if err != nil {
		return "", nil, err
	}
	if len(applied.Skipped) > 0 {
		notify(ui, "The box has thrown away your uncommitted work on %s. It stays here.", text.Some(applied.Skipped, 10))
	}
	if len(applied.Pointers) > 0 {
		notify(ui, "The box has added or moved the submodule %s. Only `agentbox merge` copies that, once the box has committed it.",
			text.Some(applied.Pointers, 10))
	}
	return result.Box.Name, applied.Changes, nil
}

// DownloadOptions adjust a download.
type DownloadOptions struct {
	DryRun, Yes bool
	// Force overwrites the files that have changed on the host too. It implies Yes.
	Force bool
	// WithEnv adds the env files that git ignores.
	WithEnv bool
	// Only, if it is set, picks the files by their paths, whether or not git ignores them.
	Only func(path string) bool
	// List shows the files before they are copied.
	List func([]work.Change) error
}

// Download copies the box's version of each file that it has changed, once the user agrees.
func (w Work) Download(ctx context.Context, ui UI, c *box.Connection, options DownloadOptions) error {
	read := c.Work().FullResult
	if options.DryRun {
		read = c.Work().Result
	}
	result, err := read(ctx)
	if err != nil {
		return err
	}
	defer result.Close()
	notifyEach(ui, result.Notices)

	agreed := false
	yes := options.Yes || options.Force
	how := work.DownloadOptions{Only: options.Only, Force: options.Force, Asks: !yes}
	how.List = func(changes []work.Change) (_ bool, err error) {
		if err := options.List(changes); err != nil || options.DryRun || len(changes) == 0 {
			return false, err
		}
		agreed, err = confirmUnless(ctx, ui, yes, "Copy these files here?", "copy these files")
		return agreed, err
	}
	if options.WithEnv || options.Only != nil {
		how.Ignored = c.Files().Ignored
	}
	downloaded, err := w.writer(ui).Download(ctx, result, how)
	if err != nil || !agreed {
		return err
	}
	return reportDownload(ctx, ui, c.Box, downloaded)
}

// DescribeChange is a file's path, followed by any reason why it needs the user's attention.
func DescribeChange(change work.Change) string {
	switch {
	case change.Blocked != "":
		return change.Path + " (cannot be written: " + change.Blocked + ")"
	case change.ThrownAway:
		return change.Path + " (the box has thrown away your uncommitted work)"
	case change.Conflict:
		return change.Path + " (changed here too)"
	}
	return change.Path
}

func reportDownload(ctx context.Context, ui UI, b store.Box, downloaded work.Applied) error {
	advice := "The list above says why"
	if downloaded.Forcible {
		advice = "--force overwrites files that changed here, and `" + undoCommand(ctx, b) + "` restores your versions"
	}
	if len(downloaded.Changes) == 0 && len(downloaded.Skipped) > 0 {
		return fmt.Errorf("nothing was downloaded. These are left as they are: %s\n%s", text.Some(downloaded.Skipped, 10), advice)
	}
	notify(ui, "Downloaded %s.", text.Count(len(downloaded.Changes), "file"))
	if len(downloaded.Skipped) > 0 {
		notify(ui, "These are left as they are: %s\n%s", text.Some(downloaded.Skipped, 10), advice)
	}
	return nil
}

// Checkout makes or updates a worktree of a box's HEAD, and returns its path. An empty dir puts it beside the project.
func (w Work) Checkout(ctx context.Context, ui UI, b store.Box, dir string) (string, error) {
	// Status lands the box's latest commits.
	if _, err := w.host.Boxes().Status(ctx, b); err != nil {
		return "", err
	}
	dir, err := filepath.Abs(cmp.Or(dir, b.Project+"-"+b.Name))
	if err != nil {
		return "", err
	}
	return dir, w.writer(ui).Checkout(ctx, b, dir)
}

// isInCheckout reports whether the current folder is in the checkout that a box's work is written to.
func isInCheckout(ctx context.Context, b store.Box) bool {
	project, err := teleport.Locate(ctx, ".")
	return err == nil && project.Root == b.Project
}

// undoCommand reverts a write of a box's work. In another checkout, a plain undo would revert that one's last write.
func undoCommand(ctx context.Context, b store.Box) string {
	if isInCheckout(ctx, b) {
		return "agentbox undo"
	}
	return text.Quote("cd", b.Project) + " && agentbox undo"
}

// UndoOptions adjust an undo.
type UndoOptions struct {
	Yes bool
	// Skip is how many of the newest writes to leave in place.
	Skip uint
	// Show describes the write to the user before they are asked.
	Show func(work.UndoPlan)
}

// Undo reverts the project's last apply, merge, download or checkout, once the user agrees, and reports that as Output.
func (w Work) Undo(ctx context.Context, ui UI, options UndoOptions) error {
	_, _ = w.host.Projects().Locate(ctx, ".") // If the project has moved, this moves its undo data too.
	var undone work.UndoPlan
	agreed := false
	ask := func(write work.UndoPlan) (_ bool, err error) {
		undone = write
		options.Show(write)
		agreed, err = confirmUnless(ctx, ui, options.Yes, "Undo it?", "undo it")
		return agreed, err
	}
	err := w.writer(ui).Undo(ctx, workingDir(), work.UndoOptions{Skip: options.Skip, Confirm: ask, Asks: !options.Yes})
	if err == nil && agreed {
		output(ui, "Undid the %s of %s.", undone.Command, undone.Box)
	}
	return err
}
