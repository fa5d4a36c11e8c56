package cli

import (
	"context"

	"agentbox/app"
)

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
func (a *console) Progress(event app.Event) { a.say("%s", event.Text) }
