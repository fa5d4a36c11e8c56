package app

import (
	"slices"

	"agentbox/app/box"
	"agentbox/internal/store"
)

// wizardAction is what a launch does about the wizard.
type wizardAction int

const (
	skipWizard wizardAction = iota
	offerWizard
	offerResume
	startWizard
)

// wizardFacts are what chooseWizardAction decides by.
type wizardFacts struct {
	// init is set for `agentbox init`, and force for its --force.
	init, force bool
	// attended is set if a user waits at a terminal, and asked if they have ever been offered the wizard.
	attended, asked bool
	hasFile         bool
	// checkpoint is the one that the user has named, or else the default.
	checkpoint string
	// unfinished is the record of a wizard that has not finished, if there is one.
	unfinished *store.Wizard
	// boxLives is set if its box exists, and boxInUse if the user's own agent has started there since.
	boxLives, boxInUse bool
}

// hasBox reports whether an unfinished wizard can go on in its box. It leaves one alone that the user works in.
func (f wizardFacts) hasBox() bool { return f.boxLives && !f.boxInUse }

// canResume reports whether an unfinished wizard still has something to do.
func (f wizardFacts) canResume() bool {
	switch {
	case f.unfinished == nil:
		return false
	case f.unfinished.Step == store.WizardCopied:
		return f.hasBox() && f.hasFile
	case f.unfinished.Step == store.WizardCopying && f.hasBox():
		return true
	}
	return !f.hasFile || f.unfinished.Replace
}

// lacksExpectedTasks reports whether a wizard has run, but the checkout does not have its file. A user who has
// said no to the wizard, or to its file and then destroyed its box, expects no tasks.
func (f wizardFacts) lacksExpectedTasks() bool {
	pending := f.unfinished != nil && (f.boxLives || !f.unfinished.Declined)
	return !f.hasFile && (pending || f.checkpoint == wizardCheckpoint)
}

// startsOver reports whether a no to resuming begins a new wizard.
func (f wizardFacts) startsOver() bool { return f.init && (f.force || !f.hasFile) }

func chooseWizardAction(f wizardFacts) wizardAction {
	switch {
	case f.init && f.canResume() && f.hasBox():
		return offerResume
	case f.init:
		return startWizard
	case !f.attended:
	case f.canResume() && !f.unfinished.Declined:
		return offerResume
	case !f.hasFile && f.checkpoint == "" && !f.asked:
		return offerWizard
	}
	return skipWizard
}

// readWizard returns the facts about a project's unfinished wizard, and its box if that lives.
func readWizard(host *box.Host, root string) (facts wizardFacts, living store.Box, err error) {
	record, found, err := host.Store.Answers.WizardOf(root).Get()
	if !found {
		return facts, living, err
	}
	facts.unfinished = &record
	if living, err := host.Store.Get(record.Box); err == nil {
		facts.boxLives = slices.Contains([]store.State{store.Running, store.Paused, store.Stopped}, living.State)
		facts.boxInUse = living.Agent != nil && !record.OwnsAgent
		return facts, living, nil
	}
	return facts, store.Box{}, nil
}
