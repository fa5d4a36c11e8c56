package work

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/text"
)

// maxVersions bounds the versions of one file, in the box's commits, that are searched for an edit.
const maxVersions = 200

// files is a tree, given by the files in which it may differ from a comparison's root.
type files map[string]git.Version

// comparison tells whose each change in a Repo is: the host's already, the user's uncommitted, or the agent's.
// Review and every plan start from one.
type comparison struct {
	*Repo
	*texts
	host hostCommits
	// commits are the box's own that the host lacks, newest first.
	commits []string

	// root is a commit that the box and the host share, or the empty tree. rootFiles has those of
	// its files that any of the other trees changes.
	root      string
	rootFiles files
	trees     map[string]files

	// head and work are the box's HEAD and its files.
	head, work files
	// shared is what the box has of the host's commits.
	shared files
	// start is shared, with as much of the user's uncommitted work as the box still has.
	// The agent's changes are those from start to work.
	start files
	// yours is the user's uncommitted work as it was teleported, by file.
	yours map[string]userEdit

	stashed, untracked map[string]bool
	history            map[string][]git.Version
}

// userEdit is the user's uncommitted change of one file.
type userEdit struct {
	*edit
	// inBox is the file's name in the box, which may have moved it.
	inBox string
}

// compare gives use a comparison with the box's start alone if sinceStart is set, and otherwise with all that the host has.
// If anything could not be read it fails, whatever use has made of that.
func (r *Repo) compare(ctx context.Context, sinceStart bool, use func(*comparison) error) (err error) {
	c := &comparison{
		Repo: r, texts: &texts{ctx: ctx, runner: r.git, blobs: r.git.Blobs(r.format), missing: map[string]bool{}},
		rootFiles: files{}, trees: map[string]files{}, yours: map[string]userEdit{},
		stashed: setOf(r.Stashed), untracked: setOf(r.Untracked),
	}
	defer c.blobs.Close()
	if c.host, err = readHostCommits(ctx, r.Repo, sinceStart); err != nil {
		return err
	}
	forks, err := c.findForks()
	if err != nil {
		return err
	}
	c.root = forks[0]
	c.head = c.tree(r.Head)
	c.work = c.tree(r.Work)
	c.findShared(forks[1:])
	c.findYours()
	if c.err == nil {
		err = use(c)
	}
	return cmp.Or(c.err, err)
}

func setOf(names []text.Exact) map[string]bool {
	set := map[string]bool{}
	for _, name := range names {
		set[string(name)] = true
	}
	return set
}

// findForks lists the box's own commits, and returns the newest of the host's commits that they build on.
func (c *comparison) findForks() (forks []string, err error) {
	if c.Plain {
		return []string{c.Base}, nil
	}
	tips := append(strings.Fields(c.Head), c.Merging...)
	if len(tips) == 0 {
		return []string{c.format.EmptyTree()}, nil
	}
	out, err := c.git.Pipe(c.ctx, nil, append([]string{"rev-list", "--boundary"}, revisions(strings.Join(tips, " "), c.host.known...)...)...)
	if err != nil {
		return nil, err
	}
	for _, line := range git.Split(out, '\n') {
		if fork, isFork := strings.CutPrefix(line, "-"); isFork {
			forks = append(forks, fork)
		} else {
			c.commits = append(c.commits, line)
		}
	}
	for _, tip := range tips {
		if !slices.Contains(c.commits, tip) {
			forks = append(forks, tip)
		}
	}
	switch len(forks) {
	case 0:
		return []string{c.format.EmptyTree()}, nil
	case 1:
		return forks, nil
	}
	out, err = c.git.Pipe(c.ctx, nil, append([]string{"merge-base", "--independent"}, forks...)...)
	return git.Split(out, '\n'), err
}

// tree reads a commit or a tree. For "" it is empty.
func (c *comparison) tree(id string) files {
	if id == "" {
		id = c.format.EmptyTree()
	}
	if c.trees[id] == nil {
		deltas, err := c.diffTrees(c.ctx, c.root, id)
		c.fail(err)
		c.trees[id] = files{}
		for _, delta := range deltas {
			c.rootFiles[delta.Name] = delta.From
			c.trees[id][delta.Name] = delta.To
		}
	}
	return c.trees[id]
}

// diffTrees remembers its answers for the next comparison.
func (r *Repo) diffTrees(ctx context.Context, from, to string) ([]git.Delta, error) {
	pair := [2]string{from, to}
	if deltas, known := r.deltas[pair]; known {
		return deltas, nil
	}
	deltas, err := r.git.DiffTrees(ctx, from, to)
	if err == nil {
		r.deltas[pair] = deltas
	}
	return deltas, err
}

// hostTree is that of the host's HEAD. Without one, the host has only what it shares with the box.
func (c *comparison) hostTree() files {
	if c.host.head.Commit == "" {
		return c.shared
	}
	return c.tree(c.host.head.Commit)
}

// readRoot lets in answer for files that no tree changes.
func (c *comparison) readRoot(names []string) {
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		_, known := c.rootFiles[name]
		return known
	})
	for some := range slices.Chunk(names, 200) {
		entries, err := c.git.TreeEntries(c.ctx, c.root, some...)
		c.fail(err)
		for _, e := range entries {
			c.rootFiles[e.Path()] = e.Version()
		}
	}
}

