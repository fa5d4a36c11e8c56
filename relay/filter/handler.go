// Package filter runs the host's git filters, such as git-crypt, on a box's files. Their keys stay on the host.
package filter

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"agentbox/internal/git"
	"agentbox/internal/guestapi"
	"agentbox/internal/ondisk"
	"agentbox/internal/store"
	"agentbox/internal/text"
	"agentbox/relay"
)

// Limits on one file.
const (
	maxFilteredSize = 2 << 30
	maxFilteredPath = 4096
	filterTimeout   = 10 * time.Minute
)

// maxRequests limits the files of one box that the host holds at once.
const maxRequests = 8

// Handler serves the filter requests of git in one box. The box chooses only the content and a path, which is validated.
// The host's own attributes and configuration choose the command.
type Handler struct {
	box       *relay.Box
	requests  *semaphore.Weighted
	questions questions
	runner    runner
}

// NewHandler returns the handler for a box.
func NewHandler(box *relay.Box) *Handler {
	return &Handler{box: box, requests: semaphore.NewWeighted(maxRequests), questions: questions{waiting: map[string]*question{}}}
}

// job is one file of a box, and the filter that the host's own git would run on it.
type job struct {
	guestapi.FilterRequest
	box    store.Box
	repo   store.Repo
	git    git.Repo
	filter git.Filter
	// dir is a private folder for the original file and the converted one.
	dir      string
	messages io.Writer
}

func (j *job) original() string  { return filepath.Join(j.dir, "original") }
func (j *job) converted() string { return filepath.Join(j.dir, "converted") }

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ctx := r.Context()
	if err := h.requests.Acquire(ctx, 1); err != nil {
		return
	}
	defer h.requests.Release(1)
	reply := guestapi.NewGitReply(flushWriter{w: w})
	messages := &relay.Redactor{W: reply.Messages()}
	j := &job{FilterRequest: guestapi.ParseFilterRequest(r.URL.Query()), messages: messages}
	err := h.filterContent(ctx, j, r.Body, reply.Output())
	var result guestapi.GitResult
	if err != nil {
		result.Error = err.Error()
		h.box.Audit(store.Actions, "filter", fmt.Sprintf("%.10s %.200s with the git filter %.100s", j.Direction, j.Path, j.Filter), "refused", err.Error())
	}
	// These fail only if git in the box has exited.
	_ = messages.Flush()
	_ = reply.Finish(result)
}

// flushWriter sends each write at once, so that the box can show that it is waiting for the user.
type flushWriter struct{ w http.ResponseWriter }

func (f flushWriter) Write(p []byte) (int, error) {
	n, err := f.w.Write(p)
	return n, errors.Join(err, http.NewResponseController(f.w).Flush())
}

// filterContent stores content in the job's folder, runs the filter, and copies the result to output.
func (h *Handler) filterContent(ctx context.Context, j *job, content io.Reader, output io.Writer) (err error) {
	if j.dir, err = h.box.Store.TempDir(h.box.ID, "filter-"); err != nil {
		return err
	}
	defer ondisk.Discard(j.dir)
	err = writeLimited(j.original(), func(file io.Writer) error {
		_, err := io.Copy(file, content)
		return err
	})
	if err != nil {
		return err
	}
	result, err := h.convert(ctx, j)
	if err != nil {
		return err
	}
	_, err = ondisk.CopyTo(output, result)
	return err
}

// convert returns the path of the file that holds the result.
func (h *Handler) convert(ctx context.Context, j *job) (string, error) {
	refusal := h.findFilter(ctx, j)
	unchanged, err := j.passesUnchanged(refusal)
	if unchanged || err != nil {
		return j.original(), err
	} else if refusal != nil {
		return "", refusal
	}
	if err := h.checkApproval(ctx, j); err != nil {
		return "", err
	}
	return h.runner.run(ctx, j)
}

