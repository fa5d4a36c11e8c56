package app

import (
	"context"
	"errors"
	"time"

	"agentbox/internal/store"
	"agentbox/internal/text"
	"agentbox/schema"
	"agentbox/wizard"
)

const (
	// checkTimeout is how long the draft's tasks and services may take to come up.
	checkTimeout = 10 * time.Minute
	// afterFailureTimeout is used instead once the agent has failed, so that the user hears of that at once.
	afterFailureTimeout = 2 * time.Second
	// maxOtherFiles is how many of the box's other changed files the wizard names.
	maxOtherFiles = 20
	// wizardCheckpoint is the name of the checkpoint that the wizard takes.
	wizardCheckpoint = "setup"
)

// errDraftFails means that the user has stopped at a draft that does not work.
var errDraftFails = errors.New(schema.FileName + " does not work yet")

// wizardBox is the box that a wizard works in. A problem is text for the user, and an error ends the wizard.
type wizardBox interface {
	name() string
	putDraft(ctx context.Context, draft []byte) error
	// check applies the box's agentbox.yaml, and waits for its units. It returns the file if it works.
	check(ctx context.Context, timeout time.Duration) (file []byte, problem string, err error)
	openPreview(ctx context.Context) error
	// keepProjectFile copies agentbox.yaml. It reports whether the checkout then has the file that was shown.
	keepProjectFile(ctx context.Context, shown []byte, force bool) (bool, error)
	// otherChanges lists the other files that differ from the checkout's because of the box.
	otherChanges(ctx context.Context) ([]string, error)
	checkpoint(ctx context.Context) error
}

// agentProgress is how far the agent of a resumed wizard has come.
type agentProgress int

const (
	// agentStopped has never started, has failed, or was ended in the middle of its work.
	agentStopped agentProgress = iota
	// agentBusy is working, or has asked a question.
	agentBusy
	agentFinished
)

// wizardAgent is the agent that finishes the draft.
type wizardAgent interface {
	title() string
	progress(ctx context.Context) (agentProgress, error)
	// consult sends it a message, unless that is empty, and shows its screen until it is done.
	consult(ctx context.Context, message string) (problem string, err error)
}

// setupWizard takes a box from a draft of agentbox.yaml to a running project, and offers to keep the result.
// It records each step, so that another process can resume it.
type setupWizard struct {
	ui     UI
	store  store.WizardStore
	record store.Wizard
	draft  []byte
	// force is set if the checkout has an agentbox.yaml, which the user has asked to replace.
	force bool
	// withheld are the env files that the user has kept from the project's boxes.
	withheld []string

	box wizardBox
	// agent is nil if none can run, and noAgent then says why.
	agent   wizardAgent
	noAgent string
}

// run returns nil once the user has kept or declined a file that works.
func (w *setupWizard) run(ctx context.Context) error {
	if w.record.Step != store.WizardCopied {
		kept, err := w.finishAndKeep(ctx)
		if err != nil {
			return err
		} else if !kept {
			notify(w.ui, "%s stays in box %s, and new boxes do not get it. `agentbox download config %[2]s` copies it.", schema.FileName, w.box.name())
			return w.update(func(r *store.Wizard) { r.Declined = true })
		}
	}
	// A checkpoint holds no agentbox.yaml, so it is offered only once the checkout has the file.
	if err := w.offerCheckpoint(ctx); err != nil {
		return err
	}
	return w.store.Remove()
}

func (w *setupWizard) update(change func(*store.Wizard)) error {
	change(&w.record)
	return w.store.Put(w.record)
}

func (w *setupWizard) reach(step store.WizardStep) error {
	return w.update(func(r *store.Wizard) { r.Step = step })
}

// wizardRound is one attempt at the file.
type wizardRound struct {
	// consult shows the agent's screen first. message is sent to the agent, unless it is empty.
	consult bool
	message string
}

// firstRound puts the draft in a new box. In a resumed one, it returns to the agent only if that is not done.
func (w *setupWizard) firstRound(ctx context.Context) (round wizardRound, err error) {
	if w.record.Step == "" {
		if err := w.box.putDraft(ctx, w.draft); err != nil {
			return round, err
		}
		return wizardRound{consult: w.agent != nil, message: wizard.Prompt}, w.reach(store.WizardDrafted)
	}
	if w.agent == nil {
		return round, nil
	}
	progress, err := w.agent.progress(ctx)
	if err != nil || progress != agentStopped {
		return wizardRound{consult: progress == agentBusy}, err
	}
	yes, err := offer(ctx, w.ui, "Have "+w.agent.title()+" finish "+schema.FileName+"?", "If not, the file is checked as it is.")
	return wizardRound{consult: yes, message: wizard.Prompt}, err
}

