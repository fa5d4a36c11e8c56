// Package git is the only place that starts the git program.
//
// Every run has hooks off, takes no optional locks and never prompts, so that reading a
// repository does not change it and nothing that a repository holds gets to run.
package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

const maxStderr = 8 << 10

// Repo says where and how to run git. The zero value runs it outside any particular repository.
type Repo struct {
	// Dir is the folder to run in: the top of the work tree, when GitDir is set.
	Dir string
	// GitDir names the repository. If it is empty, git looks for one from Dir.
	GitDir string
	// Environ is the user's environment. If it is nil, this process's is used.
	Environ []string

	env    []string
	config [][2]string
	held   []*os.File
}

// Holding returns a Repo whose runs inherit a locked file. If this process is killed, the lock lasts until they end.
func (r Repo) Holding(lock *os.File) Repo {
	r.held = []*os.File{lock}
	return r
}

// WithEnv returns a Repo whose runs also have these variables.
func (r Repo) WithEnv(variables ...string) Repo {
	r.env = slices.Concat(r.env, variables)
	return r
}

// WithConfig returns a Repo whose runs also have this setting. It is passed in the environment,
// where other users cannot read it.
func (r Repo) WithConfig(key, value string) Repo {
	r.config = slices.Concat(r.config, [][2]string{{key, value}})
	return r
}

// Cmd is one run of git.
type Cmd struct {
	*exec.Cmd
	name   string
	stderr tail
}

// Command prepares a run. Unless Stderr is replaced, what git prints there goes into the error.
func (r Repo) Command(ctx context.Context, args ...string) *Cmd {
	return r.prepare(exec.CommandContext(ctx, "git", args...), args[0])
}

// Shell prepares a command line from the user's git configuration, such as core.sshCommand,
// to run as git would run it: in the shell, with args appended.
func (r Repo) Shell(ctx context.Context, line string, args ...string) *Cmd {
	return r.prepare(exec.CommandContext(ctx, "sh", append([]string{"-c", line + ` "$@"`, line}, args...)...), line)
}

func (r Repo) prepare(process *exec.Cmd, name string) *Cmd {
	cmd := &Cmd{Cmd: process, name: name}
	cmd.Dir, cmd.Env, cmd.Stderr = r.Dir, r.Environment(), &cmd.stderr
	cmd.ExtraFiles = r.held
	// Asked to end, git removes its lock files; killed, it would leave them in the user's repository.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	return cmd
}

// Run runs the command to its end.
func (c *Cmd) Run() error { return c.explain(c.Cmd.Run()) }

// Wait waits for a command that was started.
func (c *Cmd) Wait() error { return c.explain(c.Cmd.Wait()) }

// Converse runs the command with input that may stay open after git has ended, such as a
// connection. The caller ends the copying by closing it.
func (c *Cmd) Converse(input io.Reader) error {
	stdin, err := c.StdinPipe()
	if err != nil {
		return err
	}
	go func() {
		defer stdin.Close()
		_, _ = io.Copy(stdin, input) // Git's own result tells if it needed more.
	}()
	return c.Run()
}

// Lingering is for runs that may leave a process behind that holds their output open, as ssh's
// connection sharing does.
func (c *Cmd) Lingering() *Cmd {
	c.WaitDelay = 2 * time.Second
	return c
}

func (c *Cmd) explain(err error) error {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return &Error{Command: c.name, ExitCode: exit.ExitCode(), Stderr: StripCredentials(strings.TrimSpace(string(c.stderr)))}
	}
	if errors.Is(err, exec.ErrNotFound) {
		return errors.New("git is not installed, or not on the PATH")
	}
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return fmt.Errorf("git %s: %w", c.name, err)
	}
	return nil
}

// Pipe runs git with the given input, which may be nil, and returns all of its output.
func (r Repo) Pipe(ctx context.Context, input io.Reader, args ...string) (string, error) {
	var out strings.Builder
	cmd := r.Command(ctx, args...)
	cmd.Stdin = input
	cmd.Stdout = &out
	if err := cmd.Run(); err != nil {
		if ctx.Err() != nil {
			return "", context.Cause(ctx)
		}
		return out.String(), err
	}
	return out.String(), nil
}

// Output runs git and returns its output without the last newline.
func (r Repo) Output(ctx context.Context, args ...string) (string, error) {
	out, err := r.Pipe(ctx, nil, args...)
	return strings.TrimSuffix(out, "\n"), err
}

// Run runs git for its effect.
func (r Repo) Run(ctx context.Context, args ...string) error {
	_, err := r.Pipe(ctx, nil, args...)
	return err
}

// Feed runs git with each record on its input, ended by a NUL. With no records it does nothing.
func (r Repo) Feed(ctx context.Context, records []string, args ...string) error {
	if len(records) == 0 {
		return nil
	}
	_, err := r.Pipe(ctx, Join(records, 0), args...)
	return err
}

// Test runs a git command that answers no with exit code 1.
func (r Repo) Test(ctx context.Context, args ...string) (bool, error) {
	err := r.Run(ctx, args...)
	if ExitCode(err) == 1 {
		return false, nil
	}
	return err == nil, err
}

// Join ends each record with the given byte, for git's input.
func Join(records []string, end byte) *bytes.Buffer {
	var joined bytes.Buffer
	for _, record := range records {
		joined.WriteString(record)
		joined.WriteByte(end)
	}
	return &joined
}

// Split is the inverse of Join, for git's output.
func Split(out string, end byte) []string {
	if out == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(out, string(end)), string(end))
}

// Error is a run of git that failed.
type Error struct {
	Command  string
	ExitCode int
	Stderr   string
}

func (e *Error) Error() string {
	if e.Stderr == "" {
		return fmt.Sprintf("git %s exited with %d", e.Command, e.ExitCode)
	}
	return fmt.Sprintf("git %s: %s", e.Command, e.Stderr)
}

// ExitCode is the exit code behind err, or 0 if err is not a failed run of git.
func ExitCode(err error) int {
	if failure, ok := errors.AsType[*Error](err); ok {
		return failure.ExitCode
	}
	return 0
}

// tail keeps the end of what is written to it, which is where git says what went wrong.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-maxStderr):]
	return len(p), nil
}
