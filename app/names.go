package app

import (
	"context"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"agentbox/app/box"
	"agentbox/internal/agent"
	"agentbox/internal/git"
	"agentbox/internal/store"
	"agentbox/internal/text"
	"agentbox/schema"
	"agentbox/teleport"
	"agentbox/teleport/work/savedwork"
)

// Names lists what the user can name in a command, for completions and suggestions. It starts no relay and no box,
// and reports no error: what cannot be read is left out.
type Names struct {
	host *box.Host
	dir  string
}

// Name is a name with a short description, which may be empty. Both may come from a box or a repository.
type Name struct{ Name, About string }

// Plain makes Names that have no description.
func Plain(names ...string) (plain []Name) {
	for _, name := range names {
		plain = append(plain, Name{Name: name})
	}
	return plain
}

// OpenNames returns the names as seen from the folder dir.
func OpenNames(dir string) (Names, error) {
	host, err := box.Open(io.Discard)
	if err != nil {
		return Names{}, err
	}
	dir, err = git.RealPath(dir)
	return Names{host: host, dir: dir}, err
}

func (n Names) records() []store.Box {
	boxes, _ := n.host.Store.List()
	return boxes
}

// root is empty outside a project.
func (n Names) root(ctx context.Context) string {
	project, _ := teleport.Locate(ctx, n.dir)
	return project.Root
}

// InProjectOf returns the names as seen from a box's project. An unknown box changes nothing.
func (n Names) InProjectOf(reference string) Names {
	if b, found := box.Pick(n.records(), n.dir, reference); found {
		n.dir = b.Project
	}
	return n
}

// Boxes lists the living boxes of all projects.
func (n Names) Boxes(context.Context) (names []Name) {
	for _, b := range n.records() {
		names = append(names, Name{Name: b.Name, About: b.Project})
	}
	return names
}

// OnlyBox is the name of the project's only box, or "".
func (n Names) OnlyBox() string {
	b, _ := box.Pick(n.records(), n.dir, "")
	return b.Name
}

// SavedBoxes lists the destroyed boxes whose work is saved.
func (n Names) SavedBoxes(ctx context.Context) (names []Name) {
	all, _ := savedwork.List(ctx, n.host.Store)
	for _, saved := range all {
		names = append(names, Name{Name: saved.Box.Name, About: "saved, " + saved.Box.Project})
	}
	return names
}

// Checkpoints lists those of the project.
func (n Names) Checkpoints(ctx context.Context) (names []Name) {
	root := n.root(ctx)
	if root == "" {
		return nil
	}
	checkpoints, _ := n.host.CheckpointsOf(root).List()
	for _, c := range checkpoints {
		names = append(names, Name{Name: c.Name, About: "on " + c.Provider})
	}
	return names
}

// refsUnder lists the project's refs that start with prefix, without it.
func (n Names) refsUnder(ctx context.Context, prefix string) []string {
	refs, _ := git.ListRefs(ctx, git.Repo{Dir: n.dir}, prefix)
	names := slices.Sorted(maps.Keys(text.Under(refs, prefix)))
	return slices.DeleteFunc(names, func(name string) bool { return path.Base(name) == "HEAD" })
}

// Remotes lists the project's git remotes.
func (n Names) Remotes(ctx context.Context) []Name {
	out, _ := git.Repo{Dir: n.dir}.Output(ctx, "remote")
	return Plain(git.Split(out, '\n')...)
}

// Branches lists what `git switch` takes: the local branches, and those of the remotes under their own names.
func (n Names) Branches(ctx context.Context) []Name {
	names := Plain(n.refsUnder(ctx, "refs/heads/")...)
	tracking := n.refsUnder(ctx, "refs/remotes/")
	for _, remote := range n.Remotes(ctx) {
		for _, ref := range tracking {
			if branch, ok := strings.CutPrefix(ref, remote.Name+"/"); ok {
				names = append(names, Name{Name: branch, About: "on " + remote.Name})
			}
		}
	}
	return names
}

// Refs lists the branches, the remote-tracking branches and the tags.
func (n Names) Refs(ctx context.Context) []Name {
	return slices.Concat(n.Branches(ctx), Plain(n.refsUnder(ctx, "refs/remotes/")...), Plain(n.refsUnder(ctx, "refs/tags/")...))
}

// Repos lists the paths of the repositories that the project's boxes have.
func (n Names) Repos(context.Context) (names []Name) {
	for _, b := range box.InProject(n.records(), n.dir) {
		for _, repo := range b.Repos {
			names = append(names, Name{Name: repo.Path})
		}
	}
	return names
}

// Units lists the tasks and services of the project's agentbox.yaml.
func (n Names) Units(ctx context.Context) []Name {
	file := n.projectFile(ctx)
	return Plain(slices.Concat(slices.Sorted(maps.Keys(file.Services)), slices.Sorted(maps.Keys(file.Tasks)))...)
}

// Services lists the services of the project's agentbox.yaml.
func (n Names) Services(ctx context.Context) []Name {
	return Plain(slices.Sorted(maps.Keys(n.projectFile(ctx).Services))...)
}

func (n Names) projectFile(ctx context.Context) *schema.File {
	root := n.root(ctx)
	file, err := schema.Load(root)
	if root == "" || err != nil {
		return &schema.File{}
	}
	return file
}

// Agents lists the built-in agents, and those in the user's settings.
func (n Names) Agents(ctx context.Context) []Name {
	settings, _ := schema.LoadSettings(n.host.Store.Path(), n.root(ctx), nil)
	return Plain(slices.Concat(agent.Names(), slices.Sorted(maps.Keys(settings.Agents)))...)
}

// Approvals lists the ids of the questions that wait for the user.
func (n Names) Approvals(ctx context.Context) (names []Name) {
	questions, _ := n.host.Relay.Questions(ctx, "")
	for _, q := range questions {
		names = append(names, Name{Name: q.ID, About: q.Name + ": " + q.Title})
	}
	return names
}

// Files lists a folder of a running box, as `agentbox cp` names it. The name of a folder ends with a slash.
func (n Names) Files(ctx context.Context, reference, folder string) []Name {
	b, found := box.Pick(n.records(), n.dir, reference)
	if !found {
		return nil
	}
	c, err := n.host.Peek(ctx, b)
	if err != nil {
		return nil
	}
	defer c.Close()
	return Plain(c.EntryNames(ctx, folder)...)
}