// finishAndKeep repeats rounds until the file works and the user has decided about it, or the user gives up.
func (w *setupWizard) finishAndKeep(ctx context.Context) (kept bool, _ error) {
	round, err := w.firstRound(ctx)
	if err != nil {
		return false, err
	}
	for {
		file, problem, err := w.attempt(ctx, round)
		if err != nil {
			return false, err
		}
		if problem != "" {
			if err := w.offerToGoOn(ctx, problem); err != nil {
				return false, err
			}
			round = wizardRound{consult: true, message: wizard.FollowUp(problem)}
			continue
		}
		choice, err := w.offerFile(ctx, file)
		if err != nil {
			return false, err
		}
		switch choice {
		case keepFile:
			return w.keep(ctx, file)
		case backToAgent:
			round = wizardRound{consult: true}
		default:
			return false, nil
		}
	}
}

// attempt returns the file if it works, and otherwise what is wrong.
func (w *setupWizard) attempt(ctx context.Context, round wizardRound) (file []byte, problem string, err error) {
	if round.consult {
		if problem, err = w.agent.consult(ctx, round.message); err != nil {
			return nil, "", err
		}
	}
	if problem == "" {
		notify(w.ui, "Checking %s, and waiting for its tasks and services. `agentbox status %s` lists them.", schema.FileName, w.box.name())
		return w.box.check(ctx, checkTimeout)
	}
	_, inFile, err := w.box.check(ctx, afterFailureTimeout)
	if inFile == "" {
		inFile = "The draft itself runs, and `agentbox init` on the host can offer it as it is."
	}
	return nil, problem + "\n" + inFile, err
}

// offerToGoOn shows a problem, and returns nil if the agent is to work on it.
func (w *setupWizard) offerToGoOn(ctx context.Context, problem string) error {
	notify(w.ui, "\nThe set-up has failed:\n%s\n", problem)
	if len(w.withheld) > 0 {
		notify(w.ui, "The box does not have %s. If it needs that, run `agentbox init --env` in another terminal.", text.Some(w.withheld, 5))
	}
	if w.agent == nil {
		notify(w.ui, "No agent can work on it: %s\nTo fix it yourself, edit %s in `agentbox shell %s`.", w.noAgent, schema.FileName, w.box.name())
		return errDraftFails
	}
	yes, err := offer(ctx, w.ui, "Go on with "+w.agent.title()+"?", "It is told what failed. If not, nothing is copied to this folder.")
	if err == nil && !yes {
		return errDraftFails
	}
	return err
}

// The answers to offerFile, in the order of its choices.
const (
	keepFile = iota
	leaveFile
	backToAgent
)

func (w *setupWizard) offerFile(ctx context.Context, file []byte) (choice int, _ error) {
	notify(w.ui, "\n%s\nThis %s works in box %s.", file, schema.FileName, w.box.name())
	if err := w.box.openPreview(ctx); err != nil {
		notify(w.ui, "The page could not be opened: %v", err)
	}
	question := Question{
		Kind:    PickOne,
		Text:    "Bring " + schema.FileName + " to this folder?",
		Details: "New boxes then install and start the project by themselves.",
		Choices: []string{keepFile: "Yes", leaveFile: "No, leave it in the box"},
	}
	if w.force {
		question.Text = "Replace this folder's " + schema.FileName + "?"
		question.Details = "Whatever yours has that is not shown above is dropped. `agentbox undo` restores your file."
	}
	if w.agent != nil {
		question.Choices = append(question.Choices, "Not yet: go back to "+w.agent.title())
	}
	answer, err := w.ui.Ask(ctx, question)
	if err != nil {
		return leaveFile, err
	}
	return answer.Picked[0], nil
}

// keep copies the file. It only names the other files that have changed, since the user has not seen those.
func (w *setupWizard) keep(ctx context.Context, file []byte) (kept bool, _ error) {
	if err := w.reach(store.WizardCopying); err != nil {
		return false, err
	}
	if kept, err := w.box.keepProjectFile(ctx, file, w.force); err != nil || !kept {
		return false, err
	}
	others, err := w.box.otherChanges(ctx)
	if err != nil {
		return false, err
	} else if len(others) > 0 {
		notify(w.ui, "The box has also changed %s, which new boxes do not get.\n"+
			"If the set-up needs that, review it with `agentbox diff %s`, and copy it with `agentbox apply %[2]s`.",
			text.Some(others, maxOtherFiles), w.box.name())
	}
	return true, w.reach(store.WizardCopied)
}

func (w *setupWizard) offerCheckpoint(ctx context.Context) error {
	yes, err := offer(ctx, w.ui, "Take a checkpoint?", "New boxes then start with everything installed.")
	if err != nil || !yes {
		return err
	}
	if err := w.box.checkpoint(ctx); ctx.Err() != nil {
		return err
	} else if err != nil {
		notify(w.ui, "No checkpoint was taken, so each new box installs the project itself: %v", err)
	}
	return nil
}

func offer(ctx context.Context, ui UI, question, details string) (bool, error) {
	answer, err := ui.Ask(ctx, Question{Kind: Offer, Text: question, Details: details})
	return answer.Yes, err
}

// IsProjectFile picks agentbox.yaml out of the paths of a download.
func IsProjectFile(path string) bool { return path == schema.FileName }
