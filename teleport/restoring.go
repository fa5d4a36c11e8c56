package teleport

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/link"
	"agentbox/internal/ondisk"
	"agentbox/internal/store"
	"agentbox/internal/text"
)

// A saved box is restored with SendArchive, then SendObjects for each of its repositories, and last FinishRestore.
const (
	opUnarchive    link.Op[link.None, link.None]      = "unarchive"
	opObjects      link.Op[objectsRequest, link.None] = "objects"
	opPutLFSObject link.Op[lfsRequest, link.None]     = "put-lfs-object"
	opFinish       link.Op[link.None, []text.Exact]   = "finish-restore"
)

type objectsRequest struct {
	GitDir string `json:"gitDir"`
	// Shallow is where the host's own history ends.
	Shallow []string `json:"shallow,omitempty"`
	Partial bool     `json:"partial,omitempty"`
}

// RestoredRepo says how a teleported repository is to differ from what was saved.
type RestoredRepo struct {
	Path string `json:"path"`
	// Branch is the box's own, and OldBranch what that was called.
	OldBranch string `json:"oldBranch"`
	Branch    string `json:"branch"`
	// Carried names the files that are about to be carried into it.
	Carried []text.Exact `json:"carried,omitempty"`
}

// SendArchive gives a new box the files that Archive took from another.
func SendArchive(ctx context.Context, client *link.Client, archive io.Reader, progress func(sent int64)) error {
	_, err := opUnarchive.Stream(ctx, client, link.None{}, func(stream io.ReadWriteCloser) error {
		_, err := io.Copy(&meter{Writer: stream, report: progress}, archive)
		return err
	})
	return err
}

// SendObjects gives a repository in the box what revisions select in the host's, no further back than its
// history went, and those of its large files that the host has. It keeps a file in dir meanwhile.
func SendObjects(ctx context.Context, client *link.Client, repo store.Repo, to store.SavedCopy, revisions []string, dir string) error {
	config, err := git.ReadConfig(ctx, repo.Git())
	if err != nil {
		return err
	}
	request := objectsRequest{GitDir: to.GitDir, Partial: isPartial(config)}
	if request.Shallow, err = shallowCommits(repo.CommonDir); err != nil {
		return err
	}
	shallow := filepath.Join(dir, "shallow")
	if err := os.WriteFile(shallow, lines(slices.Concat(request.Shallow, to.Shallow)), 0o600); err != nil {
		return err
	}
	_, err = opObjects.Stream(ctx, client, request, func(stream io.ReadWriteCloser) error {
		return git.PackObjects(ctx, repo.Git().WithEnv("GIT_SHALLOW_FILE="+shallow), request.Partial, revisions, stream, "--stdout")
	})
	if err != nil {
		return err
	}
	for _, id := range slices.DeleteFunc(slices.Clone(to.LFS), func(id string) bool { return !git.IsLFSID(id) }) {
		if err := sendLargeFile(ctx, client, lfsRequest{GitDir: to.GitDir, ID: id}, config.LFSStore(repo.CommonDir)); err != nil {
			return fmt.Errorf("send the large file %s: %w", id, err)
		}
	}
	return nil
}

func sendLargeFile(ctx context.Context, client *link.Client, request lfsRequest, storeDir string) error {
	content, err := os.Open(filepath.Join(storeDir, git.LFSObject(request.ID)))
	if ondisk.IsAbsent(err) {
		return nil
	} else if err != nil {
		return err
	}
	defer content.Close()
	_, err = opPutLFSObject.Stream(ctx, client, request, func(stream io.ReadWriteCloser) error {
		_, err := io.Copy(stream, content)
		return err
	})
	return err
}

// NewRestoredRepo describes a repository of the new box. Carried lists paths in the project.
func NewRestoredRepo(repo store.Repo, oldBranch string, carried []string) RestoredRepo {
	restored := RestoredRepo{Path: repo.Path, OldBranch: oldBranch, Branch: repo.Branch}
	for _, name := range carried {
		if name, inside := strings.CutPrefix(name, strings.TrimPrefix(repo.Path+"/", "./")); inside {
			restored.Carried = append(restored.Carried, text.Exact(name))
		}
	}
	return restored
}

