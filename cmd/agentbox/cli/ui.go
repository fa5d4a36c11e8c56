package cli

import (
	"context"

	"agentbox/app"
)

// CanAsk reports whether there is a terminal.
func (a *console) CanAsk() bool { return a.interactive() }

// Ask puts a question on the terminal, if there is one.
func (a *console) Ask(ctx context.Context, question app.Question) (app.Answer, error) {
	if !a.interactive() {
		return app.Answer{}, app.ErrNoAnswer
	}
	if question.Details != "" {
		a.say("%s", question.Details)
	}
	yes, err := a.confirm(ctx, question.Text)
	return app.Answer{Yes: yes}, err
}

// Progress writes an event to stderr.
func (a *console) Progress(event app.Event) {
	if event.Kind == app.Output {
		a.print("%s", event.Text)
		return
	}
	a.say("%s", event.Text)
}
