package app

import (
	"context"
	"errors"
)

// UI is how an operation reaches the user. Each front end has its own.
type UI interface {
	// Ask returns ErrNoAnswer if there is nobody to ask.
	Ask(context.Context, Question) (Answer, error)
	// Progress shows a notice or a step.
	Progress(Event)
}

// ErrNoAnswer means that nobody can be asked. The operation then takes the safe default, or fails and names the flag.
var ErrNoAnswer = errors.New("there is no terminal to ask on")

// Question is something that only the user can decide.
type Question struct {
	// Details is shown before the question.
	Details string
	Text    string
	// Flag is the command-line flag that answers it.
	Flag string
}

// Answer is the user's reply to a Question.
type Answer struct {
	Yes bool
}

// Event is a line of progress.
type Event struct {
	Text string
}