// FinishRestore completes the workspace. It returns the files of LFS that are left as pointers.
func FinishRestore(ctx context.Context, client *link.Client, repos []RestoredRepo) ([]text.Exact, error) {
	return opFinish.Stream(ctx, client, link.None{}, writeRequest(repos))
}

// writeRequest and readRequest carry an argument that may be too large for an operation's own.
func writeRequest(request any) func(io.ReadWriteCloser) error {
	return func(stream io.ReadWriteCloser) error { return json.NewEncoder(stream).Encode(request) }
}

func readRequest(stream io.Reader, request any) error { return json.NewDecoder(stream).Decode(request) }

// adjust renames a restored repository's branch, and keeps files that are newly carried out of git's sight.
func (w Workspace) adjust(ctx context.Context, r RestoredRepo) error {
	repo, err := w.repo(ctx, r.Path)
	if errors.Is(err, errRemoved) {
		return nil
	} else if err != nil {
		return err
	}
	if r.OldBranch != r.Branch {
		if err := renameBranch(ctx, repo, r.OldBranch, r.Branch); err != nil {
			return err
		}
	}
	hidden, err := readCarried(repo)
	if err != nil {
		return err
	}
	names := text.Convert[string](r.Carried)
	if !slices.ContainsFunc(names, func(name string) bool { return !hidden[name] }) {
		return nil
	}
	a := &arrival{repo: repo, lists: lists{listCarried: slices.AppendSeq(names, maps.Keys(hidden))}}
	index, err := git.ReadIndex(ctx, repo)
	if err != nil {
		return err
	}
	for _, e := range index {
		a.lists.add(listIndex, e.Info)
	}
	excludes, err := ondisk.ReadOptional(a.gitFile("info/exclude"))
	if err != nil {
		return err
	}
	a.addFile("info/exclude", excludes)
	return a.hideCarried(ctx)
}

// IdentityIn is the user's name and address in a repository on the host.
func IdentityIn(ctx context.Context, repo store.Repo) (git.Config, error) {
	config, err := git.ReadConfig(ctx, repo.Git())
	return identityIn(config), err
}

// IsPlain is true of a folder that has no git.
func (p Project) IsPlain() bool { return p.top.Plain }

// Repos lists the project's repositories as they are now, each before those inside it, with the branch and
// the private refs that a box of that name would have. A folder without git that never had a box has none.
func (p Project) Repos(ctx context.Context, state store.Store, name string) ([]store.Repo, error) {
	top := p.top
	if top.Plain {
		top.GitDir = folderGitDir(state, top.WorkTree)
		top.CommonDir = top.GitDir
		if !ondisk.Exists(top.GitDir) {
			return nil, nil
		}
	}
	c := &Capture{options: Options{Name: name}}
	c.listRepos(ctx, top)
	return c.Repos(), ctx.Err()
}

func (c *Capture) listRepos(ctx context.Context, repo store.Repo) {
	k := &checkout{Repo: repo}
	c.name(k, "")
	c.checkouts = append(c.checkouts, k)
	// What git cannot read hides only the repositories inside it.
	index, _ := git.ReadIndex(ctx, repo.Git())
	status, _ := git.Status(ctx, repo.Git())
	for _, dir := range slices.Sorted(slices.Values(innerFolders(index, status))) {
		if child, found, _ := locateNested(ctx, filepath.Join(repo.WorkTree, dir)); found && len(c.checkouts) < maxRepos {
			child.Path = path.Join(repo.Path, dir)
			c.listRepos(ctx, child)
		}
	}
}

// Renamed is a repository of the box oldName as it is for a box of another name.
func Renamed(repo store.Repo, oldName, name string) store.Repo {
	suffix := strings.TrimPrefix(repo.Refs, privateRefs+oldName)
	repo.Refs = privateRefs + name + suffix
	if repo.Owned {
		repo.Branch = "agentbox/" + name + suffix
	}
	return repo
}

// CheckNames refuses a repository whose branch or private refs cannot be made.
func CheckNames(ctx context.Context, repo store.Repo) error {
	refs, err := readRefs(ctx, repo)
	if err != nil {
		return err
	}
	return (&checkout{Repo: repo}).checkNames(refs)
}
