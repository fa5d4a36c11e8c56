package app

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"agentbox/app/box"
	"agentbox/internal/store"
	"agentbox/internal/text"
	"agentbox/teleport"
	"agentbox/teleport/carry"
)

// maxEnvChoices bounds the env files in one question.
const maxEnvChoices = 200

const untickWarning = "Running boxes lose the files that you untick."

// envFiles chooses among one project's ignored env files, and names those that stay on the host.
type envFiles struct {
	host *box.Host
	ui   UI
	// project.EnvAnswers follows the user's answers.
	project *box.Project
	// repos are the project's repositories, once a create has found them.
	repos []store.Repo
	// search lists what git ignores and finds the env files in that, once.
	search func() (ignoredFiles, error)
	// isSent matches the files that the new box gets, or that another notice names.
	isSent func(name string) bool
}

// ignoredFiles are all that git ignores in a project, and the env files that its boxes can get.
type ignoredFiles struct{ all, env []string }

func newEnvFiles(ctx context.Context, host *box.Host, ui UI, project *box.Project) *envFiles {
	located := *project
	e := &envFiles{host: host, ui: ui, project: project}
	e.search = sync.OnceValues(func() (found ignoredFiles, err error) {
		if e.repos != nil {
			found.all, err = teleport.ListIgnoredIn(ctx, e.repos)
		} else {
			found.all, err = located.ListIgnored(ctx, host.Store)
		}
		if err == nil {
			found.env, err = host.Projects().FindEnvFiles(ctx, located, found.all)
		}
		return found, err
	})
	return e
}

// listIgnored is for CreateOptions. Unless a question has needed it earlier, the search then runs while the machine starts.
func (e *envFiles) listIgnored(repos []store.Repo) ([]string, error) {
	e.repos = repos
	found, err := e.search()
	return found.all, err
}

// find returns the ignored env files, except for those that skip matches.
func (e *envFiles) find(skip func(name string) bool) ([]string, error) {
	found, err := e.search()
	return slices.DeleteFunc(slices.Clone(found.env), skip), err
}

func noFile(string) bool { return false }

// choose returns the names of the env files for a new box: all, or else the user's choice.
func (e *envFiles) choose(ctx context.Context, requested carry.Plan, all bool) ([]string, error) {
	if all {
		return e.find(noFile)
	}
	err := e.askAboutNew(ctx, requested)
	return e.project.EnvAnswers.EnvFiles, err
}

// askAboutNew asks about the env files that have no answer yet. Those in requested have a question of their own.
func (e *envFiles) askAboutNew(ctx context.Context, requested carry.Plan) error {
	answers := e.project.EnvAnswers
	if !e.ui.CanAsk() || answers.EnvFilesAskedEarlier() {
		return nil
	}
	isRequested := coveredBy(e.project.Root, requested)
	found, err := e.find(func(name string) bool { return answers.HasEnvAnswer(name) || isRequested(name) })
	if err != nil {
		return fmt.Errorf("find the env files: %w", err)
	}
	if err := e.ask(ctx, found); !errors.Is(err, ErrNoAnswer) {
		return err
	}
	return nil
}

// ask has the user choose among names, and remembers the answer. The files may hold secrets, so only those that were
// chosen before start out ticked.
func (e *envFiles) ask(ctx context.Context, names []string) error {
	if len(names) == 0 {
		return nil
	}
	if len(names) > maxEnvChoices {
		notify(e.ui, "This project has %d env files to choose from. Only the %d nearest to its top are listed.", len(names), maxEnvChoices)
		names = slices.SortedStableFunc(slices.Values(names), func(a, b string) int { return strings.Count(a, "/") - strings.Count(b, "/") })
		names = names[:maxEnvChoices]
	}
	question := Question{
		Kind:    PickMany,
		Text:    "Which env files should boxes get?",
		Details: "The agent can read what you copy. Space ticks one, and Enter goes on.",
		Flag:    "--with-env",
	}
	for i, name := range names {
		question.Choices = append(question.Choices, text.Line(name))
		if slices.Contains(e.project.EnvAnswers.EnvFiles, name) {
			question.Picked = append(question.Picked, i)
		}
	}
	if len(question.Picked) > 0 {
		question.Details += " " + untickWarning
	}
	picked, err := pickEnvFiles(ctx, e.ui, question)
	if err != nil {
		return err
	}
	var chosen []string
	for _, i := range picked {
		chosen = append(chosen, names[i])
	}
	return e.remember(ctx, names, chosen)
}

// pickEnvFiles asks until something is ticked, or the user confirms that nothing should be.
func pickEnvFiles(ctx context.Context, ui UI, question Question) ([]int, error) {
	confirmation := Question{
		Kind:    Offer,
		Text:    "Nothing is ticked. Go on without " + text.Some(question.Choices, 3) + "?",
		Details: "A dev server that needs an env file will not start. No goes back to the list, where Space ticks a file.",
	}
	if len(question.Picked) > 0 {
		confirmation.Details = untickWarning + " " + confirmation.Details
	}
	for {
		answer, err := ui.Ask(ctx, question)
		if err != nil || len(answer.Picked) > 0 {
			return answer.Picked, err
		}
		if answer, err = ui.Ask(ctx, confirmation); err != nil || answer.Yes {
			return nil, err
		}
	}
}

func (e *envFiles) remember(ctx context.Context, listed, chosen []string) error {
	err := e.host.Store.Answers.Update(ctx, e.project.EnvAnswers.Project, func(answers *store.Answers) {
		answers.ChooseEnvFiles(listed, chosen)
		e.project.EnvAnswers = *answers
	})
	if err != nil {
		return fmt.Errorf("remember the answer: %w", err)
	}
	return nil
}

// nameLeftBehind tells the user which env files a new box lacks. It returns that notice, if there is one.
func (e *envFiles) nameLeftBehind() string {
	names, err := e.find(e.isSent)
	if err != nil || len(names) == 0 {
		return "" // If the search fails, so does the create.
	}
	notice := fmt.Sprintf("Env files that stay on this machine: %s. "+
		"`agentbox init --env` chooses the ones that boxes get, and --with-env gives a new box all.", text.Some(names, 10))
	notify(e.ui, "%s", notice)
	return notice
}

// coveredBy returns a test of whether a plan reads a file of the project at root, or writes to its place in the box.
func coveredBy(root string, plan carry.Plan) func(name string) bool {
	written := text.SetOf(plan.InWorkspace())
	return func(name string) bool {
		isSource := func(item carry.Item) bool { return item.Source == path.Join(root, name) }
		return written[name] || slices.ContainsFunc(plan, isSource)
	}
}
