package app

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"agentbox/app/box"
	"agentbox/fork"
	"agentbox/internal/guestapi"
	"agentbox/internal/link"
	"agentbox/internal/store"
	"agentbox/internal/text"
	"agentbox/teleport/work"
)

// ForkBackOptions say which of a box's conversations to copy, and what comes with it.
type ForkBackOptions struct {
	Query fork.Query
	// Files and Memory bring the box's changes, and what it has added to the agent's memory, without asking.
	Files, Memory bool
	// Yes takes the default for every question, which brings neither.
	Yes bool
}

// ForkBack makes a box's conversation a new one on the host, and offers to bring its files and memory too.
// If only the files fail, it returns the conversation together with the error.
func (a *App) ForkBack(ctx context.Context, ui UI, reference string, options ForkBackOptions) (copied box.HostConversation, err error) {
	if options.Yes {
		ui = noQuestions{UI: ui}
	}
	if err := checkAccess(a.host); err != nil {
		return copied, err
	}
	b, err := a.Find(reference)
	if err != nil {
		return copied, err
	}
	c, err := a.host.Connect(ctx, b)
	if err != nil {
		return copied, fork.ExplainDenial(err)
	}
	defer c.Close()
	conversation, err := c.Conversations().Export(ctx, options.Query.Agent, options.Query.Session)
	if err != nil {
		return copied, err
	}
	defer conversation.Close()
	if c.Box.Turn.State == guestapi.Working {
		notify(ui, "The agent in %s is still working. What it does from now on stays in the box.", c.Box.Name)
	}

	files, filesErr := a.Work.offerFiles(ctx, ui, c, options.Files)
	if ctx.Err() != nil {
		return copied, ctx.Err()
	}
	checkout := thisCheckout
	if !isInCheckout(ctx, c.Box) {
		checkout = "The checkout at " + c.Box.Project
	}
	notify(ui, "%s", files.describe(c.Box, checkout))
	note := fmt.Sprintf("You have left the box, and are on my machine: the project is at %s, not at %s. %s Wait for me.",
		c.Box.Project, link.Workspace, files.describe(c.Box, thisCheckout))
	if copied, err = c.Conversations().ImportOnHost(ctx, conversation, note); err != nil {
		return copied, fork.ExplainDenial(err)
	}
	notifyError(ui, offerMemory(ctx, ui, c, options.Memory))
	return copied, filesErr
}

// boxFiles says how much of a box's work the checkout has.
type boxFiles struct {
	// known is set once the box and the checkout have been compared.
	known bool
	// missing names the files in which the checkout lacks a change, and uncommitted those that no commit of the box has.
	missing, uncommitted []string
	// unmerged are the commits that the checkout's branch lacks, and ref is where they have landed.
	unmerged []work.Commit
	ref      string
	// changed is set if the box has changed any file, and elsewhere if it has work that cannot be brought.
	changed, elsewhere bool
	// failed is set if a merge or an apply has just failed.
	failed bool
}

const thisCheckout = "This checkout"

// describe says where the box's work is, to the user and to the agent. It has none of the box's own text.
// checkout names the box's checkout, at the start of a sentence.
func (f boxFiles) describe(b store.Box, checkout string) string {
	var where string
	changes := "the box's changes"
	if f.elsewhere {
		changes = "the changes on the box's current branch"
	}
	commits := text.Count(len(f.unmerged), "commit")
	switch {
	case !f.known:
		return fmt.Sprintf("%s may lack the box's changes. They are in the box %s, and `agentbox diff %[2]s` shows them.", checkout, b.Name)
	case len(f.missing) > 0:
		where = fmt.Sprintf("%s lacks %s, in %s.", checkout, changes, text.Count(len(f.missing), "file"))
		if len(f.unmerged) > 0 {
			where += fmt.Sprintf(" The branch %s has %s from the box, not merged: `agentbox merge %s` does that.", f.ref, commits, b.Name)
		}
		if len(f.uncommitted) > 0 || len(f.unmerged) == 0 {
			where += fmt.Sprintf(" The uncommitted work is still in the box: `agentbox apply %s` copies it.", b.Name)
		}
	case len(f.unmerged) > 0:
		where = fmt.Sprintf("%s has %s in its files, but not in its history: %s on the branch %s, which `agentbox log %s` lists.",
			checkout, changes, commits, f.ref, b.Name)
	case f.changed:
		where = checkout + " has " + changes + "."
	case f.elsewhere:
		where = "The box's current branch has no changes to bring."
	default:
		where = "The box has no changes to bring."
	}
	if f.failed {
		where += " Bringing the changes has just failed, so resolve the cause first."
	}
	if f.elsewhere {
		where += fmt.Sprintf(" The box has other work that is not here, such as a branch, a worktree or a stash: `agentbox diff %s` names it.", b.Name)
	}
	return where + " Files that git ignores stay in the box."
}

