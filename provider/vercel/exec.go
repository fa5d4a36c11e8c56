package vercel

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"agentbox/internal/archive"
	"agentbox/internal/text"
	"agentbox/provider/internal/cloud"
	"agentbox/provider/internal/rest"
)

const (
	// commandTimeout is for an upload, or a script that may install packages.
	commandTimeout = 20 * time.Minute
)

// awaitRunning returns a sandbox whose session can take requests.
// It never resumes one: only Start does, since that costs money.
func (a api) awaitRunning(ctx context.Context, id string) (machine, error) {
	m, err := a.await(ctx, id, func(s session) bool { return s.Status != "pending" })
	if err == nil && !m.Session.running() {
		err = errors.New("the sandbox is not running")
	}
	return m, err
}

// postToSession posts to a path below the running session. If the sandbox has just changed sessions, it retries once.
func (d *driver) postToSession(ctx context.Context, id string, request rest.Request, out any) error {
	a, err := d.api()
	if err != nil {
		return err
	}
	action := request.Path
	for range 2 {
		var m machine
		if m, err = a.awaitRunning(ctx, id); err != nil {
			return err
		}
		request.Method = http.MethodPost
		request.Path = m.Session.path() + action
		if err = a.do(ctx, request, out); !sessionOver(err) {
			break
		}
	}
	return err
}

func (d *driver) Run(ctx context.Context, id, script string) (string, error) {
	command := object{"command": "bash", "args": []string{"-c", script}, "cwd": "/", "env": object{}, "sudo": true, "wait": true, "logs": true}
	var events []byte
	if err := d.postToSession(ctx, id, rest.Request{Path: "/cmd", Body: command, Timeout: commandTimeout}, &events); err != nil {
		return "", err
	}
	return readCommand(events)
}

// readCommand reads a line of JSON for each event: the start, pieces of output, and the end.
func readCommand(events []byte) (string, error) {
	var output strings.Builder
	for line := range bytes.Lines(events) {
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		var event struct {
			Stream  string
			Data    any
			Command struct{ ExitCode *int }
		}
		if err := json.Unmarshal(line, &event); err != nil {
			return "", fmt.Errorf("read a command's output: %w", err)
		}
		switch printed, _ := event.Data.(string); {
		case event.Stream == "error":
			return "", fmt.Errorf("the sandbox aborted a command: %s", text.Line(fmt.Sprintf("%.300s", line)))
		case event.Command.ExitCode == nil:
			output.WriteString(printed)
		case *event.Command.ExitCode == 0:
			return output.String(), nil
		default:
			return output.String(), fmt.Errorf("exit code %d: %s", *event.Command.ExitCode, cloud.OutputTail(output.String()))
		}
	}
	return "", errors.New("a command's output ended before the command did")
}

func (d *driver) Upload(ctx context.Context, id, path string, content []byte) error {
	file, err := archive.OfFile(strings.TrimPrefix(path, "/"), 0o600, content)
	if err != nil {
		return err
	}
	var packed bytes.Buffer
	// The content is compressed already. Vercel only requires the gzip format.
	zipper, err := gzip.NewWriterLevel(&packed, gzip.NoCompression)
	if err != nil {
		return err
	}
	_, err = io.Copy(zipper, file)
	if err := errors.Join(err, zipper.Close()); err != nil {
		return err
	}
	header := http.Header{"Content-Type": {"application/gzip"}, "X-Cwd": {"/"}}
	return d.postToSession(ctx, id, rest.Request{Path: "/fs/write", Header: header, Body: packed.Bytes(), Repeatable: true, Timeout: commandTimeout}, nil)
}
