package teleport

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"agentbox/internal/git"
	"agentbox/internal/spelling"
	"agentbox/internal/text"
)

// maxRevision bounds the length of the value of --from-branch and -b, in bytes.
const maxRevision = 1000

var previousCheckout = text.LazyRegexp(`^@\{-[0-9]+\}$`)

// startPoint is a commit to start from, with the branch that it was named by, if any.
type startPoint struct {
	commit string
	branch branch
}

// resolveStart finds what a revision names, as `git switch` would. With needBranch, it must be a branch to work on.
func resolveStart(ctx context.Context, repo git.Repo, finder branchFinder, revision string, needBranch bool) (startPoint, error) {
	if len(revision) > maxRevision {
		return startPoint{}, fmt.Errorf("the name of a branch or revision may have at most %d bytes", maxRevision)
	}
	revision, err := expandPrevious(ctx, repo, revision)
	if err != nil {
		return startPoint{}, err
	}
	unrecordable := needBranch && !utf8.ValidString(revision)
	if strings.HasPrefix(revision, "-") || strings.Contains(revision, "\n") || unrecordable {
		return startPoint{}, fmt.Errorf("%q is not a branch or revision", revision)
	}
	// A branch outranks a tag of the same name.
	if b, exists := finder.local(revision); exists {
		return startPoint{commit: b.id, branch: b}, nil
	}
	start, err := resolveRevision(ctx, repo, finder, revision)
	if err != nil {
		return start, err
	}
	isLocalBranch := start.branch.name != "" && !start.branch.onlyRemote
	if isLocalBranch || start.commit != "" && !needBranch {
		return start, nil
	}

	shown := text.Line(revision)
	switch found := finder.onRemotes(revision); {
	case len(found) == 1:
		return startPoint{commit: found[0].id, branch: found[0]}, nil
	case len(found) > 1:
		return start, ambiguousBranchError(found, needBranch)
	case start.branch.onlyRemote:
		return start, fmt.Errorf("%s is a remote-tracking branch, which commits cannot land on\nUse `-b %s`, or start a new branch from it with --from-branch",
			shown, text.Line(text.Quote(start.branch.name)))
	case start.commit != "":
		return start, fmt.Errorf("%s is not a branch, so commits cannot land on it\nStart a new branch from it with --from-branch", shown)
	}
	return start, unknownRevisionError(finder, revision, needBranch)
}

// expandPrevious replaces "-" and @{-N} with the branch or commit that was checked out then.
func expandPrevious(ctx context.Context, repo git.Repo, revision string) (string, error) {
	if revision == "-" {
		revision = "@{-1}"
	}
	if !previousCheckout().MatchString(revision) {
		return revision, nil
	}
	name, err := repo.Output(ctx, "check-ref-format", "--branch", revision)
	if git.ExitCode(err) != 0 {
		return "", fmt.Errorf("git has no record of an earlier branch %s here\nName the branch instead", revision)
	}
	return name, err
}

// resolveRevision asks git for the commit that a revision names, and for its branch. Both are empty if there is none.
func resolveRevision(ctx context.Context, repo git.Repo, finder branchFinder, revision string) (start startPoint, err error) {
	// Git exits with an error for a revision that it does not know.
	ask := func(args ...string) string {
		out, askErr := repo.Output(ctx, args...)
		if git.ExitCode(askErr) != 0 {
			return ""
		} else if askErr != nil {
			err = askErr
		}
		return out
	}
	if left, right, isMergeBase := strings.Cut(revision, "..."); isMergeBase && !strings.HasPrefix(revision, ":") {
		sides := append(git.NonEmpty(left, right), "HEAD", "HEAD")
		start.commit = ask("merge-base", "--", sides[0], sides[1])
		return start, err
	}
	object := ask("rev-parse", "--quiet", "--verify", revision)
	if !git.IsID(object) {
		return start, err
	}
	name := ask("rev-parse", "--quiet", "--verify", "--symbolic-full-name", revision)
	if short, isLocal := strings.CutPrefix(name, localPrefix); isLocal {
		start.branch, _ = finder.local(short)
	} else {
		start.branch, _ = finder.trackedBy(name)
	}
	start.commit = ask("rev-parse", "--quiet", "--verify", object+"^{commit}")
	return start, err
}

func ambiguousBranchError(found []branch, needBranch bool) error {
	var remotes []string
	for _, b := range found {
		remotes = append(remotes, b.remote)
	}
	tracking := text.Line(text.Quote(strings.TrimPrefix(found[0].upstream, remotePrefix)))
	remedy := "Name one, as in `--from-branch " + tracking + "`"
	if needBranch {
		remedy = "Make yours from one, as in `git branch " + text.Line(text.Quote(found[0].name)) + " " + tracking + "`"
	}
	return fmt.Errorf("several remotes have a branch %s: %s\n%s, or set git's checkout.defaultRemote", text.Line(found[0].name), text.Some(remotes, 10), remedy)
}

func unknownRevisionError(finder branchFinder, revision string, needBranch bool) error {
	problem := "there is no branch, tag or commit " + text.Line(revision) + " here"
	remedy := "If it is on a remote, run `git fetch` first"
	if needBranch {
		problem = "there is no branch " + text.Line(revision) + " here"
		remedy += ". To make a new one, run `git branch " + text.Line(text.Quote(revision)) + "`"
	}
	if similar := similarBranches(finder, revision); len(similar) > 0 {
		problem += ". Did you mean " + text.Some(similar, 5) + "?"
	}
	return fmt.Errorf("%s\n%s", problem, remedy)
}

// similarBranches returns the branch, here or on a remote, that typed is a misspelling of, or else those that contain it.
func similarBranches(finder branchFinder, typed string) []string {
	var names []string
	for _, full := range slices.Sorted(maps.Keys(finder.refs)) {
		if name, isLocal := strings.CutPrefix(full, localPrefix); isLocal {
			names = append(names, name)
		} else if b, isTracking := finder.trackedBy(full); isTracking {
			names = append(names, b.name)
		}
	}
	if nearest := spelling.Nearest(typed, names); nearest != "" {
		return []string{nearest}
	}
	return slices.DeleteFunc(text.Unique(names), func(name string) bool { return !strings.Contains(name, typed) })
}
