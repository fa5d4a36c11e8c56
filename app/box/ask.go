package box

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"agentbox/internal/agent"
	"agentbox/internal/text"
)

// All that the host holds of a headless run's output.
const (
	// maxEvent bounds one line of a built-in agent's. A longer one is skipped.
	maxEvent = 16 << 20
	// maxAnswer is how much of the end of another agent's output is its answer, and maxToldLine how much of it is told at once.
	maxAnswer   = 1 << 20
	maxToldLine = 64 << 10
	// maxComplaint is how much of the end of its standard error explains a failure.
	maxComplaint = 2000
)

// AgentError is a headless run that ended badly, as opposed to one that could not be followed.
type AgentError string

func (e AgentError) Error() string { return string(e) }

// Ask has an agent carry out a prompt unattended, in a conversation of its own. It tells say what the agent does, and returns its answer.
func (a Agent) Ask(ctx context.Context, run Run, dir, prompt string, say func(string)) (answer string, err error) {
	run.Launch = agent.Launch{Args: run.Agent.Ask, Model: run.Model}
	if run.Agent.Ask == nil {
		run.Prompt = prompt
		prompt = ""
	}
	command, err := a.configure(ctx, run)
	if err != nil {
		return "", err
	}
	command.Dir = dir

	reader, writer := io.Pipe()
	heard := make(chan error, 1)
	last := ""
	go func() {
		answer, last = listen(run, reader, say)
		_, err := io.Copy(io.Discard, reader)
		heard <- err
	}()
	complaint := text.Tail{Limit: maxComplaint}
	code, err := a.conn.RunJob(ctx, command, strings.NewReader(prompt), writer, &complaint)
	if err = errors.Join(err, writer.Close(), <-heard); err == nil && code != 0 {
		err = AgentError(fmt.Sprintf("%s exited with code %d: %.2000s", run.Agent.Title, code, cmp.Or(last, strings.TrimSpace(complaint.String()))))
	}
	return answer, err
}

// listen follows a headless run's output as it arrives. It ignores errors, since the run's own says more.
func listen(run Run, output io.Reader, say func(string)) (answer, last string) {
	if run.Agent.Narrate == nil {
		return listenToText(output, run.Output, say), ""
	}
	for event := range linesUpTo(maxEvent, output) {
		if said := run.Agent.Narrate(event); said != "" {
			last = said
			say(said)
		}
		answer = cmp.Or(run.Agent.Answer(event), answer)
	}
	return answer, last
}

// listenToText follows an agent of the user's own, whose answer is what it prints.
func listenToText(output io.Reader, copyTo io.Writer, say func(string)) (answer string) {
	end := text.Tail{Limit: maxAnswer}
	output = io.TeeReader(output, &end)
	if copyTo != nil {
		_, _ = io.Copy(copyTo, output)
		return strings.TrimSpace(end.String())
	}
	lines := bufio.NewReaderSize(output, maxToldLine)
	for {
		line, _, err := lines.ReadLine()
		if err != nil {
			return strings.TrimSpace(end.String())
		}
		say(string(line))
	}
}

// linesUpTo yields the lines that have at most limit bytes. Each is valid until the next.
func linesUpTo(limit int, input io.Reader) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		reader := bufio.NewReader(input)
		var line []byte
		for {
			part, more, err := reader.ReadLine()
			if err != nil {
				return
			}
			if len(line) <= limit {
				line = append(line, part...)
			}
			if more {
				continue
			}
			if len(line) <= limit && !yield(line) {
				return
			}
			line = line[:0]
		}
	}
}
