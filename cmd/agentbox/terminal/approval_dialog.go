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

const answerTimeout = 5 * time.Second

// approvalDialog takes the user through the waiting questions once. Meanwhile the box can neither draw nor read keys.
type approvalDialog struct {
	approvalScreen
	waiting *questionList
	// shown holds the ids of the questions that have been shown.
	shown []string
}

// showApprovals runs an approvalDialog on the alternate screen.
func (a *attachment) showApprovals(ctx context.Context) error {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	display := &screen{out: a.Out, fail: end}
	d := approvalDialog{approvalScreen: approvalScreen{in: a.In, out: display, prefix: a.Prefix}, waiting: a.waiting}
	_, err := io.WriteString(display, openPage)
	if err == nil {
		err = d.run(ctx)
	}
	if errors.Is(err, errBack) {
		err = nil
	}
	a.waiting.takeArrived() // The user has just seen them, so do not ring.
	return errors.Join(err, wrapRestore(display.release(false)))
}

func (d *approvalDialog) run(ctx context.Context) error {
	if err := d.awaitSilence(ctx, ""); err != nil {
		return err
	}
	if len(d.unseen()) == 0 {
		if err := d.showNotice(ctx, "No question is waiting."); err != nil {
			return err
		}
	}
	for waiting := d.unseen(); len(waiting) > 0; waiting = d.unseen() {
		d.shown = append(d.shown, waiting[0].ID)
		if err := d.ask(ctx, waiting[0]); err != nil {
			return err
		}
	}
	return nil
}

func (d *approvalDialog) unseen() []Question {
	return slices.DeleteFunc(d.waiting.list(), func(q Question) bool { return slices.Contains(d.shown, q.ID) })
}

// ask shows one question until the user answers or skips it, or it is no longer waiting.
func (d *approvalDialog) ask(ctx context.Context, q Question) error {
	p := &page{body: append([]string{"", q.Title, ""}, q.Details...), keys: "y Enter: approve   n Enter: deny   n REASON Enter: say why   Esc: later"}
	var typed string
	for slices.ContainsFunc(d.waiting.list(), func(w Question) bool { return w.ID == q.ID }) {
		p.heading = fmt.Sprintf("agentbox: question %s. It will be denied in %s.", q.ID, max(time.Until(q.Expires), 0).Round(time.Second))
		if more := len(d.unseen()); more > 0 {
			p.heading += fmt.Sprintf(" %d more after this.", more)
		}
		columns, rows := size(d.in)
		p.prompt = promptFor(typed, columns)
		if err := d.draw(p); err != nil {
			return err
		}
		s, err := d.next(ctx)
		reason, denies := parseDenial(typed)
		switch {
		case err != nil:
			return err
		case s == escape:
			return d.awaitSilence(ctx, "Left for later.")
		case s == enter && approves(typed):
			return d.answer(ctx, q, true, "")
		case s == enter && denies:
			return d.answer(ctx, q, false, reason)
		}
		typed = edit(typed, s)
		if spaceInReason := s == ' ' && denies; !spaceInReason {
			p.top += scroll(s, bodyHeight(rows))
		}
	}
	return d.showNotice(ctx, fmt.Sprintf("Question %s is no longer waiting: it was answered elsewhere, was withdrawn or ran out of time.", q.ID))
}

func scroll(s stroke, height int) int {
	return map[stroke]int{lineUp: -1, lineDown: 1, pageUp: -height, pageDown: height, ' ': height}[s]
}

func (d *approvalDialog) answer(ctx context.Context, q Question, yes bool, reason string) error {
	sending, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	if err := d.waiting.Answer(sending, q.ID, yes, reason); err != nil {
		return d.showNotice(ctx, append([]string{"Your answer was not confirmed:"}, strings.Split(err.Error(), "\n")...)...)
	}
	if yes {
		return d.awaitSilence(ctx, "Approved.")
	}
	return d.awaitSilence(ctx, "Denied.")
}

// showNotice shows a notice. The key that continues to the next question is not one that answers, so an answer that was
// meant for a withdrawn question cannot apply to the next.
func (d *approvalDialog) showNotice(ctx context.Context, notice ...string) error {
	p := &page{heading: "agentbox", body: append([]string{""}, notice...)}
	for {
		more := len(d.unseen())
		p.keys = "Enter or Esc: back to the box"
		if more > 0 {
			p.keys = fmt.Sprintf("a: show the next question (%d waiting)   Esc: back to the box", more)
		}
		if err := d.draw(p); err != nil {
			return err
		}
		s, err := d.next(ctx)
		switch {
		case err != nil:
			return err
		case s == escape, s == enter && more == 0:
			return errBack
		case s == stroke(showQuestions) && more > 0:
			return d.awaitSilence(ctx, "")
		}
	}
}
