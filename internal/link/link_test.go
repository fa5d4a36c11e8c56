package link

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"io"
	"net"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
)

// connect returns a client of a guest that serves ops, and that guest's end of the link.
func connect(t *testing.T, ops Ops) (*Client, *Link) {
	t.Helper()
	hostEnd, guestEnd := net.Pipe()
	_, key, _ := ed25519.GenerateKey(nil)
	signer, _ := ssh.NewSignerFromKey(key)
	config := &ssh.ServerConfig{NoClientAuth: true}
	config.AddHostKey(signer)
	offered := make(chan *Link, 1)
	go func() {
		guest, _ := Offer(guestEnd, Hello{Protocol: Protocol})
		offered <- guest
		stream, _ := guest.Accept()
		_, channels, requests, _ := ssh.NewServerConn(stream, config)
		go ssh.DiscardRequests(requests)
		for channel := range channels {
			if channel.ChannelType() == "session" {
				go hangUpAtStart(channel, stream)
			} else {
				go ops.Serve(t.Context(), channel)
			}
		}
	}()
	host, err := Open(t.Context(), hostEnd)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { host.Close() })
	client, err := host.Client(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return client, <-offered
}

const count Op[string, int64] = "count"

func send(n int) func(io.ReadWriteCloser) error {
	return func(stream io.ReadWriteCloser) error {
		_, err := io.Copy(stream, bytes.NewReader(make([]byte, n)))
		return err
	}
}

func TestOperationsStreamAndAnswer(t *testing.T) {
	ops := Ops{}
	count.HandleStream(ops, func(_ context.Context, failure string, stream io.ReadWriter) (int64, error) {
		if failure != "" {
			return 0, errors.New(failure)
		}
		return io.Copy(io.Discard, stream)
	})
	client, _ := connect(t, ops)
	if n, err := count.Stream(t.Context(), client, "", send(8<<20)); n != 8<<20 || err != nil {
		t.Errorf("got %d, %v", n, err)
	}
	if _, err := count.Stream(t.Context(), client, "disk full", send(8<<20)); err == nil || err.Error() != "disk full" {
		t.Errorf("the guest's reason was lost: %v", err)
	}
	if _, err := Op[None, None]("unknown").Call(t.Context(), client, None{}); err == nil || errors.Is(err, ErrLost) {
		t.Errorf("got %v", err)
	}
}

func TestLostLinkIsNeverSuccess(t *testing.T) {
	ops := Ops{}
	guest := make(chan *Link, 1)
	count.Handle(ops, func(context.Context, string) (int64, error) { return 1, (<-guest).Close() })
	client, end := connect(t, ops)
	guest <- end
	if _, err := count.Call(t.Context(), client, ""); !errors.Is(err, ErrLost) {
		t.Errorf("got %v", err)
	}
}

func TestHelloIsChecked(t *testing.T) {
	for greeting, want := range map[string]string{
		"":                              "did not answer",
		"sh: not found\n":               `answered "sh: not found\n"`,
		`{"protocol":2}` + "\n":         "upgrade agentbox",
		strings.Repeat("x", 2*maxHello): "did not answer",
	} {
		hostEnd, guestEnd := net.Pipe()
		go func() {
			defer guestEnd.Close()
			_, _ = io.WriteString(guestEnd, greeting)
		}()
		if _, err := Open(t.Context(), hostEnd); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: got %v", greeting, err)
		}
	}
}

func TestCommandKeepsEveryByte(t *testing.T) {
	want := Command{Args: []string{"cat", "caf\xe9", ""}, Dir: "/\xff", Env: []string{"A=\n"}}
	var got Command
	data, err := json.Marshal(want)
	if err := errors.Join(err, json.Unmarshal(data, &got)); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func hangUpAtStart(channel ssh.NewChannel, stream net.Conn) {
	_, requests, _ := channel.Accept()
	for request := range requests {
		if request.Type == "shell" {
			stream.Close()
		}
	}
}

func TestCommandThatNeverStartedHasNotSucceeded(t *testing.T) {
	client, _ := connect(t, Ops{})
	if code, err := client.Run(t.Context(), Command{Args: []string{"true"}}, nil, nil, nil); !errors.Is(err, ErrLost) {
		t.Errorf("got %d, %v", code, err)
	}
}
