package work

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"agentbox/internal/git"
	"agentbox/internal/store"
)

// Commit is one commit that a box has made.
type Commit struct {
	ID      string    `json:"id"`
	Author  string    `json:"author"`
	Date    time.Time `json:"date"`
	Subject string    `json:"subject"`
	// Repository is the path of its repository in the project.
	Repository string `json:"repository"`
}

// Log lists the box's commits that have landed and that the host lacks, newest first.
// With sinceStart it lists all that the box did not start with.
func Log(ctx context.Context, repo store.Repo, sinceStart bool) ([]Commit, error) {
	tip, err := landedHead(ctx, repo)
	if err != nil {
		return nil, err
	}
	return logOf(ctx, repo, tip, sinceStart)
}

// Log is like the function Log, for a Result whose commits have all landed, such as a saved box's.
func (res *Result) Log(ctx context.Context, sinceStart bool) (all []Commit, err error) {
	for _, r := range res.Repos {
		commits, err := logOf(ctx, r.Repo, r.Head, sinceStart)
		if err != nil {
			return nil, err
		}
		all = append(all, commits...)
	}
	return all, nil
}

func logOf(ctx context.Context, repo store.Repo, tip string, sinceStart bool) ([]Commit, error) {
	if tip == "" || tip == repo.Start || repo.Plain {
		return nil, nil
	}
	host, err := readHostCommits(ctx, repo, sinceStart)
	if err != nil {
		return nil, err
	}
	args := []string{"rev-list", fmt.Sprint("--max-count=", maxCommits), "--format=%at%x00%<(100,trunc)%an%x00%<(300,trunc)%s"}
	out, err := repo.Git().Pipe(ctx, nil, append(args, git.Revisions([]string{tip}, host.known...)...)...)
	if err != nil || out == "" {
		return nil, err
	}
	originals := git.NonEmpty(host.head.Commit)
	if !sinceStart {
		originals = slices.Compact(append(originals, git.NonEmpty(repo.Start)...))
	}
	copied, err := copiedCommits(ctx, repo, originals, tip)
	var commits []Commit
	for record := range slices.Chunk(git.Split(out, '\n'), 2) {
		id := strings.TrimPrefix(record[0], "commit ")
		if fields := strings.Split(record[len(record)-1], "\x00"); len(fields) == 3 && !copied[id] {
			seconds, _ := strconv.ParseInt(fields[0], 10, 64) // A commit's date can be anything.
			commits = append(commits, Commit{
				ID: id, Date: time.Unix(min(seconds, 1<<37), 0), Repository: repo.Path,
				Author: strings.TrimRight(fields[1], " "), Subject: strings.TrimRight(fields[2], " "),
			})
		}
	}
	return commits, err
}

// copiedCommits finds the commits of tip whose change is in the history of one of originals under another id, as after
// a cherry-pick or a rebase.
func copiedCommits(ctx context.Context, repo store.Repo, originals []string, tip string) (map[string]bool, error) {
	copied := map[string]bool{}
	for _, original := range originals {
		out, err := repo.Git().Pipe(ctx, nil, "rev-list", "--cherry-mark", "--right-only", "--no-merges", original+"..."+tip, "--")
		if err != nil {
			return nil, err
		}
		for _, line := range git.Split(out, '\n') {
			if id, isCopy := strings.CutPrefix(line, "="); isCopy {
				copied[id] = true
			}
		}
	}
	return copied, nil
}
