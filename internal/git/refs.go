package git

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"syscall"
)

var (
	objectID   = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)
	badRefPart = regexp.MustCompile(`[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|/\.|\.lock(/|$)|[./]$`)
)

// IsID reports whether s is a full object id.
func IsID(s string) bool { return objectID.MatchString(s) }

// IsZero reports whether id is the one that stands for no object.
func IsZero(id string) bool { return strings.Trim(id, "0") == "" }

// IsRef reports whether name is a well-formed ref under refs/, which no git command can take
// for an option, a pattern or a refspec.
func IsRef(name string) bool {
	return strings.HasPrefix(name, "refs/") && len(name) <= 1024 && !badRefPart.MatchString(name)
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

// UpdateRefs runs lines of `update-ref --stdin` as one transaction. Once begun it is finished: a git that is
// told to end just as it takes a lock leaves the lock behind.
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
	// In a process group of its own, git also outlives a signal to ours.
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

// Object describes an object. Its ID is empty if it does not exist.
type Object struct {
	ID   string
	Size int64
}

// LookupObjects looks up each of names, in one run.
func LookupObjects(ctx context.Context, r Repo, names ...string) ([]Object, error) {
	if len(names) == 0 {
		return nil, nil
	}
	out, err := r.Pipe(ctx, Join(names, '\n'), "cat-file", "--buffer", "--batch-check=%(objectname) %(objectsize)")
	if err != nil {
		return nil, err
	}
	lines := Split(out, '\n')
	if len(lines) != len(names) {
		return nil, fmt.Errorf("git cat-file answered %d lines for %d names", len(lines), len(names))
	}
	objects := make([]Object, len(names))
	for i, line := range lines {
		id, size, _ := strings.Cut(line, " ")
		if size, err := strconv.ParseInt(size, 10, 64); err == nil {
			objects[i] = Object{ID: id, Size: size}
		}
	}
	return objects, nil
}

// Resolve returns the id of the object that name stands for, or "".
func Resolve(ctx context.Context, r Repo, name string) (string, error) {
	objects, err := LookupObjects(ctx, r, name)
	if err != nil {
		return "", err
	}
	return objects[0].ID, nil
}
