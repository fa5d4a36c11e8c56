package guestapi

import (
	"context"
	"fmt"
	"path"
	"strings"

	"agentbox/internal/git"
)

// GHRoute is where the box's gh posts a GHRequest. The answer comes in the frames of a GitReply.
const GHRoute = "/gh"

// GHRequest asks the relay to run the host's gh.
type GHRequest struct {
	// Args follow the program's name. A file that they named has been replaced by its content.
	Args []string `json:"args"`
	// Dir is the folder in the box, which selects among the repositories on the host's record.
	Dir string `json:"dir"`
	// Branch is the one checked out there, if any is.
	Branch string `json:"branch,omitempty"`
}

// FillPullRequest writes a pull request's title and body as `gh pr create --fill` does. It uses the newest hundred
// commits up to tip that are not on the remotes' base branch, or with no base, on any of their other branches.
func FillPullRequest(ctx context.Context, repo git.Repo, tip, branch, base string) (title, body string, err error) {
	known := []string{"--exclude=*/" + branch, "--remotes"}
	if base != "" {
		known = []string{"--remotes=*/" + base}
	}
	args := append([]string{"log", "-z", "--no-show-signature", "--reverse", "--max-count=100", "--format=%<(200,trunc)%s%n%b", "--not"}, known...)
	log, err := repo.Output(ctx, append(args, "--not", "--end-of-options", tip, "--")...)
	if err != nil {
		return "", "", fmt.Errorf("read the commits of %s: %w", branch, err)
	}
	commits := git.Split(log, 0)
	if len(commits) == 0 {
		return "", "", fmt.Errorf("%s has no commits of its own to take a title from: commit something, or pass --title", branch)
	}
	for _, commit := range commits {
		subject, rest, _ := strings.Cut(commit, "\n")
		subject = strings.TrimSpace(subject)
		if len(commits) == 1 {
			return subject, strings.TrimSpace(rest), nil
		}
		body += "- " + subject + "\n"
	}
	return strings.NewReplacer("-", " ", "_", " ").Replace(path.Base(branch)), body, nil
}
