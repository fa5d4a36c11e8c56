// Package landing fetches a box's commits into the host's repository.
//
// Objects wait in a quarantine until they have been validated. They then get private refs, under refs/agentbox/NAME,
// and the box's visible branch moves if the user is not working on it. The user's files and index are never written.
package landing

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"agentbox/internal/git"
	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/link"
	"agentbox/internal/ondisk"
	"agentbox/internal/store"
	"agentbox/internal/text"
)

// maxRefs is the most refs that one repository of a box can create on the host.
const maxRefs = 2000

// Fetcher fetches a box's work to the host. It does not trust the box: it validates ref names, has git check every
// object, and counts the bytes against a quota.
type Fetcher struct {
	Client *link.Client
	// Received counts the bytes of git data fetched so far, and Quota is its limit.
	Quota, Received int64
}

// errQuota marks a transfer that was cut off at the quota.
var errQuota = errors.New("the box has used up its quota")

// receive copies a stream from the box and returns its size. It fails once the stream exceeds the remaining quota.
func (f *Fetcher) receive(to io.Writer, from io.Reader) (int64, error) {
	left := max(f.Quota-f.Received, 0)
	n, err := io.Copy(to, io.LimitReader(from, left+1))
	if n > left {
		return n, fmt.Errorf("%w of %s on the host, which the setting box.landingQuota raises", errQuota, text.Bytes(f.Quota))
	}
	return n, err
}

// Fetch fetches objects and their history from a repository in the box, without creating refs. If any object is
// invalid or missing, nothing enters the host's repository.
func (f *Fetcher) Fetch(ctx context.Context, repo store.Repo, boxGitDir string, ids []string) error {
	return f.ExplainQuota(ctx, repo, boxGitDir, ids, f.fetch(ctx, repo, boxGitDir, ids, func() error { return nil }))
}

// fetch is Fetch, and calls setRefs while the new objects are still protected from `git gc`.
func (f *Fetcher) fetch(ctx context.Context, repo store.Repo, boxGitDir string, ids []string, setRefs func() error) error {
	if i := slices.IndexFunc(ids, func(id string) bool { return !git.IsID(id) }); i >= 0 {
		return fmt.Errorf("%q is not an object id", ids[i])
	} else if len(ids) == 0 {
		return setRefs()
	}
	q, err := newQuarantine(repo)
	if err != nil {
		return err
	}
	defer ondisk.Discard(q.dir)

	args := []string{"fetch", "--quiet", "--no-tags", "--no-prune", "--no-write-fetch-head", "--no-recurse-submodules", "--no-write-commit-graph", "--stdin"}
	// Do not reveal the host's other commits to the box.
	args = append(args, "--negotiation-tip="+repo.Refs+"/*")
	// A broken ref of another box must not fail this fetch.
	cmd := q.git.WithEnv("GIT_REF_PARANOIA=0").WithConfig("protocol.fd.allow", "always").WithConfig("protocol.version", "2").
		WithConfig("fetch.fsckObjects", "true").WithConfig("fetch.unpackLimit", "1").Command(ctx, append(args, "fd::3")...)
	cmd.Stdin = git.Join(ids, '\n')
	received, err := f.runWithUploadPack(ctx, cmd, boxGitDir)
	if err != nil {
		return err
	}
	// Git only warns if a shallow box leaves out the parents of a commit, so check the history here.
	listed, err := q.newObjects(ctx, ids)
	if isMissingObject(err) {
		return errors.New("its history is cut off at a commit that the host does not have")
	} else if err != nil {
		return fmt.Errorf("check its history: %w", err)
	}
	if err := f.checkSent(ctx, q, boxGitDir, ids, listed); err != nil {
		return err
	}
	private, err := f.privateObjects(ctx, repo, boxGitDir, listed)
	if err != nil {
		return err
	}
	f.Received += received
	return q.accept(ctx, private, setRefs)
}

