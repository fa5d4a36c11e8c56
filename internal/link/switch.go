package link

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"

	"agentbox/internal/trace"
)

const maxRefusal = 16 << 10

// Refusal is an HTTP error whose body is a sentence for the user.
type Refusal struct {
	Status int
	Reason string
}

func (r *Refusal) Error() string { return r.Reason }

// ReadRefusal turns an error response into a *Refusal.
func ReadRefusal(response *http.Response) error {
	reason, err := io.ReadAll(io.LimitReader(response.Body, maxRefusal))
	if err != nil {
		return fmt.Errorf("read the reason for %s: %w", response.Status, err)
	}
	return &Refusal{Status: response.StatusCode, Reason: strings.TrimSpace(string(reason))}
}

// Switch posts body as JSON on conn, to a route that upgrades the connection to a plain stream. It closes conn on failure.
func Switch(ctx context.Context, conn net.Conn, route string, body any) (_ net.Conn, err error) {
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	step := trace.Begin("link: open %s", route)
	defer func() {
		if step.End(err) != nil {
			_ = conn.Close()
		}
	}()

	payload, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://agentbox"+route, bytes.NewReader(payload))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Connection": {"Upgrade"}, "Upgrade": {"agentbox"}}
	if err := request.Write(conn); err != nil {
		return nil, err
	}
	reader := bufio.NewReader(conn)
	response, err := http.ReadResponse(reader, request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusSwitchingProtocols {
		return nil, ReadRefusal(response)
	}
	return switched{Conn: conn, reader: reader}, nil
}

// Hijack is the server's half of Switch, and of CONNECT: it answers with status and returns the stream.
func Hijack(w http.ResponseWriter, status int) (net.Conn, error) {
	conn, buffers, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return nil, err
	}
	if _, err := fmt.Fprintf(conn, "HTTP/1.1 %d %s\r\n\r\n", status, http.StatusText(status)); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return switched{Conn: conn, reader: io.MultiReader(io.LimitReader(buffers, int64(buffers.Reader.Buffered())), conn)}, nil
}

// switched is a connection whose first bytes have already been read into a buffer.
type switched struct {
	net.Conn
	reader io.Reader
}

func (s switched) Read(p []byte) (int, error) { return s.reader.Read(p) }

func (s switched) CloseWrite() error {
	CloseWrite(s.Conn)
	return nil
}

func (s switched) Close() error {
	abort(s.Conn)
	return nil
}
