package ctl

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"

	"agentbox/internal/guestapi"
	"agentbox/internal/link"
)

// postToRelay posts to a route of the relay, and copies its answer to out.
func postToRelay(ctx context.Context, route string, question any, out io.Writer) error {
	body, err := json.Marshal(question)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+link.Gateway+route, bytes.NewReader(body))
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return fmt.Errorf("reach the host: %w", err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return link.ReadRefusal(response)
	}
	_, err = io.Copy(out, response.Body)
	return err
}

// openRelayStream posts to a route of the relay that upgrades the connection to a stream.
func openRelayStream(ctx context.Context, route string, request any) (net.Conn, error) {
	conn, err := net.Dial("tcp", link.Gateway)
	if err != nil {
		return nil, fmt.Errorf("reach the box's gateway: %w", err)
	}
	return link.Switch(ctx, conn, route, request)
}

// sendGitRequest sends a request to the relay, followed by input if there is any.
func sendGitRequest(ctx context.Context, request guestapi.GitRequest, input io.Reader, output, messages io.Writer) (guestapi.GitResult, error) {
	conn, err := openRelayStream(ctx, guestapi.GitRoute, request)
	if err != nil {
		return guestapi.GitResult{}, err
	}
	defer conn.Close()
	if input != nil {
		go func() {
			_, _ = io.Copy(conn, input) // The relay's reply reports any failure.
			link.CloseWrite(conn)
		}()
	}
	return guestapi.ReadGitReply(bufio.NewReader(conn), output, messages)
}
