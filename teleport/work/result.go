// Package work brings a box's work back to the user.
//
// A Result is what a box has to offer: its HEAD and its uncommitted files. The same Result gives the
// review, and the plan for a merge, an apply or a download, so that what arrives is what was shown.
// A Writer carries out each plan. It alone changes the user's checkout: it writes all or nothing, and
// keeps what Undo needs.
package work

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/ondisk"
	"agentbox/internal/store"
	"agentbox/internal/text"
	"agentbox/teleport/landing"
)

// Dir is the private folder of a living box's result. It has a folder for each repository, by number:
//
//	base/          the objects of the files as they were teleported
//	kept/          those of the last snapshot that was kept, and its snapshot.json
//	applied/       the versions that apply and download have brought, which applied.json lists
//
// Each lacks the objects that the user's repository has.
func Dir(state store.Store, id string) string { return state.Path("work", id, "result") }

// Result is a box's work at one moment. The caller closes it.
type Result struct {
	Box   store.Box
	Repos []*Repo
	// Notices say what is not in it.
	Notices []string

	scratch *scratch
}

// Repo is the part of a Result that is in one repository.
type Repo struct {
	store.Repo
	snapshot

	result *Result
	// dir is the repository's private folder. New objects go to objects, and git reads them from all places.
	dir, objects string
	git          git.Repo
	format       git.Format
	deltas       map[[2]string][]git.Delta
	// config is nil until it is needed.
	config git.Config
	// landed is the box's HEAD as the user's repository has it.
	landed string
	// unverified is the commit that the box says it has made as Head, until that has landed.
	unverified *repoapi.NewCommit
}

// snapshot is what a Result knows of the box. It is stored as snapshot.json.
type snapshot struct {
	Version int `json:"version"`
	repoapi.Snapshot
	// Untracked names the files that look deleted, but that the box only ignores now.
	Untracked []text.Exact `json:"untracked,omitempty"`
}

// Look reads a running box, whose commits have just landed. With largeFiles, the files of LFS come too,
// for a Result that is to be written, committed or kept.
func Look(ctx context.Context, fetcher *landing.Fetcher, box store.Box, dir string, largeFiles bool) (*Result, error) {
	return open(box, dir, func(r *Repo) (err error) {
		if err := r.fetchBase(ctx, fetcher); err != nil {
			return err
		}
		if r.landed, err = landedHead(ctx, r.Repo); err != nil {
			return err
		}
		if r.Snapshot, err = fetcher.Snapshot(ctx, r.Repo, strings.Fields(r.landed+" "+r.Start), r.objects, largeFiles); err != nil || r.Work == "" {
			return err
		}
		branches, err := OtherBranches(ctx, r.Repo)
		if err != nil {
			return err
		}
		r.result.Notices = append(r.result.Notices, branches...)
		missing, err := r.missingFiles(ctx)
		if err != nil {
			return err
		}
		r.Untracked, err = fetcher.Present(ctx, r.Repo, missing)
		return err
	})
}

// ErrNotKept means that no snapshot of the box has been kept.
var ErrNotKept = errors.New("no snapshot of the box was kept")

// Open returns the Result that was last kept in dir. It needs no machine.
func Open(_ context.Context, box store.Box, dir string) (*Result, error) {
	return open(box, dir, func(r *Repo) error {
		err := store.ReadFile(filepath.Join(r.snapshotDir(), "snapshot.json"), &r.snapshot)
		if ondisk.IsAbsent(err) {
			return ErrNotKept
		}
		return err
	})
}

// OpenCommits returns a Result of commits that the user's repositories have, by their paths. Where there
// is no Work, the files are those of Head. Without the teleported files, all changes count as the box's.
func OpenCommits(ctx context.Context, box store.Box, dir string, snapshots map[string]repoapi.Snapshot) (*Result, error) {
	return open(box, dir, func(r *Repo) error {
		r.Snapshot = snapshots[r.Path]
		if r.Head == "" {
			r.Head = r.Start
		}
		if r.Work == "" {
			r.Work = r.Head
		}
		base, err := git.Resolve(ctx, r.git, r.Base)
		if base == "" {
			r.Base = r.Start
		}
		r.format = git.FormatOf(r.Work)
		return err
	})
}

// open has read fill in each repository's snapshot.
func open(box store.Box, dir string, read func(*Repo) error) (*Result, error) {
	scratch, err := newScratch(dir)
	if err != nil {
		return nil, err
	}
	result := &Result{Box: box, scratch: scratch}
	for i, record := range box.Repos {
		if err := result.add(record, dir, i, read); err != nil {
			return nil, errors.Join(err, result.Close())
		}
	}
	return result, nil
}

func (res *Result) add(record store.Repo, dir string, number int, read func(*Repo) error) error {
	if err := record.CheckPresent(); err != nil {
		if number == 0 {
			return err
		}
		res.notice("The repository %s is no longer here, so the box's work in it is left out.", record.Path)
		return nil
	}
	r := newRepo(record, dir, number)
	r.result = res
	r.objects = filepath.Join(res.scratch.dir, fmt.Sprint(number))
	if err := os.MkdirAll(filepath.Join(r.objects, "pack"), 0o700); err != nil {
		return err
	}
	r.useObjects()
	if err := read(r); err != nil {
		return fmt.Errorf("read %s in the box: %w", record.BoxDir(), err)
	}
	if r.Work != "" {
		res.Repos = append(res.Repos, r)
		r.noticeNested()
		r.noticeUnfiltered()
	} else if number > 0 {
		res.notice("The box has removed the repository %s, which stays as it is here.", record.Path)
	}
	return nil
}