// offerFiles brings the box's changes if the user agrees. It returns what the checkout then has, also if it fails.
func (w Work) offerFiles(ctx context.Context, ui UI, c *box.Connection, agreed bool) (boxFiles, error) {
	read := c.Work().Result
	if agreed || ui.CanAsk() {
		read = c.Work().FullResult
	}
	result, err := read(ctx)
	if err != nil {
		return boxFiles{}, err
	}
	defer result.Close()
	notifyEach(ui, result.Notices)
	before, err := w.compareFiles(ctx, result)
	// Commits whose changes are here already, as after a squash, are merged only on request.
	hasWork := len(before.missing) > 0 || agreed && len(before.unmerged) > 0
	if err != nil || !hasWork {
		return before, err
	}
	if !agreed && !ui.CanAsk() {
		notify(ui, "Only the conversation is copied. `agentbox fork --back %s --with-files` brings the files too.", c.Box.Name)
		return before, nil
	}
	if !agreed {
		agreed, err = askForFiles(ctx, ui, result, before)
	}
	if !agreed {
		return before, err
	}
	writeErr := w.bringFiles(ctx, ui, result, before)
	after, err := w.compareFiles(ctx, result)
	after.failed = writeErr != nil
	return after, cmp.Or(writeErr, err)
}

func (w Work) compareFiles(ctx context.Context, result *work.Result) (f boxFiles, err error) {
	if f.missing, err = w.host.Writer().Missing(ctx, result); err != nil {
		return f, err
	}
	if f.uncommitted, err = result.Uncommitted(ctx); err != nil {
		return f, err
	}
	if f.unmerged, err = result.Log(ctx, false); err != nil {
		return f, err
	}
	if f.ref, err = box.ResultRef(ctx, result.Box); err != nil {
		return f, err
	}
	f.changed, err = result.HasChanges(ctx)
	f.elsewhere = result.HasWorkElsewhere()
	f.known = err == nil
	return f, err
}

// maxOffered limits the commits and the files that a question lists.
const maxOffered = 20

func askForFiles(ctx context.Context, ui UI, result *work.Result, f boxFiles) (bool, error) {
	review, err := result.Review(ctx, false)
	if err != nil {
		return false, err
	}
	var details []string
	if len(f.unmerged) > 0 {
		details = append(details, fmt.Sprintf("%s to merge into your current branch:", text.Count(len(f.unmerged), "commit")))
	}
	for _, commit := range f.unmerged[:min(len(f.unmerged), maxOffered)] {
		details = append(details, fmt.Sprintf("  %.7s %s", commit.ID, text.Line(commit.Subject)))
	}
	details = append(details, "Files: "+text.Some(f.missing, maxOffered))
	details = append(details, review.Warnings()[len(result.Notices):]...)
	details = append(details, fmt.Sprintf("`agentbox diff %s` shows the changes, and `%s` takes them back.", result.Box.Name, undoCommand(ctx, result.Box)))
	answer, err := ui.Ask(ctx, Question{
		Text:    fmt.Sprintf("Bring the box's files to %s too?", result.Box.Project),
		Details: strings.Join(details, "\n"),
		Flag:    "--with-files",
	})
	return answer.Yes, err
}

// bringFiles merges the commits, and then applies what the checkout still lacks.
func (w Work) bringFiles(ctx context.Context, ui UI, result *work.Result, f boxFiles) error {
	command := undoCommand(ctx, result.Box)
	undo := "`" + command + "` takes that back."
	copied := "the conversation is here"
	if len(f.unmerged) > 0 {
		merges, err := w.writer(ui).Merge(ctx, result, false)
		if err != nil {
			return fmt.Errorf("%s, but the merge has failed: %w", copied, err)
		}
		for _, merged := range merges {
			notify(ui, "Merged %s into %s. %s", text.Count(merged.Commits, "commit"), merged.Into, undo)
			notifyEach(ui, merged.Notes)
		}
		undo = "`" + command + "` takes that back, and a second one the merge."
		copied = "the conversation and the commits are here"
	}
	if missing, err := w.host.Writer().Missing(ctx, result); err != nil || len(missing) == 0 {
		return err
	}
	applied, err := w.writer(ui).Apply(ctx, result)
	if err != nil {
		return fmt.Errorf("%s, but the apply of the uncommitted work has failed: %w", copied, err)
	}
	if len(applied.Changes) > 0 {
		notify(ui, "Copied the uncommitted changes to %s. %s", text.Count(len(applied.Changes), "file"), undo)
	}
	return nil
}
