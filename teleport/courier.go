package teleport

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/link"
	"agentbox/internal/store"
	"agentbox/internal/text"
)

// maxRefs bounds the refs that one repository of a box can put on the host.
const maxRefs = 2000

// Courier brings a box's work to the host. It trusts nothing that the box says: names are checked
// before git sees them, git checks every object, and what arrives is counted.
type Courier struct {
	Client *link.Client
	// Quota bounds Received, the bytes of git data that have arrived.
	Quota, Received int64
}

// errQuota marks a transfer that was cut off at the quota.
var errQuota = errors.New("the box has used up its quota")

// receive copies what the box sends, within the quota.
func (c *Courier) receive(to io.Writer, from io.Reader) error {
	left := max(c.Quota-c.Received, 0)
	n, err := io.Copy(to, io.LimitReader(from, left+1))
	if n > left {
		// What was cut off is thrown away, so it does not count.
		return fmt.Errorf("%w of %s on the host; AGENTBOX_QUOTA_MIB raises it", errQuota, text.Bytes(c.Quota))
	}
	c.Received += n
	return err
}

// Fetch brings the given commits from a repository in the box, without giving them names.
func (c *Courier) Fetch(ctx context.Context, repo store.Repo, boxGitDir string, ids []string) error {
	for _, id := range ids {
		if !git.IsID(id) {
			return fmt.Errorf("%q is not an object id", id)
		}
	}
	return c.fetch(ctx, repo, boxGitDir, ids)
}

// fetch runs the host's git fetch, with the box's upload-pack on two inherited descriptors.
func (c *Courier) fetch(ctx context.Context, repo store.Repo, boxGitDir string, refspecs []string) error {
	if len(refspecs) == 0 {
		return nil
	}
	args := []string{"fetch", "--quiet", "--no-tags", "--no-prune", "--no-write-fetch-head", "--no-recurse-submodules",
		"--no-write-commit-graph", "--no-show-forced-updates", "--refmap=", "--stdin"}
	if repo.Start != "" {
		args = append(args, "--negotiation-tip="+repo.Refs+"/*")
	}
	cmd := repo.Git().WithEnv("GIT_ALLOW_PROTOCOL=fd:"+cmp.Or(os.Getenv("GIT_ALLOW_PROTOCOL"), "http:https:ssh:git:file")).
		WithConfig("protocol.version", "0").WithConfig("fetch.fsckObjects", "true").WithConfig("core.logAllRefUpdates", "always").
		Command(ctx, append(args, "fd::3,4")...)
	cmd.Stdin = git.Join(refspecs, '\n')

	var fetchErr error
	_, err := opUploadPack.Stream(ctx, c.Client, boxGitDir, func(stream io.ReadWriteCloser) error {
		gitIn, toGit, err := os.Pipe()
		if err != nil {
			return err
		}
		defer toGit.Close()
		fromGit, gitOut, err := os.Pipe()
		if err != nil {
			return errors.Join(err, gitIn.Close())
		}
		defer fromGit.Close()
		cmd.ExtraFiles = []*os.File{gitIn, gitOut}
		if err := errors.Join(cmd.Start(), gitIn.Close(), gitOut.Close()); err != nil {
			return err
		}
		go func() {
			defer stream.Close()
			_, _ = io.Copy(stream, fromGit) // Git's own result tells of any failure.
		}()
		err = c.receive(toGit, stream)
		_ = toGit.Close()
		fetchErr = cmd.Wait()
		if errors.Is(err, errQuota) {
			fetchErr = err
		}
		return fetchErr
	})
	// If git already had everything, it hangs up without a word, which the box takes for a failure.
	if fetchErr != nil && !errors.Is(fetchErr, errQuota) && err != nil && !errors.Is(err, fetchErr) {
		return errors.Join(fetchErr, err)
	} else if cmd.ProcessState == nil {
		return err
	}
	return fetchErr
}

// bring makes the host's refs under prefix point where those of h do. One ref that cannot come
// does not keep the others away.
func (c *Courier) bring(ctx context.Context, repo store.Repo, prefix string, h holding) error {
	if len(h.Refs) > maxRefs {
		return fmt.Errorf("the box has %d refs, and at most %d can come to the host", len(h.Refs), maxRefs)
	}
	if err := c.fetchLFS(ctx, repo, h); err != nil {
		return err
	}
	var failures error
	refspecs := map[string]string{}
	for name, id := range h.Refs {
		if git.IsRef(prefix+"/"+name) && git.IsID(id) {
			refspecs[name] = "+" + id + ":" + prefix + "/" + name
		} else {
			failures = errors.Join(failures, fmt.Errorf("%q is not a ref that git accepts", name))
		}
	}
	if len(refspecs) == 0 {
		return failures
	}
	err := c.fetch(ctx, repo, h.GitDir, slices.Collect(maps.Values(refspecs)))
	arrived, listErr := repo.Git().Refs(ctx, prefix)
	if listErr != nil {
		return errors.Join(err, listErr)
	}
	for _, name := range slices.Sorted(maps.Keys(refspecs)) {
		if arrived[prefix+"/"+name] == h.Refs[name] {
			continue
		}
		reason := err
		if err == nil {
			// Git only warns of this.
			reason = errors.New("its history is cut off at a commit that the host does not have")
		} else if len(refspecs) > 1 && ctx.Err() == nil && !errors.Is(err, link.ErrLost) {
			reason = c.bring(ctx, repo, prefix, holding{GitDir: h.GitDir, Refs: map[string]string{name: h.Refs[name]}})
			failures = errors.Join(failures, reason)
			continue
		}
		failures = errors.Join(failures, fmt.Errorf("%s: %w", strings.TrimPrefix(name, "heads/"), reason))
	}
	return failures
}

// SendHistory sends the commits that were left out when the tip went first.
func SendHistory(ctx context.Context, client *link.Client, repo store.Repo) error {
	pinned, err := repo.Git().Refs(ctx, repo.Refs+"/"+startRef, repo.Refs+"/"+trackingRefs)
	if err != nil {
		return err
	}
	older := olderHistory{Path: repo.Path, Tips: slices.Collect(maps.Values(pinned))}
	config, configErr := repo.Git().Config(ctx)
	older.Partial = isPartial(config)
	var tagsErr error
	older.Tags, tagsErr = reachableTags(ctx, repo.Git(), older.Tips)
	older.Shallow, err = shallowCommits(repo.CommonDir)
	if err := errors.Join(configErr, tagsErr, err); err != nil {
		return err
	}
	wanted := slices.Concat(older.Tips, slices.Collect(maps.Values(older.Tags)), []string{"^" + repo.Start + "^{tree}"})
	_, err = opHistory.Stream(ctx, client, link.None{}, func(stream io.ReadWriteCloser) error {
		if err := json.NewEncoder(stream).Encode(older); err != nil {
			return err
		}
		return packObjects(ctx, repo.Git(), older.Partial, wanted, stream, "--stdout")
	})
	return err
}
