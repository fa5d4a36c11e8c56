package app

import (
	"context"
	"errors"
	"fmt"
)

// UI is how an operation reaches the user. Each front end has its own.
type UI interface {
	// CanAsk reports whether there is a person to answer questions. If not, Ask returns ErrNoAnswer.
	CanAsk() bool
	Ask(context.Context, Question) (Answer, error)
	// Progress shows a notice, a step or the bytes sent so far.
	Progress(Event)
}

// ErrNoAnswer means that nobody can be asked. The operation then takes the safe default, or fails and names the flag.
var ErrNoAnswer = errors.New("there is no terminal to ask on")

// QuestionKind says what sort of answer a Question takes.
type QuestionKind int

// The kinds of Question.
const (
	// Consent takes yes or no, and defaults to no.
	Consent QuestionKind = iota
	// Offer takes yes or no, and defaults to yes.
	Offer
	// PickOne takes one of the choices.
	PickOne
	// PickMany takes any number of the choices.
	PickMany
)

// Question is something that only the user can decide.
type Question struct {
	Kind QuestionKind
	Text string
	// Details is what the user needs to know in order to answer.
	Details string
	// Flag is the command-line flag that answers it.
	Flag string
	// Choices are the labels for PickOne and PickMany. Picked holds the indexes of those that start out ticked.
	Choices []string
	Picked  []int
}

// Answer is the user's reply to a Question.
type Answer struct {
	Yes bool
	// Picked holds indexes into the question's Choices.
	Picked []int
}

// EventKind says what an Event reports.
type EventKind int

// The kinds of Event.
const (
	// Notice is a message for the user, in Text.
	Notice EventKind = iota
	// Output is a line of the operation's result that is ready early, in Text. The CLI prints it to standard output.
	Output
	// Uploading reports in Sent and Total how much of the checkout has reached the box. Total is 0 if it is not known.
	Uploading
	// Uploaded ends a series of Uploading events, whether or not the upload succeeded.
	Uploaded
	// OpenURL asks the front end to show the URL in Text in a browser.
	OpenURL
)

// Event is a report of progress.
type Event struct {
	Kind        EventKind
	Text        string
	Sent, Total int64
}

// NoticesOnly is the UI of a server: it asks nothing, and passes only notices on to ui.
func NoticesOnly(ui UI) UI { return noticesOnly{UI: noQuestions{UI: ui}} }

// noQuestions passes on progress, but asks nothing.
type noQuestions struct{ UI }

func (noQuestions) CanAsk() bool { return false }

func (noQuestions) Ask(context.Context, Question) (Answer, error) { return Answer{}, ErrNoAnswer }

type noticesOnly struct{ UI }

func (n noticesOnly) Progress(event Event) {
	if event.Kind == Notice {
		n.UI.Progress(event)
	}
}

// notify sends ui a Notice.
func notify(ui UI, format string, args ...any) {
	ui.Progress(Event{Text: fmt.Sprintf(format, args...)})
}

// output sends ui a line of Output.
func output(ui UI, format string, args ...any) {
	ui.Progress(Event{Kind: Output, Text: fmt.Sprintf(format, args...)})
}
