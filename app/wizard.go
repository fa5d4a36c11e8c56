package app

import (
	"context"
	"slices"

	"agentbox/app/box"
	"agentbox/internal/agent"
	"agentbox/internal/guestapi"
	"agentbox/internal/link"
	"agentbox/internal/store"
	"agentbox/internal/text"
	"agentbox/schema"
	"agentbox/teleport"
	"agentbox/teleport/work"
	"agentbox/wizard"
)

// setupWizard takes a project's first box from a draft of agentbox.yaml to a running project, and offers to keep the result.
type setupWizard struct {
	host *box.Host
	ui   UI
	// run is the agent that finishes the draft. It is nil if none can.
	run   *box.Run
	draft []byte
}

// beginWizard asks the wizard's questions that come before the box. It returns nil if no wizard is to run.
func (b *builder) beginWizard(ctx context.Context) (*setupWizard, error) {
	r := b.request
	project := &b.options.Project
	hasCheckpoint := project.Settings.DefaultCheckpoint != "" || r.Checkpoint != ""
	firstBox := !project.File.Exists && !hasCheckpoint && !project.Answers.WizardSeen && !project.Answers.WizardOffered
	attended := b.ui.CanAsk() && !r.Detach && !b.headless
	offered := firstBox && attended && !r.NoWizard
	if !offered && !b.forceWizard {
		return nil, nil
	}
	w := &setupWizard{host: b.host, ui: b.ui, run: wizardAgent(b.options.For, project.Project)}

	var err error
	wanted := b.forceWizard
	if !wanted {
		how := "agentbox drafts an agentbox.yaml from the project's files"
		if w.run != nil {
			how += ", and " + w.run.Agent.Title + " finishes it in the box"
		}
		how += ".\nYou can do it later with `agentbox init`."
		if wanted, err = w.offer(ctx, "Set this project up, so that every box installs and starts it by itself?", how); err != nil {
			return nil, err
		}
	}
	err = b.host.Store.Answers.Update(ctx, project.Root, func(answers *store.Answers) {
		answers.WizardOffered = true
	})
	if err != nil || !wanted {
		return nil, err
	}
	w.draft, _, err = draftProject(ctx, b.host, b.ui, project.Project)
	return w, err
}

// wizardAgent returns the agent that is about to start, or else the first that has a credential.
// An agent that keeps its permission prompts cannot work unattended.
func wizardAgent(starting *box.Run, project teleport.Project) *box.Run {
	if starting != nil {
		if starting.Agent.HeadlessArgs == nil || starting.KeepPermissions {
			return nil
		}
		return starting
	}
	for _, a := range agent.All {
		run := &box.Run{Agent: a}
		if run.Choose(project) == nil {
			return run
		}
	}
	return nil
}

func (w *setupWizard) offer(ctx context.Context, question, details string) (bool, error) {
	answer, err := w.ui.Ask(ctx, Question{Kind: Offer, Text: question, Details: details})
	return answer.Yes, err
}

func (w *setupWizard) setUp(ctx context.Context, c *box.Connection) error {
	if err := c.Files().PutProjectFile(ctx, w.draft); err != nil {
		return err
	}
	if w.run != nil {
		notify(w.ui, "%s is finishing agentbox.yaml.\n%s", w.run.Agent.Title, w.run.DescribeAccounts())
		if _, err := c.Agent().Ask(ctx, *w.run, link.Workspace, wizard.Prompt, narrateTo(w.ui)); ctx.Err() != nil {
			return err
		} else if err != nil {
			notify(w.ui, "%s did not finish: %v", w.run.Agent.Title, err)
		}
	}
	notify(w.ui, "Waiting for the project's tasks and services.")
	file, failure := c.Files().ProjectFile(ctx)
	if failure == nil {
		failure = c.Services().Reload(ctx)
	}
	if failure == nil {
		failure = c.Services().Wait(ctx)
	}
	if ctx.Err() != nil || file == nil {
		return failure
	}
	notify(w.ui, "\n%s", file)
	if failure != nil {
		notify(w.ui, "It does not work yet: %v", failure)
	} else if err := w.openPreview(ctx, c); err != nil {
		notify(w.ui, "The page could not be opened: %v", err)
	}
	return w.offerToKeep(ctx, c, failure == nil)
}

// openPreview shows the exposed service in the browser, if there is one.
func (w *setupWizard) openPreview(ctx context.Context, c *box.Connection) error {
	units, err := c.Services().Units(ctx)
	if err != nil || !slices.ContainsFunc(units, func(u guestapi.Unit) bool { return u.Port != 0 }) {
		return err
	}
	url, err := c.Services().URL(ctx, 0)
	if err == nil {
		w.ui.Progress(Event{Kind: OpenURL, Text: url})
	}
	return err
}

func (w *setupWizard) offerToKeep(ctx context.Context, c *box.Connection, works bool) error {
	yes, err := w.offer(ctx, "Bring agentbox.yaml to this folder?", "Commit it, and everyone's boxes start this way.")
	if yes {
		list := func(changes []work.Change) error { return w.listChanges(c.Box.Name, changes) }
		err = Work{host: w.host}.Download(ctx, w.ui, c, DownloadOptions{Yes: true, Only: IsProjectFile, List: list})
	}
	if err != nil || !works {
		return err
	}
	yes, err = w.offer(ctx, "Take a checkpoint?", "New boxes then start with everything installed.")
	if yes {
		return Checkpoint(ctx, w.ui, c, box.CheckpointOptions{Name: "setup", Replace: true, SetDefault: true})
	}
	return err
}

func (w *setupWizard) listChanges(boxName string, changes []work.Change) error {
	if len(changes) == 0 {
		notify(w.ui, "%s has no new changes to bring here.", boxName)
	}
	for _, change := range changes {
		output(w.ui, "%s  %s", change.Kind, text.Line(DescribeChange(change)))
	}
	return nil
}

// IsProjectFile picks agentbox.yaml out of the paths of a download.
func IsProjectFile(path string) bool { return path == schema.FileName }
