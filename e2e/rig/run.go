package rig

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"
)

// timeout bounds every wait. It is there to end a hang, and far too long to measure anything.
const timeout = 2 * time.Minute

// Result is what a finished command did.
type Result struct {
	Stdout, Stderr string
	Code           int

	t    T
	argv []string
}

func (r Result) String() string {
	return fmt.Sprintf("%q exited %d\n%s%s", r.argv, r.Code, r.Stdout, r.Stderr)
}

// OK requires success, and returns the standard output without its final newlines.
func (r Result) OK() string {
	r.t.Helper()
	if r.Code != 0 {
		r.t.Fatalf("%v", r)
	}
	return strings.TrimRight(r.Stdout, "\n")
}

// JSON requires success, and decodes the standard output into value.
func (r Result) JSON(value any) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.OK()), value); err != nil {
		r.t.Fatalf("%v: %v", err, r)
	}
}

// Fails requires this exit code, and each of the phrases on standard error.
func (r Result) Fails(code int, phrases ...string) {
	r.t.Helper()
	if r.Code != code {
		r.t.Fatalf("want exit %d, but %v", code, r)
	}
	for _, phrase := range phrases {
		if !strings.Contains(r.Stderr, phrase) {
			r.t.Errorf("want %q on standard error, but %v", phrase, r)
		}
	}
}

// run finishes a command made with exec.CommandContext. An exit code is a result, not an error.
func run(t T, cmd *exec.Cmd) (Result, error) {
	var stdout, stderr strings.Builder
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	err := cmd.Run()
	result := Result{Stdout: stdout.String(), Stderr: stderr.String(), Code: cmd.ProcessState.ExitCode(), t: t, argv: cmd.Args}
	if exit, ok := errors.AsType[*exec.ExitError](err); err == nil || ok && exit.Exited() {
		return result, nil
	}
	return result, fmt.Errorf("%w: %v", err, result)
}

// Eventually polls until check returns no error, and fails the test with the last one if it never does.
func Eventually(t T, check func() error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), timeout/2)
	defer cancel()
	for err := check(); err != nil; err = check() {
		select {
		case <-ctx.Done():
			t.Fatalf("gave up waiting: %v", err)
		case <-time.After(25 * time.Millisecond):
		}
	}
}
