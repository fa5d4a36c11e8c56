package teleport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"agentbox/internal/git"
)

// unsaved lists all the work in a teleported repository: first its own, then that of each
// repository that has been made inside it since.
func (w Workspace) unsaved(ctx context.Context, path string) ([]holding, error) {
	residents, err := w.residents()
	if err != nil {
		return nil, err
	}
	search := workSearch{workspace: w, seen: map[string]bool{}}
	for _, r := range residents {
		if repo, err := w.repo(ctx, r.Path); err == nil {
			search.seen[repo.GitDir] = true
		}
	}
	repo, err := w.repo(ctx, path)
	if files, _ := os.ReadDir(repo.Dir); errors.Is(err, errRemoved) && len(files) == 0 {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	own, nested, err := allWork(ctx, repo)
	if err != nil {
		return nil, err
	}
	search.found = []holding{own}
	// A folder that came without git may have been given one.
	err = search.visit(ctx, append(nested, repo.Dir))
	return search.found, err
}

// allWork lists a repository's branches, tags and stashes, and commits what is uncommitted in each
// of its work trees. It also returns the folders in them that may be repositories.
func allWork(ctx context.Context, repo git.Repo) (h holding, nested []string, err error) {
	trees, err := workTrees(ctx, repo)
	if err != nil {
		return h, nil, err
	}
	uncommitted := map[string]string{}
	for i, tree := range trees {
		work, err := snapshotOf(ctx, tree)
		if err != nil {
			return h, nil, err
		}
		if i > 0 {
			uncommitted[fmt.Sprint("worktrees/", i)] = work.commit
		} else if changed, err := work.differs(ctx, tree); err != nil {
			return h, nil, err
		} else if changed {
			uncommitted["work"] = work.commit
		}
		for _, dir := range work.nested {
			nested = append(nested, filepath.Join(tree.Dir, dir))
		}
	}

	if h, err = holdingOf(ctx, repo, "--heads", "--tags"); err != nil {
		return h, nil, err
	}
	maps.Copy(h.Refs, uncommitted)
	stashes, err := repo.Pipe(ctx, nil, "stash", "list", "--format=%H")
	for i, id := range git.Split(stashes, '\n') {
		h.Refs[fmt.Sprint("stashes/", i)] = id
	}
	return h, nested, err
}

// differs reports whether the snapshot holds anything that its head does not.
func (w work) differs(ctx context.Context, repo git.Repo) (bool, error) {
	if w.commit == w.head {
		return false, nil
	}
	index := w.commit + "^2"
	if w.head == "" {
		index = w.commit + "^"
	}
	trees, err := repo.Objects(ctx, w.commit+"^{tree}", index+"^{tree}", cmp.Or(w.head, "HEAD")+"^{tree}")
	if err != nil || w.head == "" {
		return err == nil && trees[0].Size+trees[1].Size > 0, err
	}
	return trees[0] != trees[2] || trees[1] != trees[2], nil
}

// workTrees lists repo and then its linked worktrees.
func workTrees(ctx context.Context, repo git.Repo) ([]git.Repo, error) {
	trees := []git.Repo{repo}
	out, err := repo.Pipe(ctx, nil, "worktree", "list", "--porcelain")
	if err != nil {
		return nil, err
	}
	for _, line := range git.Split(out, '\n')[1:] {
		if dir, ok := strings.CutPrefix(line, "worktree "); ok && dir != repo.Dir {
			linked, found, err := locateNested(ctx, dir)
			if err != nil {
				return nil, err
			} else if found {
				trees = append(trees, linked.Git())
			}
		}
	}
	return trees, nil
}

// workSearch looks for repositories that were made in the box, and have work that is nowhere else.
type workSearch struct {
	workspace Workspace
	seen      map[string]bool
	found     []holding
}

func (s *workSearch) visit(ctx context.Context, dirs []string) error {
	for _, dir := range dirs {
		located, ok, err := locateNested(ctx, dir)
		if err != nil {
			return err
		} else if !ok || s.seen[located.CommonDir] {
			continue
		}
		s.seen[located.CommonDir] = true
		h, nested, err := allWork(ctx, located.Git())
		if err != nil {
			return err
		}
		// A clone that nothing was added to can be cloned again.
		var ours []string
		for name, id := range h.Refs {
			if !strings.HasPrefix(name, "tags/") {
				ours = append(ours, id)
			}
		}
		unpushed, err := located.Git().Pipe(ctx, git.Join(ours, '\n'), "rev-list", "-1", "--stdin", "--not", "--remotes")
		if err != nil {
			return err
		}
		if unpushed != "" {
			h.GitDir, h.Path = located.CommonDir, strings.TrimPrefix(dir, s.workspace.Dir+"/")
			s.found = append(s.found, h)
		}
		if err := s.visit(ctx, nested); err != nil {
			return err
		}
	}
	return nil
}
