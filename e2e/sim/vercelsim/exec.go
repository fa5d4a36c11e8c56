package vercelsim

import (
	"cmp"
	"context"
	"crypto/rand"
	_ "embed"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
)

const user = "ubuntu"

//go:embed terminal.py
var terminalScript string

// onMachine runs a handler outside the lock, for a session that has a running machine.
func (c *Cloud) onMachine(handle func(http.ResponseWriter, *http.Request, *session) *apiError) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		c.mu.Lock()
		s, failure := c.runningSession(r)
		c.mu.Unlock()
		if failure == nil && s.machine == nil {
			failure = badRequest("A sandbox without an engine runs nothing.")
		}
		if failure == nil {
			failure = handle(w, r, s)
		}
		if failure != nil {
			failure.send(w)
		}
	}
}

func writeFiles(w http.ResponseWriter, r *http.Request, s *session) *apiError {
	if r.Header.Get("Content-Type") != "application/gzip" {
		return &apiError{status: http.StatusUnsupportedMediaType, code: "unsupported_media_type", message: "The body must be a gzipped tarball."}
	}
	unpack := s.machine.Command(s.ctx, user, "tar", "-xz", "-C", cmp.Or(r.Header.Get("X-Cwd"), s.Cwd))
	unpack.Stdin = r.Body
	if message, err := unpack.CombinedOutput(); err != nil {
		return badRequest("Cannot extract the files: %v: %s", err, message)
	}
	send(w, http.StatusOK, object{})
	return nil
}

// events is a stream of JSON lines.
type events struct {
	mu sync.Mutex
	w  http.ResponseWriter
}

func (e *events) send(event object) {
	e.mu.Lock()
	defer e.mu.Unlock()
	// The command runs on without its client.
	_ = json.NewEncoder(e.w).Encode(event)
	_ = http.NewResponseController(e.w).Flush()
}

// output is one of a command's streams. As JSON text, it does not keep bytes that are not UTF-8.
type output struct {
	events *events
	stream string
}

func (o output) Write(p []byte) (int, error) {
	o.events.send(object{"stream": o.stream, "data": string(p)})
	return len(p), nil
}

func runCommand(w http.ResponseWriter, r *http.Request, s *session) *apiError {
	request := struct {
		Command, Cwd     string
		Args             []string
		Env              map[string]string
		Sudo, Wait, Logs bool
	}{Cwd: s.Cwd, Args: []string{}}
	if failure := decode(r, &request); failure != nil {
		return failure
	} else if !request.Wait {
		return badRequest("Only commands that are waited for are simulated.")
	}
	argv := []string{"env", "-C", request.Cwd}
	as := user
	for name, value := range request.Env {
		argv = append(argv, name+"="+value)
	}
	if request.Sudo {
		as = "root"
	}
	stream := &events{w: w}
	cmd := s.machine.Command(s.ctx, as, append(append(argv, request.Command), request.Args...)...)
	if request.Logs {
		cmd.Stdout = output{events: stream, stream: "stdout"}
		cmd.Stderr = output{events: stream, stream: "stderr"}
	}
	command := object{
		"id": "cmd_" + rand.Text(), "name": request.Command, "args": request.Args, "cwd": request.Cwd,
		"sessionId": s.ID, "startedAt": now(), "exitCode": nil,
	}
	w.Header().Set("Content-Type", "application/x-ndjson")
	stream.send(object{"command": command})
	if err := cmd.Run(); err != nil && cmd.ProcessState.ExitCode() < 0 {
		stream.send(object{"stream": "error", "data": object{"code": "sandbox_stream_closed", "message": "Sandbox stream was closed."}})
		return nil
	}
	command["exitCode"] = cmd.ProcessState.ExitCode()
	stream.send(object{"command": command})
	return nil
}

func (a sessionAPI) issueTicket(r *http.Request) (object, *apiError) {
	s, failure := a.cloud.runningSession(r)
	if failure != nil {
		return nil, failure
	}
	token := rand.Text()
	a.cloud.tickets[token] = s
	return object{"url": "ws" + strings.TrimPrefix(a.cloud.shells.URL, "http") + "/ws/client", "token": token}, nil
}

// serveShell accepts each ticket once. Frames of more than 32 KiB end the connection.
func (c *Cloud) serveShell(w http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	token := r.URL.Query().Get("token")
	s := c.tickets[token]
	delete(c.tickets, token)
	if s == nil || s.machine == nil || s.ctx.Err() != nil {
		c.mu.Unlock()
		http.Error(w, "Unauthorized", http.StatusUnauthorized)
		return
	}
	c.background.Add(1)
	defer c.background.Done()
	c.mu.Unlock()

	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer func() { _ = conn.CloseNow() }()
	if code, err := s.shell(conn); err == nil && wsjson.Write(s.ctx, conn, object{"type": "exit", "code": code}) == nil {
		_ = conn.Close(websocket.StatusNormalClosure, "")
	}
}

// shell runs the program that the first frame names, on a terminal in the machine, and returns its exit code.
func (s *session) shell(conn *websocket.Conn) (int, error) {
	ctx, cancel := context.WithCancel(s.ctx)
	var start struct {
		Type, Command, Cwd string
		Args, Env          []string
	}
	if err := wsjson.Read(ctx, conn, &start); err != nil || start.Type != "start" {
		cancel()
		return 0, cmp.Or(err, io.ErrUnexpectedEOF)
	}
	argv := append([]string{"env", "-C", cmp.Or(start.Cwd, s.Cwd)}, start.Env...)
	argv = append(append(argv, "python3", "-ISc", terminalScript, start.Command), start.Args...)
	cmd := s.machine.Command(ctx, user, argv...)
	cmd.Stdout = websocket.NetConn(ctx, conn, websocket.MessageBinary)
	keys, err := cmd.StdinPipe()
	if err != nil {
		cancel()
		return 0, err
	}
	// This ends when the caller closes the connection.
	go func() {
		defer cancel()
		for {
			kind, frame, err := conn.Read(ctx)
			if err != nil {
				return
			}
			if kind == websocket.MessageBinary {
				_, _ = keys.Write(frame) // What is typed at a program that has ended is lost.
			}
		}
	}()
	if err := cmd.Run(); cmd.ProcessState.ExitCode() < 0 {
		return 0, err
	}
	return cmd.ProcessState.ExitCode(), nil
}