// runWithUploadPack runs a git command with the box's upload-pack on descriptor 3.
func (f *Fetcher) runWithUploadPack(ctx context.Context, cmd *git.Cmd, boxGitDir string) (received int64, err error) {
	ours, gitsEnd, err := socketPair()
	if err != nil {
		return 0, err
	}
	defer ours.Close()
	defer gitsEnd.Close()
	cmd.ExtraFiles = []*os.File{gitsEnd}

	succeeded := false
	_, err = repoapi.OpUploadPack.Stream(ctx, f.Client, boxGitDir, func(stream io.ReadWriteCloser) error {
		if err := errors.Join(cmd.Start(), gitsEnd.Close()); err != nil {
			return err
		}
		go func() {
			defer stream.Close()
			_, _ = io.Copy(stream, ours) // Git reports any failure.
		}()
		var copyErr error
		received, copyErr = f.receive(ours, stream)
		link.CloseWrite(ours)
		gitErr := cmd.Wait()
		succeeded = gitErr == nil
		if errors.Is(copyErr, errQuota) {
			return copyErr
		}
		return gitErr
	})
	// If git already has every object, it disconnects without a request, which the box reports as an error.
	if succeeded {
		return received, nil
	}
	return received, err
}

// socketPair is used instead of pipes, because git can shut down one direction of a socket while its parent process
// still holds the descriptor.
func socketPair() (net.Conn, *os.File, error) {
	syscall.ForkLock.RLock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(fds[0])
		syscall.CloseOnExec(fds[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, err
	}
	ours := os.NewFile(uintptr(fds[0]), "ours")
	defer ours.Close()
	conn, err := net.FileConn(ours)
	return conn, os.NewFile(uintptr(fds[1]), "theirs"), err
}

// fetchAll fetches the refs and large files of source, and calls setRefs with the refs whose objects have arrived. If the
// refs fail together, it retries each alone, so that one bad ref does not block the others.
func (f *Fetcher) fetchAll(ctx context.Context, repo store.Repo, source repoapi.RepoRefs, setRefs func(map[string]string) error) error {
	if err := f.fetchLFS(ctx, repo, source); err != nil {
		return f.ExplainQuota(ctx, repo, source.GitDir, slices.Collect(maps.Values(source.Refs)), err)
	}
	together := f.fetchRefs(ctx, repo, source.GitDir, source.Refs, setRefs)
	if together == nil {
		return nil
	}
	var failures []error
	for _, name := range slices.Sorted(maps.Keys(source.Refs)) {
		err := together
		if len(source.Refs) > 1 {
			err = f.fetchRefs(ctx, repo, source.GitDir, map[string]string{name: source.Refs[name]}, setRefs)
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", strings.TrimPrefix(name, "heads/"), err))
		}
		if ctx.Err() != nil || errors.Is(err, link.ErrLost) {
			break
		}
	}
	return errors.Join(failures...)
}

func (f *Fetcher) fetchRefs(ctx context.Context, repo store.Repo, boxGitDir string, refs map[string]string, setRefs func(map[string]string) error) error {
	for name := range refs {
		if !git.IsRef(PrivateRefs + name) {
			return errors.New("git does not accept that name")
		}
	}
	ids := slices.Collect(maps.Values(refs))
	err := f.fetch(ctx, repo, boxGitDir, ids, func() error { return setRefs(refs) })
	return f.ExplainQuota(ctx, repo, boxGitDir, ids, err)
}

// ExplainQuota adds the name of the largest file in the commits that could not land to an error
// about the quota. It returns any other error as it is.
func (f *Fetcher) ExplainQuota(ctx context.Context, repo store.Repo, boxGitDir string, commits []string, err error) error {
	if !errors.Is(err, errQuota) {
		return err
	}
	host, readErr := readHostRefs(ctx, repo)
	if readErr != nil {
		return err
	}
	unlanded := repoapi.CommitRange{GitDir: boxGitDir, Want: commits, Have: slices.Collect(maps.Values(host.refs))}
	largest, askErr := repoapi.OpLargestCommitted.Call(ctx, f.Client, unlanded)
	if askErr != nil || len(largest.Name) == 0 {
		return err
	}
	name := text.Line(path.Join(repo.Path, string(largest.Name)))
	return fmt.Errorf("%w. The largest file that could not land is %.300s (%s)", err, name, text.Bytes(largest.Size))
}
