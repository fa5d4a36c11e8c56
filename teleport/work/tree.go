package work

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"agentbox/internal/git"
	"agentbox/internal/text"
)

// files maps the names of files to their versions. The zero version is a file that does not exist.
type files map[string]git.Version

// tree is a git tree, stored as its differences from the root commit of a comparison.
type tree struct {
	changed files
	// root is shared by all the trees of a comparison. It holds the root's version of every file that any of them changes.
	root files
}

// at returns the tree's version of a file. Some tree of the comparison must change that file, or readRoot must have read it.
func (t tree) at(name string) git.Version {
	if v, changed := t.changed[name]; changed {
		return v
	}
	return t.root[name]
}

func (t tree) set(name string, v git.Version) { t.changed[name] = v }

func (t tree) clone() tree { return tree{changed: maps.Clone(t.changed), root: t.root} }

// diff returns the sorted names of the files in which two trees differ.
func (t tree) diff(other tree) []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(t.changed)), maps.Keys(other.changed))
	return slices.DeleteFunc(text.Unique(names), func(name string) bool { return t.at(name) == other.at(name) })
}

// rootTree returns a new tree with no differences from the root.
func (c *comparison) rootTree() tree { return tree{changed: files{}, root: c.rootFiles} }

// readTree reads a commit or a tree. The id "" is the empty tree.
func (c *comparison) readTree(id string) tree {
	id = cmp.Or(id, c.repo.format.EmptyTree())
	if _, cached := c.trees[id]; !cached {
		deltas, err := c.repo.diffTrees(c.ctx, c.root, id)
		c.Fail(err)
		c.trees[id] = c.rootTree()
		for _, delta := range deltas {
			c.rootFiles[delta.Name] = delta.From
			c.trees[id].set(delta.Name, delta.To)
		}
	}
	return c.trees[id]
}

// hostTree is the tree of the host's HEAD, or the shared tree if the host has no commit.
func (c *comparison) hostTree() tree {
	if c.host.head.Commit == "" {
		return c.shared
	}
	return c.readTree(c.host.head.Commit)
}

// readRoot reads the root's version of the named files, so that tree.at knows them even if no tree changes them.
func (c *comparison) readRoot(names []string) {
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		_, known := c.rootFiles[name]
		return known
	})
	for some := range slices.Chunk(names, 200) {
		entries, err := git.TreeEntries(c.ctx, c.repo.git, c.root, some...)
		c.Fail(err)
		for _, e := range entries {
			c.rootFiles[e.Path()] = e.Version()
		}
	}
}

// writeTree stores a tree in git, and returns its id.
func (c *comparison) writeTree(t tree) string {
	changed := files{}
	for _, name := range t.diff(c.rootTree()) {
		changed[name] = t.at(name)
	}
	root := c.root
	if root == c.repo.format.EmptyTree() {
		root = ""
	}
	if c.Err != nil {
		return ""
	}
	id, err := c.Blobs.EditTree(c.ctx, root, changed)
	c.Fail(err)
	return id
}

// treeish is like writeTree, but returns the root commit for a tree that equals it.
func (c *comparison) treeish(t tree) string {
	if len(t.diff(c.rootTree())) == 0 {
		return c.root
	}
	return c.writeTree(t)
}

// diffTrees is git.DiffTrees with a cache.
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

// renamesSince maps each file of a commit that the box has moved to its current name.
func (c *comparison) renamesSince(commit string) map[string]string {
	renames, err := git.Renames(c.ctx, c.repo.git, commit, c.repo.Work)
	c.Fail(err)
	return renames
}
