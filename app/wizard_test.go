package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"agentbox/e2e/rig/want"
	"agentbox/internal/guestapi"
	"agentbox/internal/ondisk"
	"agentbox/internal/store"
)

const workingFile = "tasks: {install: {command: make}}\n"

// choices walks through every sequence of decisions, one sequence for each run.
type choices struct {
	taken, counts []int
	next          int
}

func (c *choices) among(count int) int {
	if c.next == len(c.taken) {
		c.taken = append(c.taken, 0)
		c.counts = append(c.counts, count)
	}
	c.next++
	return c.taken[c.next-1]
}

// advance prepares the next run, and reports whether there is one.
func (c *choices) advance() bool {
	c.next = 0
	for last := len(c.taken) - 1; last >= 0; last-- {
		c.taken[last]++
		if c.taken[last] < c.counts[last] {
			c.taken = c.taken[:last+1]
			c.counts = c.counts[:last+1]
			return true
		}
	}
	return false
}

var errCtrlC = errors.New("cancelled")

// wizardGame plays the user, the box and the agent. Whatever any of them may do is one of its choices.
type wizardGame struct {
	t       *testing.T
	choices *choices
	file    string

	rounds                           int
	works, checkpointed, interrupted bool
	notices                          string
}

func (g *wizardGame) CanAsk() bool { return true }

func (g *wizardGame) Progress(event Event) { g.notices += event.Text + "\n" }

func (g *wizardGame) Ask(_ context.Context, question Question) (Answer, error) {
	const maxRounds = 2
	options := max(2, len(question.Choices))
	if strings.HasPrefix(question.Text, "Bring agentbox.yaml") {
		want.Equal(g.t, g.works, true)
	}
	choice := g.choices.among(options + 1)
	anotherRound := choice == backToAgent || choice == 0 && strings.HasPrefix(question.Text, "Go on")
	if choice == options || anotherRound && g.rounds == maxRounds {
		g.interrupted = true
		return Answer{}, errCtrlC
	}
	return Answer{Yes: choice == 0, Picked: []int{choice}}, nil
}

func (g *wizardGame) name() string                                  { return "first" }
func (g *wizardGame) title() string                                 { return "Agent" }
func (g *wizardGame) putDraft(context.Context, []byte) error        { return nil }
func (g *wizardGame) openPreview(context.Context) error             { return nil }
func (*wizardGame) progress(context.Context) (agentProgress, error) { return agentStopped, nil }

func (g *wizardGame) consult(context.Context, string) (string, error) {
	switch g.choices.among(3) {
	case 0:
		return "", nil
	case 1:
		return "Agent failed", nil
	}
	g.interrupted = true
	return "", errDetached
}

func (g *wizardGame) check(_ context.Context, timeout time.Duration) ([]byte, string, error) {
	g.rounds++
	runs := g.choices.among(2) == 0
	g.works = runs && timeout == checkTimeout
	if !runs {
		return nil, "the install log", nil
	}
	return []byte(workingFile), "", nil
}

func (g *wizardGame) keepProjectFile(_ context.Context, shown []byte, _ bool) (bool, error) {
	if g.choices.among(2) == 1 {
		return false, nil // The user keeps a file of their own.
	}
	return true, os.WriteFile(g.file, shown, 0o644)
}

func (g *wizardGame) otherChanges(context.Context) ([]string, error) {
	return []string{"made.lock"}, nil
}

func (g *wizardGame) checkpoint(context.Context) error {
	g.checkpointed = true
	return nil
}

