package terminal_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/crypto/ssh"

	"agentbox/cmd/agentbox/terminal"
	"agentbox/internal/link"
)

func TestBoxGetsTheTerminalAndItsSize(t *testing.T) {
	t.Setenv("TERM", "xterm-kitty")
	t.Setenv("COLORTERM", "truecolor")
	f := start(t)
	payloads := f.accept()

	var command link.Command
	check(t, json.Unmarshal(payloads[link.CommandRequest], &command))
	if !slices.Equal(command.Args, []string{"top"}) || !slices.Equal(command.Env, []string{"COLORTERM=truecolor"}) {
		t.Errorf("command: %+v", command)
	}
	var opened struct {
		Term          string
		Columns, Rows uint32
		Rest          []byte `ssh:"rest"`
	}
	check(t, ssh.Unmarshal(payloads["pty-req"], &opened))
	if opened.Term != "xterm-kitty" || opened.Columns != 100 || opened.Rows != 30 {
		t.Errorf("terminal: %+v", opened)
	}

	check(t, pty.Setsize(f.user, &pty.Winsize{Cols: 60, Rows: 20}))
	check(t, syscall.Kill(os.Getpid(), syscall.SIGWINCH))
	var resized struct{ Columns, Rows, Width, Height uint32 }
	check(t, ssh.Unmarshal((<-f.requests).Payload, &resized))
	if resized.Columns != 60 || resized.Rows != 20 {
		t.Errorf("resized to %+v", resized)
	}
}

func TestKeysArriveRaw(t *testing.T) {
	f := start(t)
	f.accept()
	f.write(f.user, "a\x03\x1a\r\x01\x01\x1b")
	if got := f.readUntil(f.box, "\x1b"); got != "a\x03\x1a\r\x01\x1b" {
		t.Errorf("the box got %q", got)
	}
}

func TestTerminalIsRestoredHoweverRunEnds(t *testing.T) {
	kill := func(signal syscall.Signal) func(*fixture) {
		return func(f *fixture) { check(f.t, syscall.Kill(os.Getpid(), signal)) }
	}
	for name, c := range map[string]struct {
		end    func(*fixture)
		result terminal.Result
		err    string
	}{
		"exit":      {end: func(f *fixture) { f.exit(7) }, result: terminal.Result{ExitCode: 7}},
		"detach":    {end: func(f *fixture) { f.write(f.user, "\x01d") }, result: terminal.Result{Detached: true}},
		"lost link": {end: func(f *fixture) { check(f.t, f.boxEnd.Close()) }, err: link.ErrLost.Error()},
		"context":   {end: func(f *fixture) { f.cancel() }, err: context.Canceled.Error()},
		"SIGTERM":   {end: kill(syscall.SIGTERM), err: "terminated"},
		"SIGHUP":    {end: kill(syscall.SIGHUP), err: "hangup"},
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t)
			f.accept()
			f.write(f.box, "\x1b[?1049h\x1b[?25lready")
			f.readUntil(f.user, "ready")
			c.end(f)
			f.readUntil(f.user, "\x1b[?1049l\x1b[?25h")
			result, err := f.finish()
			if result != c.result || (err == nil) != (c.err == "") || err != nil && !strings.Contains(err.Error(), c.err) {
				t.Errorf("got %+v, %v; want %+v, %q", result, err, c.result, c.err)
			}
		})
	}
}

func TestLastOutputIsShown(t *testing.T) {
	f := start(t)
	f.accept()
	f.write(f.box, strings.Repeat("x", 100_000)+"the end")
	f.exit(0)
	f.readUntil(f.user, "the end")
}

func TestLinkLostBeforeTheCommandStarts(t *testing.T) {
	f := start(t)
	_, requests, err := (<-f.sessions).Accept()
	check(t, err)
	<-requests
	check(t, f.boxEnd.Close())
	if _, err := f.finish(); !errors.Is(err, link.ErrLost) {
		t.Errorf("got %v", err)
	}
}

func TestDetachFromABoxThatMisbehaves(t *testing.T) {
	for name, misbehave := range map[string]func(*fixture){
		"never answers": func(f *fixture) { <-f.sessions },
		"reads nothing": func(f *fixture) {
			f.accept()
			f.write(f.user, strings.Repeat("x", 3<<20)) // more than SSH's window
		},
		"floods": func(f *fixture) {
			f.accept()
			// Both end when the fixture closes what they use.
			go func() {
				for err := error(nil); err == nil; {
					_, err = f.box.Write(make([]byte, 32<<10))
				}
			}()
			f.readUntil(f.user, "\x00")
			go func() { _, _ = io.Copy(io.Discard, f.user) }()
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t)
			misbehave(f)
			f.write(f.user, "\x01d")
			if result, err := f.finish(); !result.Detached || err != nil {
				t.Errorf("got %+v, %v", result, err)
			}
		})
	}
}
