package terminal

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
)

const (
	answerTimeout = 5 * time.Second
	// maxTyped bounds the line that holds the answer.
	maxTyped = 20
)

// review is one visit to the waiting questions. The box has no part in it, neither on the screen nor on the keyboard.
type review struct {
	desk
	inbox *inbox
	// shown holds the ids of the questions that have had their turn.
	shown []string
}

// review takes the user through the questions, on a screen of the host's own.
func (s *seat) review(ctx context.Context) error {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	display := &screen{out: s.Out, fail: end}
	r := review{desk: desk{in: s.In, out: display, prefix: s.Prefix}, inbox: s.inbox}
	_, err := io.WriteString(display, openPage)
	if err == nil {
		err = r.run(ctx)
	}
	if errors.Is(err, errBack) {
		err = nil
	}
	s.inbox.takeNews() // The user has just looked.
	return errors.Join(err, restoring(display.release(false)))
}

func (r *review) run(ctx context.Context) error {
	if err := r.settle(ctx, ""); err != nil {
		return err
	}
	if len(r.unseen()) == 0 {
		if err := r.tell(ctx, "No question is waiting."); err != nil {
			return err
		}
	}
	for waiting := r.unseen(); len(waiting) > 0; waiting = r.unseen() {
		r.shown = append(r.shown, waiting[0].ID)
		if err := r.ask(ctx, waiting[0]); err != nil {
			return err
		}
	}
	return nil
}

func (r *review) unseen() []Question {
	return slices.DeleteFunc(r.inbox.list(), func(q Question) bool { return slices.Contains(r.shown, q.ID) })
}

// ask shows one question until it is answered, put off or gone.
func (r *review) ask(ctx context.Context, q Question) error {
	p := &page{body: append([]string{"", q.Title, ""}, q.Details...), keys: "y Enter: approve   n Enter: deny   Esc: later"}
	var typed string
	for slices.ContainsFunc(r.inbox.list(), func(w Question) bool { return w.ID == q.ID }) {
		p.heading = fmt.Sprintf("agentbox: question %s. In %s it is a no.", q.ID, max(time.Until(q.Expires), 0).Round(time.Second))
		if more := len(r.unseen()); more > 0 {
			p.heading += fmt.Sprintf(" %d more after this.", more)
		}
		p.prompt = "Approve? " + typed + "_"
		if err := r.draw(p); err != nil {
			return err
		}
		s, err := r.next(ctx)
		switch word := strings.ToLower(typed); {
		case err != nil:
			return err
		case s == escape:
			return r.settle(ctx, "Left for later.")
		case s == enter && (word == "y" || word == "yes"):
			return r.answer(ctx, q, true, "Approved.")
		case s == enter && (word == "n" || word == "no"):
			return r.answer(ctx, q, false, "Denied.")
		}
		typed = edit(typed, s)
		_, rows := size(r.in)
		p.top += scroll(s, bodyHeight(rows))
	}
	return r.tell(ctx, fmt.Sprintf("Question %s is no longer waiting: it was answered elsewhere, was withdrawn or ran out of time.", q.ID))
}

// edit applies a stroke to the line. The whole line is the answer, so a sentence that ends in y is none.
func edit(typed string, s stroke) string {
	switch {
	case s == enter || s == noise:
		return ""
	case s == del || s == '\b':
		return typed[:max(len(typed)-1, 0)]
	case ' ' <= s && s < del && len(typed) < maxTyped && (s != ' ' || typed != ""):
		return typed + string(rune(s))
	}
	return typed
}

func scroll(s stroke, height int) int {
	return map[stroke]int{lineUp: -1, lineDown: 1, pageUp: -height, pageDown: height, ' ': height}[s]
}

func (r *review) answer(ctx context.Context, q Question, yes bool, done string) error {
	sending, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	if err := r.inbox.Answer(sending, q.ID, yes); err != nil {
		return r.tell(ctx, append([]string{"Your answer was not confirmed:"}, strings.Split(err.Error(), "\n")...)...)
	}
	return r.settle(ctx, done)
}

// tell shows a notice. Only a key that is no part of an answer leads from it to a question,
// so one that was meant for a question that has gone cannot fall on the next.
func (r *review) tell(ctx context.Context, notice ...string) error {
	p := &page{heading: "agentbox", body: append([]string{""}, notice...)}
	for {
		more := len(r.unseen())
		p.keys = "Enter or Esc: back to the box"
		if more > 0 {
			p.keys = fmt.Sprintf("a: show the next question (%d waiting)   Esc: back to the box", more)
		}
		if err := r.draw(p); err != nil {
			return err
		}
		switch s, err := r.next(ctx); {
		case err != nil:
			return err
		case s == escape, s == enter && more == 0:
			return errBack
		case s == stroke(questions) && more > 0:
			return r.settle(ctx, "")
		}
	}
}
