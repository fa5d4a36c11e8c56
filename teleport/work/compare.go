package work

import (
	"cmp"
	"context"
	"maps"
	"slices"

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
	// sharedByCommits is the same for its HEAD, without its uncommitted files.
	// sharedByID is only what it has in the very same commits.
	sharedByCommits, sharedByID files
	// formerEdits holds the edits of the former commits, by file.
	formerEdits map[string][]*edit
	// start is shared, with as much of the user's uncommitted work as the box still has.
	// The agent's changes are those from start to work.
	start files
	// yours is the user's uncommitted work as it was teleported, by file.
	yours map[string]userEdit

	stashed, untracked map[string]bool
	// history and applied are read when they are first needed.
	history map[string][]git.Version
	applied map[string]appliedFile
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
		Repo: r, texts: &texts{ctx: ctx, runner: r.git, blobs: git.OpenBlobs(r.git, r.format), missing: map[string]bool{}},
		rootFiles: files{}, trees: map[string]files{}, yours: map[string]userEdit{}, formerEdits: map[string][]*edit{},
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
	deltas, err := git.DiffTrees(ctx, r.git, from, to)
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
		entries, err := git.TreeEntries(c.ctx, c.git, c.root, some...)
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
		renames, err = git.Renames(c.ctx, c.git, c.Base, c.Work)
		c.fail(err)
	}
	for _, name := range names {
		e := userEdit{edit: c.edit(c.in(before, name), c.in(after, name)), inBox: name}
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
