package supervisor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"agentbox/guest/internal/proc"
	"agentbox/internal/text"
	"agentbox/internal/wait"
)

const (
	// stopGrace is the time between SIGTERM and SIGKILL, and killGrace how long the latter may take to work.
	stopGrace = 5 * time.Second
	killGrace = 300 * time.Millisecond
	// drainTimeout limits the wait for a command's last output, when a background process holds the pipe open.
	drainTimeout = 250 * time.Millisecond
)

// exitError is the status of a command that ran and failed.
type exitError struct{ status syscall.WaitStatus }

func (e exitError) Error() string {
	if e.status.Signaled() {
		return fmt.Sprintf("ended by signal %d (%s)", e.status.Signal(), e.status.Signal())
	}
	return fmt.Sprint("exited with code ", e.status.ExitStatus())
}

// process is a running command, which leads its own process group.
type process struct {
	pid int
	// alive ends when the process exits, in which case result is set, or when its parent context ends.
	alive  context.Context
	result error
	// drained is closed when every process that holds the output pipe has closed it.
	drained chan struct{}
}

// execute runs a command until it exits. Its background processes keep running, unless ctx ends first.
func (r *run) execute(ctx context.Context, command []string) error {
	p, err := r.start(ctx, command, io.Discard)
	if err != nil {
		return err
	}
	<-p.alive.Done()
	if ctx.Err() != nil {
		r.stop(p)
		return ctx.Err()
	}
	r.drain(p)
	return p.result
}

// start runs a command in the unit's folder and environment, with its output going to the log and to watcher.
func (r *run) start(ctx context.Context, command []string, watcher io.Writer) (*process, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	cmd, err := r.command(command)
	if err != nil {
		return nil, err
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer writer.Close()
	cmd.Stdout = writer
	cmd.Stderr = writer
	r.log.begin(command)
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, reader.Close())
	}
	proc.RaiseOOMScore(cmd.Process.Pid)

	alive, died := context.WithCancel(ctx)
	p := &process{pid: cmd.Process.Pid, alive: alive, drained: make(chan struct{})}
	go func() {
		defer close(p.drained)
		defer reader.Close()
		_, _ = io.Copy(io.MultiWriter(r.log, watcher), reader) // Neither writer fails.
	}()
	go func() {
		defer died()
		p.result = cmd.Wait()
		if exit, ok := errors.AsType[*exec.ExitError](p.result); ok {
			p.result = exitError{status: exit.Sys().(syscall.WaitStatus)}
		}
	}()
	r.update(func(u *unit) { u.pid = p.pid })
	return p, nil
}

func (r *run) command(args []string) (*exec.Cmd, error) {
	// Go would look for the program on the guest's PATH, not on the unit's.
	if _, ownPath := r.spec.Env["PATH"]; ownPath && args[0] != "bash" {
		args = append([]string{"bash", "-c", `exec -- "$@"`, "agentbox"}, args...)
	}
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir = r.spec.Cwd
	if !filepath.IsAbs(cmd.Dir) {
		cmd.Dir = filepath.Join(r.s.config.Workspace, cmd.Dir)
	}
	if info, err := os.Stat(cmd.Dir); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("its cwd, %s, is not a folder", text.Line(cmd.Dir))
	}
	cmd.Env = cmd.Environ()
	for name, value := range r.spec.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	cmd.Env = append(cmd.Env, UnitVariable+"="+r.unit.name)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd, nil
}

// stop sends SIGTERM to the whole process group, and then SIGKILL if need be.
func (r *run) stop(p *process) {
	defer r.drain(p)
	if signalGroup(r.s.closeTimeout, p.pid, syscall.SIGTERM, stopGrace) {
		return
	}
	r.log.note("still running after SIGTERM, so sending SIGKILL")
	if !signalGroup(context.Background(), p.pid, syscall.SIGKILL, killGrace) {
		r.log.note("process group %d could not be killed", p.pid)
	}
}

func (r *run) drain(p *process) {
	r.update(func(u *unit) { u.pid = 0 })
	select {
	case <-p.drained:
	case <-time.After(drainTimeout):
	}
}

// signalGroup signals a process group, and reports whether all of it exited within grace. It has to poll for that.
func signalGroup(ctx context.Context, group int, signal syscall.Signal, grace time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, grace)
	defer cancel()
	escalated := false
	for err := syscall.Kill(-group, signal); !errors.Is(err, syscall.ESRCH); err = syscall.Kill(-group, 0) {
		// The remaining processes were started through sudo. If sudo fails here, they stay and the caller reports it.
		if errors.Is(err, syscall.EPERM) && !escalated {
			escalated = true
			_ = exec.CommandContext(ctx, "sudo", "-n", "bash", "-c", fmt.Sprintf("kill -%d -- -%d", signal, group)).Run()
		}
		if wait.Sleep(ctx, 5*time.Millisecond) != nil {
			return false
		}
	}
	return true
}