// in returns a tree's version of a file. The file is one that some tree which has been read changes.
func (c *comparison) in(tree files, name string) git.Version {
	if v, changed := tree[name]; changed {
		return v
	}
	return c.rootFiles[name]
}

// between lists the files in which two trees differ, in order.
func (c *comparison) between(a, b files) []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return c.in(a, name) == c.in(b, name) })
}

// mergeBase is empty for commits that share no history.
func (c *comparison) mergeBase(commit string, others ...string) string {
	others = slices.DeleteFunc(slices.Clone(others), func(id string) bool { return id == "" || id == c.format.EmptyTree() })
	if len(others) == 0 {
		return ""
	} else if slices.Contains(others, commit) {
		return commit
	}
	base, err := c.git.Output(c.ctx, append([]string{"merge-base", commit}, others...)...)
	if git.ExitCode(err) != 1 {
		c.fail(err)
	}
	return base
}

// findShared starts from the root, and adds what else of the host's the box has.
func (c *comparison) findShared(otherForks []string) {
	c.shared = files{}
	forks := append([]string{c.root}, otherForks...)
	for i, fork := range otherForks {
		c.eachEdit(fork, forks[:i+1], func(name string, e *edit) {
			c.shared[name], _ = c.merge(e.before, c.in(c.shared, name), e.after) // A conflict shows as the box's change.
		})
	}
	// The box may have rewritten the commits that it started from.
	c.eachEdit(c.Start, forks, func(name string, e *edit) {
		source := c.in(c.head, name)
		if c.Head == "" {
			source = c.in(c.work, name)
		}
		c.shared[name] = e.carry(source, c.in(c.shared, name), always)
	})
	// The host may have taken the box's changes under other commits, as by a squash.
	c.eachEdit(c.host.head.Commit, append(forks, c.Start), func(name string, e *edit) {
		if work := c.in(c.work, name); work != c.rootFiles[name] || c.in(c.head, name) != work {
			for _, source := range append([]git.Version{work}, c.committedVersions(name)...) {
				c.shared[name] = e.carry(source, c.in(c.shared, name), never)
			}
		}
	})
}

// eachEdit visits the changes that a commit has and that the others lack.
func (c *comparison) eachEdit(commit string, others []string, visit func(name string, e *edit)) {
	if commit == "" {
		return
	}
	base := c.mergeBase(commit, others...)
	if base == commit {
		return
	}
	before := c.tree(base)
	after := c.tree(commit)
	for _, name := range c.between(before, after) {
		visit(name, c.edit(c.in(before, name), c.in(after, name)))
	}
}

// committedVersions lists the versions that the box's own commits give a file, newest first.
func (c *comparison) committedVersions(name string) []git.Version {
	if c.history == nil {
		deltas, err := c.git.DiffCommits(c.ctx, c.commits)
		c.fail(err)
		c.history = map[string][]git.Version{}
		for _, delta := range deltas {
			if versions := c.history[delta.Name]; len(versions) < maxVersions && !slices.Contains(versions, delta.To) {
				c.history[delta.Name] = append(versions, delta.To)
			}
		}
	}
	return c.history[name]
}

// findYours reads the user's uncommitted work, and so finds where the agent's changes start.
func (c *comparison) findYours() {
	c.start = maps.Clone(c.shared)
	if c.Plain || c.Base == c.Start {
		return
	}
	before := c.tree(c.Start)
	after := c.tree(c.Base)
	names := c.between(before, after)
	var renames map[string]string
	if slices.ContainsFunc(names, func(name string) bool { return c.in(after, name).Exists() && !c.in(c.work, name).Exists() }) {
		var err error
		renames, err = c.git.Renames(c.ctx, c.Base, c.Work)
		c.fail(err)
	}
	for _, name := range names {
		e := userEdit{c.edit(c.in(before, name), c.in(after, name)), name}
		if moved := renames[name]; moved != "" && !c.untracked[name] && !c.stashed[name] {
			e.inBox = moved
			// Once the move is merged, the user's file has the new name too.
			if c.in(c.shared, moved).Exists() && !c.in(c.shared, name).Exists() {
				name = moved
			}
		}
		c.yours[name] = e
		c.start[name] = c.withYours(name, c.in(c.shared, name))
	}
}

// withYours returns a version of a file with as much of the user's uncommitted work as the box still has.
func (c *comparison) withYours(name string, v git.Version) git.Version {
	e, edited := c.yours[name]
	if !edited {
		return v
	}
	// If the box has stashed the user's lines, those in their place were not made from them.
	return e.carry(c.in(c.work, e.inBox), v, func(int) bool { return !c.stashed[name] })
}

// setAside reports whether the box's files lack a file only because it is ignored now, or in a stash.
func (c *comparison) setAside(name string) bool {
	return !c.in(c.work, name).Exists() && (c.untracked[name] || c.stashed[name] && !c.in(c.shared, name).Exists())
}

// write returns the id of a tree.
func (c *comparison) write(tree files) string {
	changed := files{}
	for _, name := range c.between(tree, nil) {
		changed[name] = tree[name]
	}
	root := c.root
	if root == c.format.EmptyTree() {
		root = ""
	}
	if c.err != nil {
		return ""
	}
	id, err := c.blobs.EditTree(c.ctx, root, changed)
	c.fail(err)
	return id
}

// treeish is write, for a caller that can take a commit for its tree.
func (c *comparison) treeish(tree files) string {
	if len(c.between(tree, nil)) == 0 {
		return c.root
	}
	return c.write(tree)
}
