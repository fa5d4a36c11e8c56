package relay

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
	"time"

	"agentbox/internal/git"
	"agentbox/internal/guestapi"
	"agentbox/internal/ondisk"
	"agentbox/internal/store"
	"agentbox/internal/text"
)

// What a filter may take of the host for one file.
const (
	maxFilteredSize = 2 << 30
	maxFilteredPath = 4096
	filterTimeout   = 10 * time.Minute
)

// filterJob is one file of a box, and the filter that the host's own git would give it to.
type filterJob struct {
	guestapi.FilterRequest
	box    store.Box
	repo   store.Repo
	git    git.Repo
	filter git.Filter
	// dir is a private folder, which holds the file as the box sent it and as it was converted.
	dir      string
	messages io.Writer
}

func (j *filterJob) original() string  { return filepath.Join(j.dir, "original") }
func (j *filterJob) converted() string { return filepath.Join(j.dir, "converted") }

// filter serves git in the box. The box chooses only the content, and a path that is checked.
func (c *connection) filter(w http.ResponseWriter, r *http.Request) {
	ctx := r.Context()
	select {
	case c.filters.requests <- struct{}{}:
		defer func() { <-c.filters.requests }()
	case <-ctx.Done():
		return
	}
	reply := guestapi.NewGitReply(flushing{w: w})
	messages := &redactor{w: reply.Messages()}
	job := &filterJob{FilterRequest: guestapi.ParseFilterRequest(r.URL.Query()), messages: messages}
	err := c.performFilter(ctx, job, r.Body, reply.Output())
	var result guestapi.GitResult
	if err != nil {
		result.Error = err.Error()
		c.record(store.Actions, "filter", fmt.Sprintf("%.10s %.200s with the git filter %.100s", job.Direction, job.Path, job.Filter), "refused", err.Error())
	}
	// If these fail, git in the box has gone.
	_ = messages.flush()
	_ = reply.Finish(result)
}

// flushing sends each write at once, so that the box sees that it is waiting for the user.
type flushing struct{ w http.ResponseWriter }

func (f flushing) Write(p []byte) (int, error) {
	n, err := f.w.Write(p)
	return n, errors.Join(err, http.NewResponseController(f.w).Flush())
}

func (c *connection) performFilter(ctx context.Context, job *filterJob, content io.Reader, output io.Writer) error {
	parent, err := c.Store.Scratch(c.id)
	if err != nil {
		return err
	}
	if job.dir, err = os.MkdirTemp(parent, "filter-"); err != nil {
		return err
	}
	defer ondisk.Discard(job.dir)
	err = writeLimited(job.original(), func(file io.Writer) error {
		_, err := io.Copy(file, content)
		return err
	})
	if err != nil {
		return err
	}
	result, err := c.convert(ctx, job)
	if err != nil {
		return err
	}
	file, err := os.Open(result)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(output, file)
	return err
}

// convert returns the file that holds the result.
func (c *connection) convert(ctx context.Context, job *filterJob) (string, error) {
	refusal := c.findFilter(ctx, job)
	if stays, err := job.staysAsItIs(refusal); stays || err != nil {
		return job.original(), err
	} else if refusal != nil {
		return "", refusal
	}
	if err := c.checkConsent(ctx, job); err != nil {
		return "", err
	}
	return c.filters.run(ctx, job)
}

// findFilter fills in the job from the host's record, settings and attributes, or refuses it.
func (c *connection) findFilter(ctx context.Context, job *filterJob) (err error) {
	if err := checkFilterRequest(job.FilterRequest); err != nil {
		return err
	}
	if job.box, err = c.Boxes.Located(ctx, c.id); err != nil {
		return err
	}
	i := slices.IndexFunc(job.box.Repos, func(repo store.Repo) bool { return repo.Path == job.Repo })
	if i < 0 {
		return fmt.Errorf("no repository was teleported to %.200s", job.Repo)
	}
	job.repo = job.box.Repos[i]
	if err := job.repo.CheckPresent(); err != nil {
		return err
	}
	job.git = job.repo.Git()
	job.git.Environ = c.callers.env(c.id)
	return job.readFilter(ctx)
}

func checkFilterRequest(request guestapi.FilterRequest) error {
	if request.Direction != git.Clean && request.Direction != git.Smudge || request.Filter == git.LFSFilter || request.Filter == "" {
		return fmt.Errorf("the host does not %.10s files with the git filter %.100s", request.Direction, request.Filter)
	}
	isGitDir := func(part string) bool { return strings.EqualFold(part, ".git") }
	// Unlike the names of package fs, those of git need not be UTF-8.
	valid := fs.ValidPath(strings.ToValidUTF8(request.Path, "?")) && request.Path != "." && !strings.Contains(request.Path, "\x00")
	if !valid || len(request.Path) > maxFilteredPath || slices.ContainsFunc(strings.Split(request.Path, "/"), isGitDir) {
		return fmt.Errorf("%.200q is not the path of a file in the repository", request.Path)
	}
	return nil
}

func (j *filterJob) readFilter(ctx context.Context) error {
	var config git.Config
	read := make(chan error, 1)
	go func() {
		var err error
		config, err = git.ReadConfig(ctx, j.git)
		read <- err
	}()
	selected, err := j.selected(ctx)
	if err := errors.Join(err, <-read); err != nil {
		return err
	}
	j.filter = config.Filter(j.Filter)
	switch {
	case !j.filter.Defined():
		return fmt.Errorf("the host no longer has the git filter %.100s\nThe user can set it up again, as with `git-crypt unlock`", j.Filter)
	case !selected:
		return fmt.Errorf("%w %s\nThe user must first get the box's .gitattributes, by a pull, `agentbox apply` or `agentbox merge`", errNotSelected, j.Filter)
	case (j.filter.Process != "" || git.TakesPath(j.filter.Command(j.Direction))) && j.behindLink():
		return fmt.Errorf("the git filter %s is given no path that leads through a link on the host", j.Filter)
	}
	return nil
}

// selected reports whether the checkout's attributes give the path to the filter, or those of the commit
// that the user started the box from. The checkout may be on another branch.
func (j *filterJob) selected(ctx context.Context) (bool, error) {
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

func (j *filterJob) behindLink() bool {
	for _, name := range []string{j.Path, ondisk.FileAbove(j.repo.WorkTree, j.Path)} {
		if _, err := os.Readlink(filepath.Join(j.repo.WorkTree, name)); err == nil && name != "" {
			return true
		}
	}
	return false
}

var errFilteredSize = fmt.Errorf("a file that passes through a git filter is limited to %s", text.Bytes(maxFilteredSize))

// writeLimited makes a file of what write gives it, up to maxFilteredSize.
func writeLimited(name string, write func(io.Writer) error) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	limited := &limitedFile{file: file}
	err = write(limited)
	if limited.size > maxFilteredSize {
		err = errFilteredSize
	}
	return errors.Join(err, file.Close())
}

type limitedFile struct {
	file io.Writer
	size int64
}

func (l *limitedFile) Write(p []byte) (int, error) {
	l.size += int64(len(p))
	if l.size > maxFilteredSize {
		return 0, errFilteredSize
	}
	return l.file.Write(p)
}
