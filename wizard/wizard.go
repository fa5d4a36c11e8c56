// Package wizard is a project's first run: it chooses env files, gets agentbox.yaml written, and
// offers to keep the result.
package wizard

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"

	"charm.land/huh/v2"

	"agentbox/internal/text"
)

// Prompt asks an agent to finish the draft.
//
//go:embed prompt.md
var Prompt string

// errCancelled means that the user left a question with Ctrl+C.
var errCancelled = errors.New("cancelled")

// Box is the operations on a new box that the wizard is handed.
type Box interface {
	// Start writes agentbox.yaml in the box, and has it take effect.
	Start(ctx context.Context, file []byte) error
	// Delegate has the agent carry out a prompt, and shows what it does.
	Delegate(ctx context.Context, prompt string) error
	// Await has the file take effect as it now is, waits until all in it is done or ready, and returns it.
	Await(ctx context.Context) ([]byte, error)
	// Open shows the exposed service in the browser, if there is one.
	Open(ctx context.Context) error
	// Download copies agentbox.yaml to the host.
	Download(ctx context.Context) error
	// Checkpoint takes a checkpoint, and makes it the project's default.
	Checkpoint(ctx context.Context) error
}

// Wizard asks its questions on a terminal.
type Wizard struct {
	In  io.Reader
	Out io.Writer
	// Agent is the name of the agent that can finish the draft, or empty if none can.
	Agent string
}

func (w Wizard) ask(ctx context.Context, field huh.Field) error {
	form := huh.NewForm(huh.NewGroup(field)).WithInput(w.In).WithOutput(w.Out).WithAccessible(os.Getenv("TERM") == "dumb")
	if err := form.WithTheme(huh.ThemeFunc(huh.ThemeBase16)).RunWithContext(ctx); !errors.Is(err, huh.ErrUserAborted) {
		return err
	}
	return errCancelled
}

func (w Wizard) confirm(ctx context.Context, title, description string) (bool, error) {
	yes := true
	err := w.ask(ctx, huh.NewConfirm().Title(title).Description(description).Value(&yes))
	return yes && err == nil, err
}

func (w Wizard) say(format string, args ...any) {
	fmt.Fprintln(w.Out, text.Block(fmt.Sprintf(format, args...)))
}

// Choose returns the index of the option that the user picks.
func (w Wizard) Choose(ctx context.Context, title string, labels []string) (chosen int, err error) {
	options := make([]huh.Option[int], len(labels))
	for i, label := range labels {
		options[i] = huh.NewOption(label, i)
	}
	err = w.ask(ctx, huh.NewSelect[int]().Title(title).Options(options...).Value(&chosen))
	return chosen, err
}

// Offer asks whether to set the project up.
func (w Wizard) Offer(ctx context.Context) (bool, error) {
	how := "agentbox drafts an agentbox.yaml from the project's files"
	if w.Agent != "" {
		how += ", and " + w.Agent + " finishes it in the box"
	}
	return w.confirm(ctx, "Set this project up, so that every box installs and starts it by itself?", how+".\nYou can do it later with `agentbox init`.")
}

// ChooseEnvFiles asks which of the project's ignored env files its boxes should get.
// They may hold secrets, so only those chosen before start out ticked.
func (w Wizard) ChooseEnvFiles(ctx context.Context, found, chosen []string) ([]string, error) {
	if len(found) == 0 {
		return nil, nil
	}
	options := make([]huh.Option[string], len(found))
	for i, name := range found {
		options[i] = huh.NewOption(text.Line(name), name)
	}
	err := w.ask(ctx, huh.NewMultiSelect[string]().Title("Which env files should boxes get?").
		Description("The agent can read what you copy. Space ticks one, and Enter goes on.").Value(&chosen).Options(options...).Height(min(len(found), 12)+2))
	return chosen, err
}

// SetUp takes a new box from a draft to a running project, and offers to keep the result.
func (w Wizard) SetUp(ctx context.Context, box Box, draft []byte) error {
	if err := box.Start(ctx, draft); err != nil {
		return err
	}
	if w.Agent != "" {
		w.say("%s is finishing agentbox.yaml.", w.Agent)
		if err := box.Delegate(ctx, Prompt); ctx.Err() != nil {
			return err
		} else if err != nil {
			w.say("%s did not finish: %v", w.Agent, err)
		}
	}
	w.say("Waiting for the project's tasks and services.")
	file, failure := box.Await(ctx)
	if ctx.Err() != nil || file == nil {
		return failure
	}
	w.say("\n%s", file)
	if failure != nil {
		w.say("It does not work yet: %v", failure)
	} else if err := box.Open(ctx); err != nil {
		w.say("The page could not be opened: %v", err)
	}
	return w.offerToKeep(ctx, box, failure == nil)
}

func (w Wizard) offerToKeep(ctx context.Context, box Box, works bool) error {
	yes, err := w.confirm(ctx, "Bring agentbox.yaml to this folder?", "Commit it, and everyone's boxes start this way.")
	if yes {
		err = box.Download(ctx)
	}
	if err != nil || !works {
		return err
	}
	yes, err = w.confirm(ctx, "Take a checkpoint?", "New boxes then start with everything installed.")
	if yes {
		return box.Checkpoint(ctx)
	}
	return err
}
