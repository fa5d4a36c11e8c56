package teleport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/link"
	"agentbox/internal/store"
	"agentbox/internal/text"
)

// What a box's archive holds of ignored files, untouched clones and large untracked files, in all.
const (
	MaxIgnoredBytes = 256 << 20
	MaxIgnoredFiles = 20000
	// MaxNamed bounds the names in an Omission.
	MaxNamed = 20
)

// SavedRefs starts the names of the refs that keep the work of boxes that are gone.
const SavedRefs = "refs/agentbox-saved/"

// SaveRequest tells a box what the host knows of each teleported repository, by its path.
type SaveRequest struct {
	Repos map[string]knownRepo `json:"repos"`
	// Last is set if the box is being destroyed, and so may be changed to make it readable.
	Last bool `json:"last,omitempty"`
}

type knownRepo struct {
	Base   string `json:"base"`
	SHA256 bool   `json:"sha256,omitempty"`
	// Pinned are commits that the host's saved refs will keep in any case.
	Pinned []string `json:"pinned,omitempty"`
	// Private names the uncommitted files that only their owner can read on the host.
	Private []text.Exact `json:"private,omitempty"`
	// Filters names the host's git filters.
	Filters []string `json:"filters,omitempty"`
	// Filtered maps the tracked files that are behind one of those to its name.
	Filtered map[text.Exact]string `json:"filtered,omitempty"`
	// Gone is set if the host no longer has the repository.
	Gone bool `json:"gone,omitempty"`
}

// Holding is a repository in a box, with commits of all its work.
type Holding struct {
	// Owner is the path of the teleported repository that it is, or was made in.
	Owner string `json:"owner"`
	// MadeAt is where in the workspace it was made. It is empty for the teleported repository itself.
	MadeAt text.Exact `json:"madeAt,omitempty"`
	GitDir string     `json:"gitDir"`
	// Refs are named as they will be under its prefix on the host.
	Refs map[string]string `json:"refs"`
	// LFS lists the large files in its store, and Shallow the commits at which its history ends.
	LFS     []string `json:"lfs,omitempty"`
	Shallow []string `json:"shallow,omitempty"`
	// Private names the files that were carried in, or that only their owner could read when they arrived.
	Private []text.Exact `json:"private,omitempty"`
}

// Reason says why something is not saved.
type Reason string

// The reasons.
const (
	Dependencies Reason = "dependencies"
	OverLimit    Reason = "over-limit"
	Unreadable   Reason = "unreadable"
	Carried      Reason = "carried"
)

// Omission is what is not saved for one reason. The box chooses the names, which are relative to the workspace.
type Omission struct {
	Reason Reason       `json:"reason"`
	Names  []text.Exact `json:"names"`
	Count  int          `json:"count"`
	Size   int64        `json:"size,omitempty"`
}

// FileReport is a box's account of its archive.
type FileReport struct {
	Omitted []Omission `json:"omitted,omitempty"`
	// CarriedChanged names the carried files that the box has changed or removed.
	CarriedChanged []text.Exact `json:"carriedChanged,omitempty"`
}

// The first two read a SaveRequest from their stream. opArchive continues from the last opHoldings.
const (
	opOmissions link.Op[link.None, FileReport] = "omissions"
	opHoldings  link.Op[link.None, []Holding]  = "holdings"
	opArchive   link.Op[link.None, FileReport] = "archive"
)

func newSaveRequest(ctx context.Context, box store.Box) (SaveRequest, error) {
	request := SaveRequest{Repos: map[string]knownRepo{}}
	for i, repo := range box.Repos {
		known := knownRepo{Base: repo.Base, SHA256: git.FormatOf(repo.Base) == sha256Format, Gone: repo.Gone()}
		if known.Gone && i == 0 {
			return request, repo.CheckPresent()
		}
		if !known.Gone {
			pinned, err := git.ListRefs(ctx, repo.Git(), repo.Refs+"/"+startRef, repo.Refs+"/"+trackingRefs)
			if err != nil {
				return request, err
			}
			known.Pinned = slices.Collect(maps.Values(pinned))
			if err := known.readFilters(ctx, repo.Git()); err != nil {
				return request, err
			}
			// A box from an earlier release has not noted which of its files arrived so.
			status, _ := git.Status(ctx, repo.Git().WithoutFilters(known.Filters)) // A checkout that git cannot read must not keep the box from being saved.
			for _, change := range status {
				if OwnerOnly(repo.WorkTree, change.Path()) {
					known.Private = append(known.Private, text.Exact(change.Path()))
				}
			}
		}
		request.Repos[repo.Path] = known
	}
	return request, nil
}

