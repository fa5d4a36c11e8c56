package relay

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

const (
	// maxFilterRequests bounds the files of one box that the host holds at a time.
	maxFilterRequests = 8
	// filterIdle is how long the process of a filter waits for another file.
	filterIdle = 2 * time.Second
)

// filters runs the host's git filters for one box, on one file at a time.
type filters struct {
	requests chan struct{}
	consents consents

	mu sync.Mutex
	// process is the long-running filter that was used last, if it has not ended.
	process *filterProcess
}

func newFilters() *filters {
	return &filters{requests: make(chan struct{}, maxFilterRequests), consents: consents{waiting: map[string]*consent{}}}
}

// filterProcess is a long-running filter.
type filterProcess struct {
	*git.FilterProcess
	dir, line string
	messages  *switchedWriter
	kill      context.CancelFunc
	idle      *time.Timer
}

var errNoDirection = errors.New("it has no command for that")

// run returns the file that holds the result. Where a filter that is not required fails, that is the original, as it is for git.
func (f *filters) run(ctx context.Context, job *filterJob) (string, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	ctx, cancel := context.WithTimeoutCause(ctx, filterTimeout, fmt.Errorf("the git filter %s took over %s", job.Filter, filterTimeout))
	defer cancel()
	original, err := os.Open(job.original())
	if err != nil {
		return "", err
	}
	defer original.Close()

	var failure error
	err = writeLimited(job.converted(), func(converted io.Writer) error {
		if job.filter.Process != "" {
			failure = f.runProcess(ctx, job, original, converted)
		} else {
			failure = job.runCommand(ctx, original, converted)
		}
		return context.Cause(ctx)
	})
	if err != nil || failure == nil {
		return job.converted(), err
	}
	failure = fmt.Errorf("the git filter %s failed to %s it on the host: %w", job.Filter, job.Direction, failure)
	if job.filter.Required {
		return "", failure
	}
	if !errors.Is(failure, errNoDirection) {
		fmt.Fprintf(job.messages, "error: %s: %v\n", job.Path, failure)
	}
	return job.original(), nil
}

func (j *filterJob) runCommand(ctx context.Context, original io.Reader, converted io.Writer) error {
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

// mirrorCheckout fills a folder with links to the checkout's files, and puts the box's file at its path.
// So a filter that opens the path reads or writes that file, and never the user's own.
func (j *filterJob) mirrorCheckout(dir string) error {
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
		// This also removes a link that the disk finds under another spelling.
		if err := os.Remove(dir); err != nil && !ondisk.IsAbsent(err) {
			return err
		}
	}
	if j.Direction == git.Smudge {
		return nil
	}
	return os.Link(j.original(), dir)
}

func (f *filters) runProcess(ctx context.Context, job *filterJob, original io.Reader, converted io.Writer) error {
	if p := f.process; p != nil && (p.dir != job.git.Dir || p.line != job.filter.Process) {
		f.endProcess()
	}
	if f.process == nil {
		if err := f.startProcess(ctx, job); err != nil {
			return err
		}
	}
	p := f.process
	defer p.idle.Reset(filterIdle)
	defer context.AfterFunc(ctx, p.kill)()
	p.messages.switchTo(job.messages)
	defer p.messages.switchTo(io.Discard)
	if !p.Converts(job.Direction) {
		return errNoDirection
	}
	err := p.Convert(job.Direction, job.Path, original, converted)
	if err != nil {
		f.endProcess()
	}
	return err
}

// startProcess starts a filter that outlives ctx, and ends once it has been idle.
func (f *filters) startProcess(ctx context.Context, job *filterJob) (err error) {
	life, kill := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, kill)()
	p := &filterProcess{dir: job.git.Dir, line: job.filter.Process, messages: &switchedWriter{w: job.messages}, kill: kill}
	if p.FilterProcess, err = git.StartFilter(life, job.git, p.line, p.messages); err != nil {
		kill()
		return err
	}
	p.idle = time.AfterFunc(filterTimeout, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		if f.process == p {
			f.endProcess()
		}
	})
	f.process = p
	return nil
}

// endProcess gives the filter a moment to end by itself. The caller holds the lock.
func (f *filters) endProcess() {
	p := f.process
	f.process = nil
	defer p.kill()
	defer time.AfterFunc(filterIdle, p.kill).Stop()
	_ = p.Close() // Each file has had its own answer.
}

// switchedWriter gives a filter's messages to the request that it is serving.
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
