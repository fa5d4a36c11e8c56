package vercel

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"agentbox/internal/text"
	"agentbox/provider/internal/rest"
)

const (
	// workWait is for an upload, or a script that may install packages.
	workWait = 20 * time.Minute
	maxShown = 4096
)

// running finds a sandbox whose session can take requests. Only Start resumes one, since that costs money.
func (a api) running(ctx context.Context, id string) (machine, error) {
	m, err := a.await(ctx, id, func(s session) bool { return s.Status != "pending" })
	if err == nil && !m.Session.running() {
		err = errors.New("the sandbox is not running")
	}
	return m, err
}

// inSession posts below the running session's path, and follows the sandbox if it has just moved to another.
func (d *driver) inSession(ctx context.Context, id string, request rest.Request, out any) error {
	a, err := d.api()
	if err != nil {
		return err
	}
	action := request.Path
	for range 2 {
		var m machine
		if m, err = a.running(ctx, id); err != nil {
			return err
		}
		request.Method, request.Path = http.MethodPost, m.Session.path()+action
		if err = a.do(ctx, request, out); !sessionOver(err) {
			break
		}
	}
	return err
}

func (d *driver) Run(ctx context.Context, id, script string) (string, error) {
	command := object{"command": "bash", "args": []string{"-c", script}, "cwd": "/", "env": object{}, "sudo": true, "wait": true, "logs": true}
	var events []byte
	if err := d.inSession(ctx, id, rest.Request{Path: "/cmd", Body: command, Timeout: workWait}, &events); err != nil {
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
			return "", fmt.Errorf("the sandbox broke off a command: %s", text.Line(fmt.Sprintf("%.300s", line)))
		case event.Command.ExitCode == nil:
			output.WriteString(printed)
		case *event.Command.ExitCode == 0:
			return output.String(), nil
		default:
			last := output.String()[max(0, output.Len()-maxShown):]
			return output.String(), fmt.Errorf("exit code %d: %s", *event.Command.ExitCode, text.Block(strings.TrimSpace(last)))
		}
	}
	return "", errors.New("a command's output ended before the command did")
}

func (d *driver) Upload(ctx context.Context, id, path string, content []byte) error {
	var packed bytes.Buffer
	// The content comes compressed, and gzip is only the form that Vercel takes.
	zipper, err := gzip.NewWriterLevel(&packed, gzip.NoCompression)
	if err != nil {
		return err
	}
	archive := tar.NewWriter(zipper)
	if err := archive.WriteHeader(&tar.Header{Name: strings.TrimPrefix(path, "/"), Mode: 0o600, Size: int64(len(content))}); err != nil {
		return err
	}
	_, err = archive.Write(content)
	if err := errors.Join(err, archive.Close(), zipper.Close()); err != nil {
		return err
	}
	header := http.Header{"Content-Type": {"application/gzip"}, "X-Cwd": {"/"}}
	return d.inSession(ctx, id, rest.Request{Path: "/fs/write", Header: header, Body: packed.Bytes(), Repeatable: true, Timeout: workWait}, nil)
}
