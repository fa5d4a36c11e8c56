// Package work reviews a box's work, and writes it to the user's checkout.
//
// A Result is a box's HEAD and its uncommitted files at one moment. The review and the plans for merge, apply and
// download all come from the same Result, so the user gets what they were shown. A Writer makes each plan, and
// package journal writes it, either completely or not at all.
package work

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"agentbox/internal/git"
	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/ondisk"
	"agentbox/internal/store"
	"agentbox/internal/text"
	"agentbox/teleport/landing"
)

// Dir is the private folder of a live box's result. It has a folder for each repository, by number:
//
//	base/          the objects of the files as they were teleported
//	kept/          the objects of the last stored snapshot, and its snapshot.json
//	applied/       the versions that apply and download have written, which applied.json lists
//
// None of them repeats objects that the user's repository has.
func Dir(state store.Store, id string) string { return state.Path("work", id, "result") }

// Result is a box's work at one moment. The caller closes it.
type Result struct {
	Box   store.Box
	Repos []*Repo
	// Notices tell the user what the Result leaves out.
	Notices []string

	scratch *scratch
}

// Repo is the part of a Result that is in one repository.
type Repo struct {
	store.Repo
	snapshot

	result *Result
	// dir is the repository's folder in Dir. Git writes new objects to objects, and also reads those in dir and in the
	// user's repository.
	dir, objects string
	git          git.Repo
	format       git.Format
	deltas       map[[2]string][]git.Delta
	// drivers caches encryptingFilters. It is nil until then.
	drivers []string
	// landed is the box's HEAD as the user's repository has it.
	landed string
	// adoptsUserWork is set if the teleported work counts as the box's.
	adoptsUserWork bool
	// unverified is the commit that the box was asked to make, until it has landed and been checked.
	unverified *repoapi.NewCommit
}

// snapshot is what a Result knows of the box. It is stored as snapshot.json.
type snapshot struct {
	Version int `json:"version"`
	repoapi.Snapshot
	// Untracked names the files that seem deleted, but still exist in the box as ignored files.
	Untracked []text.Exact `json:"untracked,omitempty"`
}

// Fetch fetches the Result of a running box, whose commits have just landed. With largeFiles it also fetches LFS files,
// which a Result needs if it is to be written, committed or stored.
func Fetch(ctx context.Context, fetcher *landing.Fetcher, box store.Box, dir string, largeFiles bool) (*Result, error) {
	return open(box, dir, func(r *Repo) (err error) {
		if err := r.fetchBase(ctx, fetcher); err != nil {
			return err
		}
		if r.landed, err = landedHead(ctx, r.Repo); err != nil {
			return err
		}
		r.Snapshot, err = fetcher.Snapshot(ctx, r.Repo, git.NonEmpty(r.landed, r.Start), r.objects, largeFiles)
		if err != nil || r.Work == "" {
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

// ErrNoSnapshot means that no snapshot of the box is stored.
var ErrNoSnapshot = errors.New("no snapshot of the box was kept")

// Open returns the Result that was last stored in dir. It needs no machine.
func Open(_ context.Context, box store.Box, dir string) (*Result, error) {
	return open(box, dir, func(r *Repo) error {
		err := store.ReadFile(filepath.Join(r.snapshotDir(), "snapshot.json"), &r.snapshot)
		if ondisk.IsAbsent(err) {
			return ErrNoSnapshot
		}
		return err
	})
}

// OpenCommits builds a Result from commits in the user's repositories. The keys of snapshots are their paths. Work
// defaults to Head. If the teleported files are gone, all changes count as the box's.
func OpenCommits(ctx context.Context, box store.Box, dir string, snapshots map[string]repoapi.Snapshot) (*Result, error) {
	return open(box, dir, func(r *Repo) error {
		r.Snapshot = snapshots[r.Path]
		r.Head = cmp.Or(r.Head, r.Start)
		r.Work = cmp.Or(r.Work, r.Head)
		base, err := git.Resolve(ctx, r.git, r.Base)
		if base == "" {
			r.Base = r.Start
		}
		r.format = git.FormatOf(r.Work)
		return err
	})
}

// open creates a Result, and calls read to fill in each repository's snapshot.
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
	// The box may now have the only copy of the user's uncommitted work, so that counts as its own.
	if r.CheckoutLost && r.Start != "" && r.Base != r.Start {
		r.Base = r.Start
		r.adoptsUserWork = true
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

// checkCheckedOut fails for a submodule that has no work tree on the host, as after `git submodule deinit`.
func (r *Repo) checkCheckedOut() error {
	if r.Path == "." || ondisk.Exists(filepath.Join(r.WorkTree, ".git")) {
		return nil
	}
	return fmt.Errorf("nothing was changed, because the box has worked in the submodule %s, which is not checked out here\n"+
		"Run `git submodule update --init --recursive`", text.Line(r.Path))
}

func (res *Result) notice(format string, args ...any) {
	res.Notices = append(res.Notices, fmt.Sprintf(format, args...))
}

func (r *Repo) baseDir() string     { return filepath.Join(r.dir, "base") }
func (r *Repo) snapshotDir() string { return filepath.Join(r.dir, "kept") }
func (r *Repo) appliedDir() string  { return filepath.Join(r.dir, "applied") }

// useObjects sets up r.git. It skips object folders that do not exist, since git warns about them.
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

// Close deletes the Result's temporary objects.
func (res *Result) Close() error { return res.scratch.remove() }

// Store stores the Result for Open, and replaces the one stored before.
func (res *Result) Store() error {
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
		if err := os.RemoveAll(r.snapshotDir()); err != nil {
			return err
		}
		if err := os.MkdirAll(r.dir, 0o700); err != nil {
			return err
		}
		if err := os.Rename(fresh, r.snapshotDir()); err != nil {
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

// missingFiles lists the files that the snapshot lacks, and that the box or the host has had.
func (r *Repo) missingFiles(ctx context.Context) ([]text.Exact, error) {
	comparisons := []string{r.Work + " " + r.Base}
	if r.Head != "" {
		commits, err := r.git.Pipe(ctx, nil, append([]string{"rev-list", fmt.Sprint("--max-count=", maxCommits), r.Head, "--not"}, git.NonEmpty(r.Start)...)...)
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
	missing := git.DeltaNames(slices.DeleteFunc(deltas, func(delta git.Delta) bool { return delta.To.Exists() }))
	// The snapshot may have some of the applied files. Listing those too is harmless.
	return text.Convert[text.Exact](slices.AppendSeq(missing, maps.Keys(applied))), nil
}

func (r *Repo) inProject(names []string) []string {
	paths := make([]string, len(names))
	for i, name := range names {
		paths[i] = path.Join(r.Path, name)
	}
	return paths
}