func TestNoMixOfAnswersLeavesALaterBoxSilentlyWithoutTasks(t *testing.T) {
	f := newPlanFixture(t, "box: {provider: local}", "")
	project, err := f.host.Projects().Open(t.Context(), f.project.Path)
	want.OK(t, err)
	records := f.host.Store.Answers.WizardOf(project.Root)
	want.OK(t, f.host.Store.Add(t.Context(), store.Box{ID: "0123456789ab", Name: "first", State: store.Running}))
	// later plans the next launch of a user who has been offered the wizard, and says no to all.
	later := func(r Request) *scriptedUser {
		user := answering(Answer{})
		b := newBuilder(f.host, user, r)
		b.options.Project = project
		b.options.Project.File.Exists = ondisk.Exists(f.project.Join("agentbox.yaml"))
		b.options.Project.Answers.WizardOffered = true
		wizard, err := beginWizard(t.Context(), b)
		want.OK(t, err)
		want.Equal(t, wizard == nil, true)
		return user
	}

	for _, withAgent := range []bool{false, true} {
		mix := new(choices)
		for more := true; more; more = mix.advance() {
			g := &wizardGame{t: t, choices: mix, file: f.project.Join("agentbox.yaml")}
			want.OK(t, os.RemoveAll(g.file))
			w := &setupWizard{ui: g, box: g, store: records, record: store.Wizard{Box: "0123456789ab"}}
			if withAgent {
				w.agent = g
			}
			failure := w.run(t.Context())
			copied := ondisk.Exists(g.file)
			declined := failure == nil && !copied
			attended := later(Request{})
			for rule, holds := range map[string]bool{
				"only a file that works is copied":         !copied || g.works,
				"a checkpoint needs the file":              !g.checkpointed || copied,
				"a draft that fails is an error":           g.works || failure != nil,
				"a failure is shown":                       !errors.Is(failure, errDraftFails) || strings.Contains(g.notices, "The set-up has failed"),
				"an interruption is an error":              !g.interrupted || failure != nil,
				"only an unfinished wizard is offered":     len(attended.asked) == 1 == (failure != nil),
				"a declined file's box is named":           !declined || strings.Contains(g.notices, "stays in box first"),
				"a later box has its tasks or says so":     copied != strings.Contains(attended.notices, "no tasks or services"),
				"so does one that is made with -y":         copied != strings.Contains(later(Request{Yes: true}).notices, "no tasks or services"),
				"a resume that is declined is not offered": len(later(Request{}).asked) == 0,
			} {
				if !holds {
					t.Fatalf("%s: not with agent %v, choices %v and error %v\n%s", rule, withAgent, mix.taken, failure, g.notices)
				}
			}
		}
	}
}

func TestAResumedWizardOffersAnAgentThatHasNotFinished(t *testing.T) {
	user := answering(Answer{Yes: true})
	w := &setupWizard{ui: user, agent: &wizardGame{}, record: store.Wizard{Step: store.WizardDrafted}}
	round, err := w.firstRound(t.Context())
	want.OK(t, err)
	want.Equal(t, user.asked[0].Text, "Have Agent finish agentbox.yaml?")
	want.Equal(t, round.consult && round.message != "", true)
}

func TestWhenTheWizardRuns(t *testing.T) {
	begun := &store.Wizard{Step: store.WizardDrafted}
	copied := &store.Wizard{Step: store.WizardCopied}
	declined := &store.Wizard{Step: store.WizardDrafted, Declined: true}
	for name, c := range map[string]struct {
		facts  wizardFacts
		action wizardAction
	}{
		"a first box":                    {facts: wizardFacts{attended: true}, action: offerWizard},
		"nobody waits":                   {facts: wizardFacts{unfinished: begun, boxLives: true}, action: skipWizard},
		"asked before":                   {facts: wizardFacts{attended: true, asked: true}, action: skipWizard},
		"a checkpoint":                   {facts: wizardFacts{attended: true, checkpoint: "deps"}, action: skipWizard},
		"interrupted":                    {facts: wizardFacts{attended: true, asked: true, unfinished: begun, boxLives: true}, action: offerResume},
		"its box is gone":                {facts: wizardFacts{attended: true, asked: true, unfinished: begun}, action: offerResume},
		"a teammate's file has come":     {facts: wizardFacts{attended: true, hasFile: true, unfinished: begun, boxLives: true}, action: skipWizard},
		"it was to replace the file":     {facts: wizardFacts{attended: true, hasFile: true, unfinished: &store.Wizard{Replace: true}}, action: offerResume},
		"only the checkpoint is left":    {facts: wizardFacts{attended: true, hasFile: true, unfinished: copied, boxLives: true}, action: offerResume},
		"there is no box to take it of":  {facts: wizardFacts{attended: true, hasFile: true, unfinished: copied}, action: skipWizard},
		"the copied file has been moved": {facts: wizardFacts{attended: true, asked: true, unfinished: copied, boxLives: true}, action: skipWizard},
		"declined":                       {facts: wizardFacts{attended: true, asked: true, unfinished: declined, boxLives: true}, action: skipWizard},
		"init after a no":                {facts: wizardFacts{init: true, unfinished: declined, boxLives: true}, action: offerResume},
		"init with the box in use":       {facts: wizardFacts{init: true, unfinished: begun, boxLives: true, boxInUse: true}, action: startWizard},
		"init with the box gone":         {facts: wizardFacts{init: true, unfinished: begun}, action: startWizard},
	} {
		t.Run(name, func(t *testing.T) { want.Equal(t, chooseWizardAction(c.facts), c.action) })
	}
}

