package teleport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"agentbox/internal/git"
	"agentbox/internal/ondisk"
	"agentbox/internal/store"
)

// landedTip is the box's branch as it last landed, whether or not the visible branch has followed.
// It is empty if the box has no such branch.
func landedTip(ctx context.Context, repo store.Repo) (string, error) {
	if err := checkPresent(repo); err != nil {
		return "", err
	}
	return repo.Git().Resolve(ctx, repo.Refs+"/heads/"+repo.Branch)
}

// gone reports whether the user has moved or removed the repository on the host.
func gone(repo store.Repo) bool { return !ondisk.Exists(repo.GitDir) || !ondisk.Exists(repo.WorkTree) }

func checkPresent(repo store.Repo) error {
	if gone(repo) {
		return fmt.Errorf("the repository is no longer at %s", repo.WorkTree)
	}
	return nil
}

// since selects, for rev-list, the commits of tip that are not in start, which may be "".
func since(start, tip string) string {
	if start == "" {
		return tip
	}
	return start + ".." + tip
}

// CountCommits counts the commits that the box has added to its branch.
func CountCommits(ctx context.Context, repo store.Repo) (int, error) {
	tip, err := landedTip(ctx, repo)
	if err != nil || tip == "" {
		return 0, err
	}
	return countCommits(ctx, repo, repo.Start, tip)
}

func countCommits(ctx context.Context, repo store.Repo, start, tip string) (int, error) {
	count, err := repo.Git().Output(ctx, "rev-list", "--count", since(start, tip), "--")
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(count)
}

// Commit is one commit that a box has made.
type Commit struct {
	ID      string    `json:"id"`
	Author  string    `json:"author"`
	Date    time.Time `json:"date"`
	Subject string    `json:"subject"`
	// Repository is the path of its repository in the project.
	Repository string `json:"repository"`
}

// maxLog bounds a listing of commits.
const maxLog = 10000

// Log lists the commits that the box has added to its branch, newest first.
func Log(ctx context.Context, repo store.Repo) ([]Commit, error) {
	tip, err := landedTip(ctx, repo)
	if err != nil || tip == "" {
		return nil, err
	}
	out, err := repo.Git().Pipe(ctx, nil, "rev-list", fmt.Sprint("--max-count=", maxLog),
		"--format=%at%x00%<(100,trunc)%an%x00%<(300,trunc)%s", since(repo.Start, tip), "--")
	var commits []Commit
	for record := range slices.Chunk(git.Split(out, '\n'), 2) {
		if fields := strings.Split(record[len(record)-1], "\x00"); len(fields) == 3 {
			seconds, _ := strconv.ParseInt(fields[0], 10, 64) // A commit's date can be anything.
			commits = append(commits, Commit{
				ID: strings.TrimPrefix(record[0], "commit "), Date: time.Unix(min(seconds, 1<<37), 0), Repository: repo.Path,
				Author: strings.TrimRight(fields[1], " "), Subject: strings.TrimRight(fields[2], " "),
			})
		}
	}
	return commits, err
}

// Snapshot brings the repository's files to the host, as they arrived in the box and as they are
// now. It returns the commit of the latter, or "" for an inner repository that the box has removed.
func (c *Courier) Snapshot(ctx context.Context, repo store.Repo) (string, error) {
	if err := checkPresent(repo); err != nil {
		return "", err
	}
	h, err := opSnapshot.Call(ctx, c.Client, repo.Path)
	if err != nil || len(h.Refs) == 0 {
		return "", err
	}
	h.Refs = map[string]string{"base": repo.Base, "work": h.Refs["work"]}
	return h.Refs["work"], c.bring(ctx, repo, repo.Refs, h)
}

// LastSnapshot is the commit that Snapshot last returned, or "".
func LastSnapshot(ctx context.Context, repo store.Repo) (string, error) {
	if err := checkPresent(repo); err != nil {
		return "", err
	}
	return repo.Git().Resolve(ctx, repo.Refs+"/work")
}

// Uncommitted lists the files of a snapshot that the box has changed, and that its branch does not have so.
func Uncommitted(ctx context.Context, repo store.Repo, snapshot string) (names []string, err error) {
	tip, err := landedTip(ctx, repo)
	if err != nil || tip == "" || repo.Plain {
		return nil, err
	}
	changed, changedErr := treeDiff(ctx, repo.Git(), repo.Base, snapshot)
	open, openErr := treeDiff(ctx, repo.Git(), tip, snapshot)
	for name := range open {
		if _, own := changed[name]; own {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, errors.Join(changedErr, openErr)
}

// Diff writes all that differs between the teleport and a snapshot, as a patch or as a summary.
func Diff(ctx context.Context, repo store.Repo, snapshot string, stat bool, out io.Writer) error {
	if stat {
		return diff(ctx, repo, snapshot, out, []string{"--stat"})
	}
	return diff(ctx, repo, snapshot, out, []string{"--patch"})
}

func diff(ctx context.Context, repo store.Repo, snapshot string, out io.Writer, form []string, names ...string) error {
	dir := strings.TrimPrefix(repo.Path+"/", "./")
	args := []string{"diff-tree", "-r", "-M", "--no-ext-diff", "--no-textconv", "--ignore-submodules=all", "--src-prefix=a/" + dir, "--dst-prefix=b/" + dir}
	cmd := repo.Git().WithConfig("core.quotePath", "false").WithEnv("GIT_LITERAL_PATHSPECS=1").
		Command(ctx, slices.Concat(args, form, []string{repo.Base, snapshot, "--"}, names)...)
	cmd.Stdout = out
	return cmd.Run()
}
