package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"charm.land/huh/v2"

	"agentbox/app"
	"agentbox/internal/text"
	"agentbox/internal/trace"
)

// CanAsk reports whether there is a terminal to ask on.
func (con *console) CanAsk() bool { return con.interactive() }

// Ask puts a question on the terminal.
func (con *console) Ask(ctx context.Context, question app.Question) (answer app.Answer, err error) {
	if !con.interactive() {
		return answer, app.ErrNoAnswer
	}
	if question.Kind != app.Consent {
		return askWithForm(ctx, con, question)
	}
	if question.Details != "" {
		con.say("%s", question.Details)
	}
	answer.Yes, err = confirm(ctx, con, question.Text)
	return answer, err
}

// maxListHeight is how many choices a list of ticks shows at once.
const maxListHeight = 12

func askWithForm(ctx context.Context, con *console, question app.Question) (app.Answer, error) {
	options := make([]huh.Option[int], len(question.Choices))
	for i, label := range question.Choices {
		options[i] = huh.NewOption(label, i)
	}
	var answer app.Answer
	var field huh.Field
	switch question.Kind {
	case app.PickOne:
		answer.Picked = []int{0}
		field = huh.NewSelect[int]().Title(question.Text).Description(question.Details).Options(options...).Value(&answer.Picked[0])
	case app.PickMany:
		answer.Picked = question.Picked
		list := huh.NewMultiSelect[int]().Title(question.Text).Description(question.Details)
		field = list.Value(&answer.Picked).Options(options...).Height(min(len(options), maxListHeight) + 2)
	default:
		answer.Yes = true
		field = huh.NewConfirm().Title(question.Text).Description(question.Details).Value(&answer.Yes)
	}
	form := huh.NewForm(huh.NewGroup(field)).WithInput(con.in).WithOutput(con.err).WithAccessible(os.Getenv("TERM") == "dumb")
	err := form.WithTheme(huh.ThemeFunc(huh.ThemeBase16)).RunWithContext(ctx)
	if errors.Is(err, huh.ErrUserAborted) {
		err = errors.New("cancelled")
	}
	if err != nil {
		return app.Answer{}, err
	}
	return answer, nil
}

// Progress writes output to stdout, and all else to stderr.
func (con *console) Progress(event app.Event) {
	switch event.Kind {
	case app.Notice:
		con.say("%s", event.Text)
	case app.Output:
		con.print("%s", event.Text)
	case app.Uploading:
		con.upload.show(con.err, event.Sent, event.Total)
	case app.Uploaded:
		con.upload.clear(con.err)
	case app.OpenURL:
		if err := openBrowser(context.Background(), con, event.Text); err != nil {
			con.say("The page could not be opened: %v", err)
		}
	}
}

// uploadMeter shows how much of the checkout has reached a box, once the upload has taken a second.
type uploadMeter struct {
	// next is the earliest time for another update.
	next  time.Time
	drawn bool
}

func (m *uploadMeter) show(out *os.File, sent, total int64) {
	now := time.Now()
	if m.next.IsZero() {
		m.next = now.Add(time.Second)
	}
	if now.Before(m.next) {
		return
	}
	line := "Sending the checkout: " + text.Bytes(sent)
	if total > 0 {
		line += " of " + text.Bytes(total)
	}
	m.drawn = isTerminal(out) && !trace.Enabled()
	if m.drawn {
		fmt.Fprint(out, "\r", line, "\x1b[K")
		m.next = now.Add(100 * time.Millisecond)
	} else {
		fmt.Fprintln(out, line)
		m.next = now.Add(5 * time.Second)
	}
}

func (m *uploadMeter) clear(out *os.File) {
	if m.drawn {
		fmt.Fprint(out, "\r\x1b[K")
	}
}