func TestWhoIsToldThatABoxHasNoTasks(t *testing.T) {
	declined := &store.Wizard{Declined: true}
	for name, c := range map[string]struct {
		facts wizardFacts
		told  bool
	}{
		"no to the wizard":           {facts: wizardFacts{asked: true, checkpoint: "deps"}},
		"the file stayed in the box": {facts: wizardFacts{unfinished: declined, boxLives: true}, told: true},
		"that box is destroyed":      {facts: wizardFacts{unfinished: declined}},
		"interrupted":                {facts: wizardFacts{unfinished: &store.Wizard{}}, told: true},
		"a checkpoint with no file":  {facts: wizardFacts{checkpoint: wizardCheckpoint}, told: true},
		"a checkpoint with its file": {facts: wizardFacts{checkpoint: wizardCheckpoint, hasFile: true}},
	} {
		t.Run(name, func(t *testing.T) { want.Equal(t, c.facts.lacksExpectedTasks(), c.told) })
	}
}

func TestOneWizardRunsAtATime(t *testing.T) {
	f := newPlanFixture(t, "box: {provider: local}", "")
	first, err := newBuilder(f.host, answering(Answer{Yes: true}), Request{Dir: f.project.Path}).plan(t.Context())
	want.OK(t, err)

	second := answering(Answer{})
	f.mustPlan(second, Request{})
	want.Equal(t, len(second.asked), 0)
	want.Says(t, errors.New(second.notices), "running in another terminal")
	want.Says(t, (&App{host: f.host}).Init(t.Context(), second, Request{Dir: f.project.Path}, false), "running in another terminal")

	// The first is killed before it has a box.
	first.unlock()
	f.mustPlan(second, Request{})
	want.Equal(t, second.asked[0].Text, "Resume setting this project up?")
}

func TestDraftsThatAreNeverOffered(t *testing.T) {
	want.OK(t, checkDraft([]byte(workingFile)))
	want.Says(t, checkDraft([]byte("taks: {}")), "is not valid", "agentbox.yaml:1:1")
	want.Says(t, checkDraft([]byte("# Nothing was found.\n")), "no task and no service")
}

func TestWhenTheAgentIsDone(t *testing.T) {
	for turn, done := range map[guestapi.Turn]bool{
		{State: guestapi.Finished, Result: "It works."}:                          true,
		{State: guestapi.Finished, Result: "See http://localhost/?a=1 or `a ?`"}: true,
		{State: guestapi.Finished, Result: "```\ntest $? = 0\n```"}:              true,
		{State: guestapi.Finished, Result: "Which port?"}:                        false,
		{State: guestapi.Finished, Result: "**Do you use `pnpm`?** I can wait."}: false,
		{State: guestapi.Finished, Result: "どのポートですか？待ちます"}:                      false,
		{State: guestapi.TurnFailed, Result: "Is the key valid?"}:                true,
		{State: guestapi.NeedsYou}:                                               false,
		{State: guestapi.Working}:                                                false,
	} {
		t.Run(fmt.Sprint(turn.State, turn.Result), func(t *testing.T) { want.Equal(t, isDone(turn), done) })
	}
}
