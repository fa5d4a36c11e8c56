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

// maxCommits bounds a listing of commits.
const maxCommits = 10000

// landedHead is the box's HEAD as it last landed. It is empty before the first commit.
func landedHead(ctx context.Context, repo store.Repo) (string, error) {
	if err := repo.CheckPresent(); err != nil {
		return "", err
	}
	return git.Resolve(ctx, repo.Git(), repo.Refs+"/HEAD")
}

// hostCommits is what the host has of history. Only the host's own refs count, since a box could hide
// its commits behind a ref that it calls a remote's.
type hostCommits struct {
	head git.Head
	// upstream is that of the current branch, or empty.
	upstream string
	// known are commits that are not the box's work, or that are merged, with all that they lead to.
	known []string
	// dropped are the tips of the commits that had landed, and that the box has since rewritten or deleted.
	dropped []string
}

// readHostCommits leaves out all but the box's start if sinceStart is set.
func readHostCommits(ctx context.Context, repo store.Repo, sinceStart bool) (h hostCommits, err error) {
	h.known = strings.Fields(repo.Start)
	if sinceStart || repo.Plain {
		return h, nil
	}
	if h.head, err = git.ReadHead(ctx, repo.Git()); err != nil {
		return h, err
	}
	pinned := repo.Refs + "/tracking/"
	dropped := repo.Refs + "/dropped/"
	patterns := append([]string{"refs/remotes", pinned + "remotes", dropped}, strings.Fields(h.head.Ref)...)
	out, err := repo.Git().Pipe(ctx, nil, append([]string{"for-each-ref", "--format=%(refname) %(objectname) %(upstream)"}, patterns...)...)
	if err != nil {
		return h, err
	}
	ids := map[string]string{}
	var upstream string
	var followed []string
	for _, line := range git.Split(out, '\n') {
		fields := strings.Split(line, " ")
		ids[fields[0]] = fields[1]
		if fields[0] == h.head.Ref {
			upstream = fields[2]
		} else if name, isPinned := strings.CutPrefix(fields[0], pinned); isPinned {
			h.known = append(h.known, fields[1])
			followed = append(followed, "refs/"+name)
		} else if strings.HasPrefix(fields[0], dropped) {
			h.dropped = append(h.dropped, fields[1])
		}
	}
	// What the box has pushed to its own branch is still its work.
	for _, name := range append(followed, upstream) {
		if ids[name] != "" && !strings.HasSuffix(name, "/"+repo.Branch) {
			h.known = append(h.known, ids[name])
		}
	}
	h.upstream = ids[upstream]
	h.known = append(h.known, strings.Fields(h.head.Commit)...)
	return h, nil
}

// Unpublished counts the commits that the box started from and still has, and that no remote is known to have.
func (r *Repo) Unpublished(ctx context.Context) (int, error) {
	if r.Plain || r.Start == "" {
		return 0, nil
	}
	yours, err := git.CountCommits(ctx, r.git, r.Start, "--remotes")
	if err != nil || yours == 0 {
		return 0, err
	}
	leftBehind, err := git.CountCommits(ctx, r.git, r.Start, "--remotes", r.Head)
	return yours - leftBehind, err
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

// Log lists the box's commits that have landed and that the host lacks, newest first.
// With sinceStart it lists all that the box did not start with.
func Log(ctx context.Context, repo store.Repo, sinceStart bool) ([]Commit, error) {
	tip, err := landedHead(ctx, repo)
	if err != nil {
		return nil, err
	}
	return logOf(ctx, repo, tip, sinceStart)
}

// Log is the same for a Result whose commits have all landed, such as a saved box's.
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
	out, err := repo.Git().Pipe(ctx, nil, append(args, git.Revisions(tip, host.known...)...)...)
	if err != nil || out == "" {
		return nil, err
	}
	copied, err := copiedCommits(ctx, repo, host.head.Commit, tip)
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

// copiedCommits finds the commits of tip whose change the host's HEAD has under another id, as after a cherry-pick or a rebase.
func copiedCommits(ctx context.Context, repo store.Repo, hostHead, tip string) (map[string]bool, error) {
	if hostHead == "" {
		return nil, nil
	}
	out, err := repo.Git().Pipe(ctx, nil, "rev-list", "--cherry-mark", "--right-only", "--no-merges", hostHead+"..."+tip, "--")
	copied := map[string]bool{}
	for _, line := range git.Split(out, '\n') {
		copied[line[1:]] = line[0] == '='
	}
	return copied, err
}
