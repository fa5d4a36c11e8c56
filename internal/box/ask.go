package box

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"agentbox/internal/agent"
)

// AgentError is a headless run that ended badly, as opposed to one that could not be followed.
type AgentError string

func (e AgentError) Error() string { return string(e) }

// Ask has an agent carry out a prompt unattended, in a conversation of its own. It tells say what the agent does, and returns its answer.
func (c *Connection) Ask(ctx context.Context, run Run, dir, prompt string, say func(string)) (answer string, err error) {
	run.Launch = agent.Launch{Args: run.Agent.Ask, Model: run.Model}
	if run.Agent.Ask == nil {
		run.Prompt, prompt = prompt, ""
	}
	command, err := c.readyAgent(ctx, run)
	if err != nil {
		return "", err
	}
	command.Dir = dir

	reader, writer := io.Pipe()
	heard, last := make(chan error, 1), ""
	go func() {
		answer, last = listen(run.Agent, reader, say)
		_, err := io.Copy(io.Discard, reader)
		heard <- err
	}()
	var complaint capped
	code, err := c.RunJob(ctx, command, strings.NewReader(prompt), writer, &complaint)
	if err = errors.Join(err, writer.Close(), <-heard); err == nil && code != 0 {
		err = AgentError(fmt.Sprintf("%s exited with code %d: %.2000s", run.Agent.Title, code, cmp.Or(last, string(bytes.TrimSpace(complaint.content)))))
	}
	return answer, err
}

// listen follows a headless run's output. All that an agent of the user's own prints is its answer.
func listen(a agent.Agent, output io.Reader, say func(string)) (answer, last string) {
	if a.Narrate == nil {
		var all capped
		_, _ = io.Copy(&all, output) // The run's own error says more.
		return strings.TrimSpace(string(all.content)), ""
	}
	lines := bufio.NewScanner(output)
	lines.Buffer(nil, maxCaptured)
	for lines.Scan() {
		if said := a.Narrate(lines.Bytes()); said != "" {
			last = said
			say(said)
		}
		answer = cmp.Or(a.Answer(lines.Bytes()), answer)
	}
	return answer, last
}
