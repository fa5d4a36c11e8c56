package git

import (
	"context"
	"fmt"
	"io"
	"strings"
	"syscall"

	"agentbox/internal/text"
)

var (
	objectID   = text.LazyRegexp(`^([0-9a-f]{40}|[0-9a-f]{64})$`)
	badRefPart = text.LazyRegexp(`[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|/\.|\.lock(/|$)|[./]$`)
)

// IsID reports whether s is a full object id.
func IsID(s string) bool { return objectID().MatchString(s) }

// IsZero reports whether id is the one that stands for no object.
func IsZero(id string) bool { return strings.Trim(id, "0") == "" }

// IsRef reports whether name is a well-formed ref under refs/, which no git command can take
// for an option, a pattern or a refspec.
func IsRef(name string) bool {
	return strings.HasPrefix(name, "refs/") && len(name) <= 1024 && !badRefPart().MatchString(name)
}

// ListRefs maps the refs that for-each-ref selects with these arguments to their object ids.
func ListRefs(ctx context.Context, r Repo, args ...string) (map[string]string, error) {
	out, err := r.Pipe(ctx, nil, append([]string{"for-each-ref", "--format=%(objectname) %(refname)"}, args...)...)
	refs := map[string]string{}
	for _, line := range Split(out, '\n') {
		id, name, _ := strings.Cut(line, " ")
		refs[name] = id
	}
	return refs, err
}

// UpdateRefs runs lines of `update-ref --stdin` as one transaction. Once started, it ignores cancellation, because git
// can leave a lock file behind if it is signalled while taking the lock.
func UpdateRefs(ctx context.Context, r Repo, lines ...string) error {
	if len(lines) == 0 {
		return nil
	} else if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	// The user's `git gc` holds these locks for a moment.
	r = r.WithConfig("core.filesRefLockTimeout", "1000").WithConfig("core.packedRefsTimeout", "3000")
	cmd := r.Command(context.WithoutCancel(ctx), "update-ref", "-m", "agentbox", "--stdin")
	cmd.Stdin = Join(lines, '\n')
	// Start git in a new process group, so that a signal to ours does not reach it.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return cmd.Run()
}

// SetRefs points each of refs at its object, in one transaction.
func SetRefs(ctx context.Context, r Repo, refs map[string]string) error {
	var updates []string
	for name, id := range refs {
		updates = append(updates, "update "+name+" "+id)
	}
	return UpdateRefs(ctx, r, updates...)
}

// IsAncestor reports whether commit is in the history of tip.
func IsAncestor(ctx context.Context, r Repo, commit, tip string) (bool, error) {
	return r.Test(ctx, "merge-base", "--is-ancestor", commit, tip)
}

// DescribeCommits returns an indented line with the short id and subject of each commit that rev-list selects with the
// given input and arguments, up to limit.
func DescribeCommits(ctx context.Context, r Repo, limit int, input io.Reader, args ...string) ([]string, error) {
	format := []string{"rev-list", fmt.Sprint("--max-count=", limit), "--format=  %h %<(72,trunc)%s"}
	out, err := r.Pipe(ctx, input, append(format, args...)...)
	var lines []string
	for _, line := range Split(out, '\n') {
		if strings.HasPrefix(line, " ") {
			lines = append(lines, strings.TrimRight(line, " "))
		}
	}
	return lines, err
}