// findFilter fills in the job from the host's record, configuration and attributes. An error says why the filter may not run.
func (h *Handler) findFilter(ctx context.Context, j *job) (err error) {
	if err := checkRequest(j.FilterRequest); err != nil {
		return err
	}
	if j.box, err = h.box.Record(ctx); err != nil {
		return err
	}
	i := slices.IndexFunc(j.box.Repos, func(repo store.Repo) bool { return repo.Path == j.Repo })
	if i < 0 {
		return fmt.Errorf("no repository was teleported to %.200s", j.Repo)
	}
	j.repo = j.box.Repos[i]
	if err := j.repo.CheckPresent(); err != nil {
		return err
	}
	j.git = j.repo.Git()
	j.git.Environ = h.box.Env()
	return j.readFilter(ctx)
}

func checkRequest(request guestapi.FilterRequest) error {
	validDirection := request.Direction == git.Clean || request.Direction == git.Smudge
	if !validDirection || request.Filter == git.LFSFilter || request.Filter == "" {
		return fmt.Errorf("the host does not %.10s files with the git filter %.100s", request.Direction, request.Filter)
	}
	isGitDir := func(part string) bool { return strings.EqualFold(part, ".git") }
	// Package fs requires UTF-8, and git does not.
	isRelative := fs.ValidPath(strings.ToValidUTF8(request.Path, "?")) && request.Path != "."
	isUsable := !strings.Contains(request.Path, "\x00") && len(request.Path) <= maxFilteredPath
	if !isRelative || !isUsable || slices.ContainsFunc(strings.Split(request.Path, "/"), isGitDir) {
		return fmt.Errorf("%.200q is not the path of a file in the repository", request.Path)
	}
	return nil
}

// readFilter reads the filter's commands from the host's configuration, and checks that the filter applies to the path.
func (j *job) readFilter(ctx context.Context) error {
	var config git.Config
	var configErr error
	var reading sync.WaitGroup
	reading.Go(func() { config, configErr = git.ReadConfig(ctx, j.git) })
	selected, err := j.selected(ctx)
	reading.Wait()
	if err := errors.Join(err, configErr); err != nil {
		return err
	}
	j.filter = config.Filter(j.Filter)
	switch {
	case !j.filter.Defined():
		return fmt.Errorf("the host no longer has the git filter %.100s\nThe user can set it up again, as with `git-crypt unlock`", j.Filter)
	case !selected:
		return fmt.Errorf("%w %s\nThe user must first get the box's .gitattributes, by a pull, `agentbox apply` or `agentbox merge`", errNotSelected, j.Filter)
	case (j.filter.Process != "" || git.TakesPath(j.filter.Command(j.Direction))) && j.behindLink():
		return fmt.Errorf("the git filter %s cannot be given a path that leads through a link on the host", j.Filter)
	}
	return nil
}

// selected reports whether the host's attributes assign the filter to the path. The checkout may be on another branch
// by now, so the attributes of the commit that the box started from count too.
func (j *job) selected(ctx context.Context) (bool, error) {
	filters, err := git.FiltersOf(ctx, j.git, []string{j.Path})
	if filters[j.Path] == j.Filter || err != nil || j.repo.Start == "" {
		return filters[j.Path] == j.Filter, err
	}
	start := j.git.WithIndex(filepath.Join(j.dir, "index")).WithConfig("core.sparseCheckout", "false").WithConfig("core.splitIndex", "false")
	if err := start.Run(ctx, "read-tree", j.repo.Start); err != nil {
		return false, err
	}
	filters, err = git.StagedFiltersOf(ctx, start, []string{j.Path})
	return filters[j.Path] == j.Filter, err
}

// behindLink reports whether the path, or a folder above it, is a symlink in the host's checkout.
func (j *job) behindLink() bool {
	for _, name := range []string{j.Path, ondisk.FileAbove(j.repo.WorkTree, j.Path)} {
		if _, err := os.Readlink(filepath.Join(j.repo.WorkTree, name)); err == nil && name != "" {
			return true
		}
	}
	return false
}

var errFilteredSize = fmt.Errorf("a file that passes through a git filter is limited to %s", text.Bytes(maxFilteredSize))

// writeLimited creates a file and calls write to fill it. It fails if the file would exceed maxFilteredSize.
func writeLimited(name string, write func(io.Writer) error) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	limited := &text.LimitWriter{W: file, Left: maxFilteredSize, Err: errFilteredSize}
	err = write(limited)
	if limited.Exceeded {
		err = errFilteredSize
	}
	return errors.Join(err, file.Close())
}
