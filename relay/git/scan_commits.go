package git

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"agentbox/internal/git"
)

// Limits on the scan of one push. A larger push needs the user's approval.
const (
	maxCheckedCommits = 100_000
	maxCheckedChanges = 500_000
)

var errTooManyChanges = fmt.Errorf("it has more than %d commits or %d changes of files", maxCheckedCommits, maxCheckedChanges)

// fileChange is a path that differs between a commit and one of its parents.
type fileChange struct {
	path string
	// object is the id of the path's content in the commit. It is empty for a deleted path.
	object string
	// regular is false for a link and a submodule.
	regular bool
}

// commitChanges are the differences between a commit and its parents.
type commitChanges struct {
	id      string
	parents []string
	// differing counts, for each change, the parents from which the commit differs in that way.
	differing map[fileChange]int
}

// introduces reports whether the commit made the change itself, rather than merging it from a parent.
func (c commitChanges) introduces(change fileChange) bool {
	return c.differing[change] >= len(c.parents)
}

// eachNewCommit visits the commits that are reachable from tips and not from known.
func eachNewCommit(ctx context.Context, repo git.Repo, tips, known []string, visit func(commitChanges) error) error {
	revisions := slices.Concat(tips, git.Excluded(known...))
	out, err := repo.Pipe(ctx, git.Join(revisions, '\n'), "rev-list", "--parents", fmt.Sprint("--max-count=", maxCheckedCommits+1), "--stdin")
	if err != nil || out == "" {
		return err
	}
	lines := git.Split(out, '\n')
	if len(lines) > maxCheckedCommits {
		return errTooManyChanges
	}
	parents := map[string][]string{}
	var comparisons []string
	for _, line := range lines {
		ids := strings.Fields(line)
		parents[ids[0]] = ids[1:]
		if len(ids) == 1 {
			comparisons = append(comparisons, ids[0])
		}
		for _, parent := range ids[1:] {
			comparisons = append(comparisons, ids[0]+" "+parent)
		}
	}

	var current commitChanges
	err = diffCommits(ctx, repo, comparisons, func(commit string, change fileChange) error {
		if commit != current.id {
			if err := visit(current); err != nil {
				return err
			}
			current = commitChanges{id: commit, parents: parents[commit], differing: map[fileChange]int{}}
		}
		current.differing[change]++
		return nil
	})
	if err != nil {
		return err
	}
	return visit(current)
}

// diffCommits visits the differences for each comparison, which is "COMMIT OTHER", or "COMMIT" for one without parents.
func diffCommits(ctx context.Context, repo git.Repo, comparisons []string, visit func(commit string, change fileChange) error) error {
	cmd := repo.Command(ctx, "diff-tree", "--stdin", "-r", "-z", "--raw", "--root", "--no-abbrev", "--no-renames", "--ignore-submodules=none")
	cmd.Stdin = git.Join(comparisons, '\n')
	return readOutput(cmd, func(output *bufio.Reader) error { return parseRawDiff(output, visit) })
}

// readOutput runs git and calls read with its output. If read fails, closing the pipe stops git.
func readOutput(cmd *git.Cmd, read func(*bufio.Reader) error) error {
	output, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	if err := read(bufio.NewReader(output)); err != nil {
		_ = output.Close()
		_ = cmd.Wait() // Git fails only because the pipe was closed.
		return err
	}
	return cmd.Wait()
}

// parseRawDiff reads records that end with a NUL: a commit's id, and then ":MODE MODE OLD NEW STATUS" and a path for each change.
func parseRawDiff(output io.Reader, visit func(commit string, change fileChange) error) error {
	records := bufio.NewScanner(output)
	records.Split(func(data []byte, _ bool) (int, []byte, error) {
		if end := slices.Index(data, 0); end >= 0 {
			return end + 1, data[:end], nil
		}
		return 0, nil, nil
	})
	var commit string
	count := 0
	for records.Scan() {
		if !strings.HasPrefix(records.Text(), ":") {
			commit = records.Text()
			continue
		}
		fields := strings.Fields(records.Text())
		if len(fields) != 5 || !records.Scan() {
			return errors.Join(errors.New("git listed a changed file in an unknown format"), records.Err())
		}
		count++
		if count > maxCheckedChanges {
			return errTooManyChanges
		}
		change := fileChange{path: records.Text(), regular: git.Version{Mode: fields[1], ID: fields[3]}.Regular()}
		if !git.IsZero(fields[3]) {
			change.object = fields[3]
		}
		if err := visit(commit, change); err != nil {
			return err
		}
	}
	return records.Err()
}

// undoneByMerge takes paths that a merge has from only some of its parents, and returns those that are the same as in
// the merge base. For those paths, the merge has discarded a change of another parent.
func undoneByMerge(ctx context.Context, repo git.Repo, merge commitChanges, paths []string) ([]string, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	base, err := repo.Output(ctx, append([]string{"merge-base", "--octopus"}, merge.parents...)...)
	if git.ExitCode(err) == 1 {
		// The histories are unrelated, so each path is new to one of them.
		return paths, nil
	} else if err != nil {
		return nil, err
	}
	changed := map[string]bool{}
	err = diffCommits(ctx, repo, []string{merge.id + " " + base}, func(_ string, change fileChange) error {
		changed[change.path] = true
		return nil
	})
	return slices.DeleteFunc(paths, func(name string) bool { return changed[name] }), err
}
