package git

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// EditTree returns the tree of a commit with some files replaced or removed. The commit "" has the empty tree. It reads
// only the folders that hold those files. Removing a name also removes a folder of that name.
func EditTree(ctx context.Context, r Repo, commit string, files map[string]Version) (string, error) {
	return (&Blobs{repo: r}).EditTree(ctx, commit, files)
}

// EditTree is like the function EditTree, but first writes the added blobs, so that files can refer to them.
func (b *Blobs) EditTree(ctx context.Context, commit string, files map[string]Version) (string, error) {
	out, err := b.fastImport(ctx, commitScript(NewCommit{Base: commit, Files: files}, 0, `ls :1 ""`))
	if err != nil {
		return "", err
	}
	fields := strings.Fields(out)
	if len(fields) != 3 {
		return "", fmt.Errorf("git returned %q instead of a tree id", out)
	}
	return fields[2], nil
}

// NewCommit is the tree of Base, which may be empty, with some files replaced or removed.
type NewCommit struct {
	// Base is the first parent, and Merging holds the others.
	Base    string
	Merging []string
	Files   map[string]Version
	Message string
}

// CreateCommit makes a commit by agentbox in one run of git, and moves no ref.
func CreateCommit(ctx context.Context, r Repo, commit NewCommit) (string, error) {
	out, err := (&Blobs{repo: r}).fastImport(ctx, commitScript(commit, time.Now().Unix(), "get-mark :1"))
	return strings.TrimSpace(out), err
}

// commitScript returns a fast-import script that creates the commit as mark 1, and then runs a query about it.
func commitScript(commit NewCommit, when int64, query string) string {
	const branch = "refs/agentbox-scratch"
	var script strings.Builder
	fmt.Fprintf(&script, "commit %s\nmark :1\ncommitter agentbox <agentbox@localhost> %d +0000\n", branch, when)
	fmt.Fprintf(&script, "data %d\n%s\n", len(commit.Message)+1, commit.Message)
	if commit.Base != "" {
		fmt.Fprintf(&script, "from %s\n", commit.Base)
	}
	for _, parent := range commit.Merging {
		fmt.Fprintf(&script, "merge %s\n", parent)
	}
	names := slices.Sorted(maps.Keys(commit.Files))
	for _, name := range names {
		if !commit.Files[name].Exists() {
			fmt.Fprintf(&script, "D %s\n", quote(name))
		}
	}
	for _, name := range names {
		if v := commit.Files[name]; v.Exists() {
			fmt.Fprintf(&script, "M %s %s %s\n", v.Mode, v.ID, quote(name))
		}
	}
	// A branch that is reset to nothing is not written.
	fmt.Fprintf(&script, "\n%s\nreset %s\n\n", query, branch)
	return script.String()
}

// fastImport writes the added blobs, and then runs the script.
func (b *Blobs) fastImport(ctx context.Context, script string) (string, error) {
	var input bytes.Buffer
	for _, content := range b.added {
		fmt.Fprintf(&input, "blob\ndata %d\n%s\n", len(content), content)
	}
	input.WriteString(script)
	// Keep names that differ only in case apart, even on a case-insensitive disk.
	out, err := b.repo.WithConfig("fastimport.unpackLimit", "0").WithConfig("core.ignoreCase", "false").Pipe(ctx, &input, "fast-import", "--quiet")
	if err == nil {
		clear(b.added)
	}
	return out, err
}
