package app

import (
	"context"
	"fmt"
	"strings"
)

// Result tells the user what an operation did.
type Result struct {
	// Message is the sentence to show, and Notes are any that follow it.
	Message string
	Notes   []string
	// URL is the address of a pull request that was opened.
	URL string
}

// String is the message and the notes on one line.
func (r Result) String() string { return strings.Join(append([]string{r.Message}, r.Notes...), " ") }

func resultf(format string, args ...any) Result { return Result{Message: fmt.Sprintf(format, args...)} }

// confirm asks a question whose safe answer is no.
func confirm(ctx context.Context, ui UI, question string) (bool, error) {
	answer, err := ui.Ask(ctx, Question{Text: question})
	return answer.Yes, err
}

// confirmUnless asks a question unless the user has passed -y. With nobody to ask, it fails and says what -y would do.
func confirmUnless(ctx context.Context, ui UI, yes bool, question, purpose string) (bool, error) {
	if yes {
		return true, nil
	}
	if !ui.CanAsk() {
		return false, fmt.Errorf("%w: pass -y to %s", ErrNoAnswer, purpose)
	}
	return confirm(ctx, ui, question)
}

func notifyEach(ui UI, notices []string) {
	for _, notice := range notices {
		notify(ui, "%s", notice)
	}
}

// notifyError reports an error, if there is one, that does not stop the operation.
func notifyError(ui UI, err error) {
	if err != nil {
		notify(ui, "%v", err)
	}
}