// Omissions says what saving the box would leave out now. It does not disturb the box.
func Omissions(ctx context.Context, client *link.Client, box store.Box) ([]Omission, error) {
	request, err := newSaveRequest(ctx, box)
	if err != nil {
		return nil, err
	}
	report, err := opOmissions.Stream(ctx, client, link.None{}, writeRequest(request))
	return report.Omitted, err
}

// Holdings has the box commit all of its work, and lists its repositories. Last is set if it is being destroyed.
func (c *Fetcher) Holdings(ctx context.Context, box store.Box, last bool) ([]Holding, error) {
	request, err := newSaveRequest(ctx, box)
	if err != nil {
		return nil, err
	}
	request.Last = last
	holdings, err := opHoldings.Stream(ctx, c.Client, link.None{}, writeRequest(request))
	if err != nil {
		return nil, err
	}
	if len(holdings) > 2*maxRepos {
		return nil, fmt.Errorf("the box holds more than %d repositories", 2*maxRepos)
	}
	for _, h := range holdings {
		if slices.ContainsFunc(h.Shallow, func(id string) bool { return !git.IsID(id) }) {
			return nil, errors.New("the box named something other than a commit as the end of its history")
		}
	}
	return holdings, nil
}

// Bring makes the host's refs under prefix point where those of h do. Earlier counts those that the box has saved in
// the repository already. If there are too many, it takes the tags out of h: the archive has them too.
func (c *Fetcher) Bring(ctx context.Context, repo store.Repo, prefix string, h Holding, earlier int) error {
	if earlier+len(h.Refs) > maxRefs {
		maps.DeleteFunc(h.Refs, func(name, _ string) bool { return strings.HasPrefix(name, "tags/") })
	}
	if count := earlier + len(h.Refs); count > maxRefs {
		return fmt.Errorf("the box has %d refs, and at most %d can come to the host", count, maxRefs)
	}
	return c.bringWith(ctx, repo, holding{GitDir: h.GitDir, Refs: h.Refs, LFS: h.LFS}, func(refs map[string]string) error {
		return git.SetRefs(ctx, repo.Git(), Prefixed(prefix, refs))
	})
}

// Prefixed puts a prefix and a slash before each name.
func Prefixed(prefix string, refs map[string]string) map[string]string {
	prefixed := map[string]string{}
	for name, id := range refs {
		prefixed[prefix+"/"+name] = id
	}
	return prefixed
}

// Archive writes all that the last Holdings did not hold. The host never unpacks it.
func (c *Fetcher) Archive(ctx context.Context, to io.Writer) (FileReport, error) {
	limit := c.Quota + MaxIgnoredBytes
	return opArchive.Stream(ctx, c.Client, link.None{}, func(stream io.ReadWriteCloser) error {
		n, err := io.Copy(to, io.LimitReader(stream, limit+1))
		if n > limit {
			return fmt.Errorf("its private files come to more than %s, which the setting box.landingQuota raises", text.Bytes(limit))
		}
		return err
	})
}

// EverLanded returns refs for the commits that have landed, or are among others, and that no branch or HEAD in kept reaches.
func EverLanded(ctx context.Context, repo store.Repo, kept map[string]string, others []string) (map[string]string, error) {
	p, err := readPrivate(ctx, repo)
	if err != nil {
		return nil, err
	}
	// An earlier release left what a box had rewritten in the reflogs alone.
	var logged []string
	for name := range p.refs {
		if IsLanded(name) {
			logged = append(logged, repo.Refs+"/"+name)
		}
	}
	if len(logged) > 0 {
		out, err := repo.Git().Pipe(ctx, git.Join(logged, '\n'), "rev-list", "--walk-reflogs", "--stdin")
		if err != nil {
			return nil, err
		}
		others = slices.Concat(others, strings.Fields(out))
	}
	// A ref or a reflog may name a commit that has been lost, which must not keep the others from being saved.
	objects, err := git.LookupObjects(ctx, repo.Git(), slices.Concat(others, p.landedTips())...)
	if err != nil {
		return nil, err
	}
	var present []string
	for _, object := range objects {
		present = append(present, strings.Fields(object.ID)...)
	}
	tips, err := p.droppedTips(ctx, kept, present)
	dropped := map[string]string{}
	for _, id := range tips {
		dropped[droppedRefs+id] = id
	}
	return dropped, err
}

// OwnTips lists the commits that NoteOwn was given.
func OwnTips(repo store.Repo) ([]string, error) { return readNoted(repo, ownTips) }

// RemoveRefLocks removes what a killed git has left under a prefix that only the caller writes to.
func RemoveRefLocks(repo store.Repo, prefix string) error {
	return removeLocks(filepath.Join(repo.CommonDir, prefix))
}
