package filter

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"agentbox/internal/git"
	"agentbox/internal/ondisk"
)

// processIdleTimeout is how long a long-running filter is kept for another file.
const processIdleTimeout = 2 * time.Second

// runner runs the host's git filters for one box, on one file at a time.
type runner struct {
	mu sync.Mutex
	// process is the long-running filter that was used last, or nil if it has exited.
	process *filterProcess
}

// filterProcess is a long-running filter.
type filterProcess struct {
	*git.FilterProcess
	dir, line string
	messages  *switchedWriter
	kill      context.CancelFunc
	idle      *time.Timer
}

var errNoDirection = errors.New("it has no command for that direction")

// run returns the path of the file that holds the result. If a filter that is not required fails, that is the original
// file, as in git.
func (r *runner) run(ctx context.Context, j *job) (string, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	ctx, cancel := context.WithTimeoutCause(ctx, filterTimeout, fmt.Errorf("the git filter %s took over %s", j.Filter, filterTimeout))
	defer cancel()
	original, err := os.Open(j.original())
	if err != nil {
		return "", err
	}
	defer original.Close()

	var failure error
	err = writeLimited(j.converted(), func(converted io.Writer) error {
		if j.filter.Process != "" {
			failure = r.runProcess(ctx, j, original, converted)
		} else {
			failure = j.runCommand(ctx, original, converted)
		}
		return context.Cause(ctx)
	})
	if err != nil || failure == nil {
		return j.converted(), err
	}
	failure = fmt.Errorf("the git filter %s failed to %s it on the host: %w", j.Filter, j.Direction, failure)
	if j.filter.Required {
		return "", failure
	}
	if !errors.Is(failure, errNoDirection) {
		fmt.Fprintf(j.messages, "error: %s: %v\n", j.Path, failure)
	}
	return j.original(), nil
}

func (j *job) runCommand(ctx context.Context, original io.Reader, converted io.Writer) error {
	line := j.filter.Command(j.Direction)
	if line == "" {
		return errNoDirection
	}
	repo := j.git
	if git.TakesPath(line) {
		repo.Dir = filepath.Join(j.dir, "checkout")
		if err := j.mirrorCheckout(repo.Dir); err != nil {
			return err
		}
	}
	return git.RunFilter(ctx, repo, line, j.Path, original, converted, j.messages)
}

// mirrorCheckout fills a folder with symlinks to the checkout's files, and puts the box's file at its path.
// A filter that opens the path then reads or writes the box's file, never the user's.
func (j *job) mirrorCheckout(dir string) error {
	source := j.repo.WorkTree
	for part := range strings.SplitSeq(j.Path, "/") {
		if err := os.Mkdir(dir, 0o700); err != nil {
			return err
		}
		entries, err := os.ReadDir(source)
		if err != nil && !ondisk.IsAbsent(err) {
			return err
		}
		for _, entry := range entries {
			if err := os.Symlink(filepath.Join(source, entry.Name()), filepath.Join(dir, entry.Name())); err != nil {
				return err
			}
		}
		source = filepath.Join(source, part)
		dir = filepath.Join(dir, part)
		// On a case-insensitive disk, this also removes a symlink whose name is spelled differently.
		if err := os.Remove(dir); err != nil && !ondisk.IsAbsent(err) {
			return err
		}
	}
	if j.Direction == git.Smudge {
		return nil
	}
	return os.Link(j.original(), dir)
}

func (r *runner) runProcess(ctx context.Context, j *job, original io.Reader, converted io.Writer) error {
	if p := r.process; p != nil && (p.dir != j.git.Dir || p.line != j.filter.Process) {
		r.endProcess()
	}
	if r.process == nil {
		if err := r.startProcess(ctx, j); err != nil {
			return err
		}
	}
	p := r.process
	defer p.idle.Reset(processIdleTimeout)
	defer context.AfterFunc(ctx, p.kill)()
	p.messages.switchTo(j.messages)
	defer p.messages.switchTo(io.Discard)
	if !p.Converts(j.Direction) {
		return errNoDirection
	}
	err := p.Convert(j.Direction, j.Path, original, converted)
	if err != nil {
		r.endProcess()
	}
	return err
}

// startProcess starts a long-running filter. The filter outlives ctx, and is stopped when it has been idle.
func (r *runner) startProcess(ctx context.Context, j *job) (err error) {
	processCtx, kill := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, kill)()
	p := &filterProcess{dir: j.git.Dir, line: j.filter.Process, messages: &switchedWriter{w: j.messages}, kill: kill}
	if p.FilterProcess, err = git.StartFilter(processCtx, j.git, p.line, p.messages); err != nil {
		kill()
		return err
	}
	p.idle = time.AfterFunc(filterTimeout, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.process == p {
			r.endProcess()
		}
	})
	r.process = p
	return nil
}

// endProcess asks the filter to exit, and kills it if it does not. The caller holds the lock.
func (r *runner) endProcess() {
	p := r.process
	r.process = nil
	defer p.kill()
	defer time.AfterFunc(processIdleTimeout, p.kill).Stop()
	_ = p.Close() // The errors for each file have already been reported.
}

// switchedWriter sends a long-running filter's messages to the request that it is currently serving.
type switchedWriter struct {
	mu sync.Mutex
	w  io.Writer
}

func (s *switchedWriter) switchTo(w io.Writer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.w = w
}

func (s *switchedWriter) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, _ = s.w.Write(p) // A box that has stopped listening must not stop the filter.
	return len(p), nil
}