func newRepo(record store.Repo, dir string, number int) *Repo {
	return &Repo{Repo: record, dir: filepath.Join(dir, fmt.Sprint(number)), format: git.FormatOf(record.Base), deltas: map[[2]string][]git.Delta{}}
}

// checkCheckedOut refuses a submodule of which the host has only the repository, as after `git submodule deinit`.
func (r *Repo) checkCheckedOut() error {
	if r.Path == "." || ondisk.Exists(filepath.Join(r.WorkTree, ".git")) {
		return nil
	}
	return fmt.Errorf("nothing was changed, because the box has worked in the submodule %s, which is not checked out here\nRun `git submodule update --init --recursive`", text.Line(r.Path))
}

func (res *Result) notice(format string, args ...any) {
	res.Notices = append(res.Notices, fmt.Sprintf(format, args...))
}

func (r *Repo) baseDir() string     { return filepath.Join(r.dir, "base") }
func (r *Repo) snapshotDir() string { return filepath.Join(r.dir, "kept") }
func (r *Repo) appliedDir() string  { return filepath.Join(r.dir, "applied") }

// useObjects sets up r.git. Git complains of a folder of objects that does not exist.
func (r *Repo) useObjects() {
	others := []string{filepath.Join(r.CommonDir, "objects")}
	for _, dir := range []string{r.baseDir(), r.snapshotDir(), r.appliedDir()} {
		if ondisk.Exists(dir) {
			others = append(others, dir)
		}
	}
	r.git = r.Git().WithObjectDir(r.objects, others...).
		WithConfig("core.fsync", "none").WithConfig("core.compression", "1").WithConfig("core.safecrlf", "false")
}

// Close removes all that the look has put on the host.
func (res *Result) Close() error { return res.scratch.remove() }

// Keep stores the Result of a Look, in place of the last one, for Open.
func (res *Result) Keep() error {
	for i, record := range res.Box.Repos {
		r := newRepo(record, res.scratch.parent, i)
		fresh := filepath.Join(res.scratch.dir, "kept")
		if err := os.MkdirAll(filepath.Join(fresh, "pack"), 0o700); err != nil {
			return err
		}
		if found := res.Repo(record.Path); found != nil {
			r = found
			if err := linkPacks(r.objects, fresh); err != nil {
				return err
			}
		}
		r.Version = store.DocumentVersion
		if err := store.WriteFile(filepath.Join(fresh, "snapshot.json"), r.snapshot); err != nil {
			return err
		}
		if err := errors.Join(os.RemoveAll(r.snapshotDir()), os.MkdirAll(r.dir, 0o700), os.Rename(fresh, r.snapshotDir())); err != nil {
			return err
		}
	}
	return nil
}

func linkPacks(from, to string) error {
	packs, err := os.ReadDir(filepath.Join(from, "pack"))
	for _, pack := range packs {
		err = errors.Join(err, os.Link(filepath.Join(from, "pack", pack.Name()), filepath.Join(to, "pack", pack.Name())))
	}
	return err
}

// Repo returns the repository at a path in the project, or nil.
func (res *Result) Repo(path string) *Repo {
	for _, r := range res.Repos {
		if r.Path == path {
			return r
		}
	}
	return nil
}

// FetchBases brings each repository's teleported files into dir, unless they are there. Then they outlive
// whatever the box does to its repository. A folder without git waits for the first look, since all of it would come.
func FetchBases(ctx context.Context, fetcher *landing.Fetcher, box store.Box, dir string) (err error) {
	for i, record := range box.Repos {
		if !record.Plain {
			err = errors.Join(err, newRepo(record, dir, i).fetchBase(ctx, fetcher))
		}
	}
	return err
}

// fetchBase runs under the box's landing lock.
func (r *Repo) fetchBase(ctx context.Context, fetcher *landing.Fetcher) error {
	if r.Base == "" || r.Base == r.Start || ondisk.Exists(r.baseDir()) {
		return nil
	}
	arriving := r.baseDir() + ".new"
	ondisk.Discard(arriving)
	defer ondisk.Discard(arriving)
	if err := fetcher.FetchBase(ctx, r.Repo, arriving); err != nil {
		// A look by an earlier release put it in the repository.
		if held, _ := git.Resolve(ctx, r.Git(), r.Refs+"/base"); held == r.Base {
			return nil
		}
		return fmt.Errorf("fetch the files as they were teleported: %w", err)
	}
	if err := os.Rename(arriving, r.baseDir()); err != nil {
		return err
	}
	r.useObjects()
	return nil
}

// missingFiles lists the files that the snapshot lacks, and that the box or the host has had.
func (r *Repo) missingFiles(ctx context.Context) (missing []text.Exact, err error) {
	comparisons := []string{r.Work + " " + r.Base}
	if r.Head != "" {
		commits, err := r.git.Pipe(ctx, nil, append([]string{"rev-list", fmt.Sprint("--max-count=", maxCommits), r.Head, "--not"}, strings.Fields(r.Start)...)...)
		if err != nil {
			return nil, err
		}
		comparisons = append(comparisons, r.Work+" "+r.Head)
		comparisons = append(comparisons, git.Split(commits, '\n')...)
	}
	deltas, err := git.DiffCommits(ctx, r.git, comparisons)
	if err != nil {
		return nil, err
	}
	applied, err := r.readApplied(ctx)
	if err != nil {
		return nil, err
	}
	// A name that the snapshot does have is harmless here.
	for _, delta := range deltas {
		if !delta.To.Exists() {
			missing = append(missing, text.Exact(delta.Name))
		}
	}
	for name := range applied {
		missing = append(missing, text.Exact(name))
	}
	return missing, nil
}
