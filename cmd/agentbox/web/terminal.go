package web

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"net/http"

	"github.com/coder/websocket"

	"agentbox/app/box"
	"agentbox/internal/guestapi"
	"agentbox/internal/store"
)

// windowSize is what a text message on the terminal's socket holds. Binary messages hold keys.
type windowSize struct{ Columns, Rows uint16 }

// terminalPage reports whether this build has xterm.js.
func (s *Server) terminalPage(r *request) (any, error) {
	if r.report.Box.State != store.Running {
		return nil, errNotRunning
	}
	_, err := fs.Stat(assets, "static/xterm/xterm.js")
	return err == nil, nil
}

func (s *Server) terminal(w http.ResponseWriter, r *request) error {
	return s.ifRunning(r, func(c *box.Connection) error {
		session, err := c.Agent().Session(r.Context())
		if err != nil {
			return err
		}
		socket, err := websocket.Accept(w, r.Request, nil)
		if err != nil {
			return nil //nolint:nilerr // Accept has already sent the error to the client.
		}
		err = attach(r.Context(), c, session, socket)
		_ = socket.Close(closeStatus(err, c.ExplainExit(r.Context())), "")
		return nil
	})
}

// statusDestroyed closes the socket of a box that has been destroyed. terminal.js knows the number.
const statusDestroyed websocket.StatusCode = 4410

// closeStatus tells the page whether to connect again. It takes the errors of attach and of Connection.ExplainExit.
func closeStatus(failure, cause error) websocket.StatusCode {
	switch {
	case errors.Is(cause, box.ErrDestroyed):
		return statusDestroyed
	case failure != nil:
		return websocket.StatusGoingAway
	}
	return websocket.StatusNormalClosure
}

// attach joins a tmux session until it ends, or the browser leaves. The first message gives the size.
func attach(ctx context.Context, c *box.Connection, name string, socket *websocket.Conn) error {
	command := guestapi.Attach(name)
	command.Env = []string{"COLORTERM=truecolor"}
	session, err := c.Client.Session(command)
	if err != nil {
		return err
	}
	defer session.Close()
	var window windowSize
	_, first, readErr := socket.Read(ctx)
	keys, pipeErr := session.StdinPipe()
	session.Stdout = websocket.NetConn(ctx, socket, websocket.MessageBinary)
	socket.SetReadLimit(maxBody)
	if err := errors.Join(readErr, pipeErr, json.Unmarshal(first, &window)); err != nil {
		return err
	}
	if err := session.RequestPty("xterm-256color", int(window.Rows), int(window.Columns), nil); err != nil {
		return err
	}
	if err := session.Shell(); err != nil {
		return err
	}
	go func() {
		defer c.Close()
		for err := error(nil); err == nil; {
			var kind websocket.MessageType
			var data []byte
			kind, data, err = socket.Read(ctx)
			if kind == websocket.MessageBinary {
				_, err = keys.Write(data)
			} else if json.Unmarshal(data, &window) == nil {
				err = session.WindowChange(int(window.Rows), int(window.Columns))
			}
		}
	}()
	return session.Wait()
}
