package box

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"syscall"

	"agentbox/app/box/providers"
	"agentbox/internal/ondisk"
	"agentbox/internal/store"
	"agentbox/internal/text"
	"agentbox/provider"
	"agentbox/teleport/landing"
	"agentbox/teleport/work/savedwork"
)

// Installed is one thing that agentbox has put on this machine, or at a provider.
type Installed struct {
	// Kind is relay, checkpoint, snapshot, container, volume, image, skill, mcp, ssh, saved, files or state.
	Kind   string `json:"kind"`
	Name   string `json:"name"`
	Detail string `json:"detail"`
	// Kept is set for what an uninstall leaves in place.
	Kept bool `json:"kept"`

	Remove func(context.Context) error `json:"-"`
}

// Uninstaller finds what an installation has at its providers and in its store.
type Uninstaller struct{ host *Host }

// Uninstaller finds what an installation has at its providers and in its store.
func (h *Host) Uninstaller() Uninstaller { return Uninstaller{host: h} }

// CheckNoBoxes refuses while there is a record of a box, even one that cannot be read.
func (u Uninstaller) CheckNoBoxes() error {
	boxes, unreadable := u.host.Store.List()
	if len(boxes) == 0 {
		return unreadable
	}
	var names []string
	for _, box := range boxes {
		names = append(names, box.Name)
	}
	return fmt.Errorf("agentbox still has %s: %s\nRun `agentbox destroy NAME` for each, which saves its work. `agentbox ls -g` lists them",
		text.Count(len(boxes), "box"), text.Some(names, 10))
}

// AtProviders lists the checkpoints, snapshots, volumes and images, in the order in which to remove them. It refuses if a
// provider still has a machine. It also refuses if a provider that has been used does not answer, unless forget is set:
// nothing could find what is there once the state is gone.
func (u Uninstaller) AtProviders(ctx context.Context, saved []savedwork.Box, forget bool) (all []Installed, err error) {
	// Every resource is labelled with this id, and opening a provider would make one.
	if !ondisk.Exists(u.host.Store.Path("installation")) {
		return nil, nil
	}
	var boxes []store.Box
	for _, s := range saved {
		if s.Box.Provider != "" {
			boxes = append(boxes, s.Box)
		}
	}
	places, err := knownPlaces(u.host, boxes)
	if err != nil {
		return nil, err
	}
	answered := map[string]bool{}
	asked := map[string]bool{}
	// The places on record come first, so that the current place need not answer if the provider was used elsewhere.
	for _, place := range slices.Backward(places) {
		p, err := u.host.Providers.Open(ctx, place.provider, place.place)
		if err == nil && !asked[place.provider+":"+p.Place()] {
			var found []Installed
			found, err = u.atProvider(ctx, place.provider, p)
			all = append(all, found...)
			asked[place.provider+":"+p.Place()] = true
		}
		used := place.onRecord || !answered[place.provider] && ondisk.Exists(u.host.Store.Path("providers", place.provider))
		switch {
		case err == nil:
			answered[place.provider] = true
		case ctx.Err() != nil, errors.As(err, new(machinesLeft)):
			return nil, err
		case used && !forget:
			return nil, fmt.Errorf("%s could not be asked what agentbox has left there: %w\n"+
				"Run this again once it answers. If it is gone for good, pass --forget", place.provider, err)
		}
	}
	return all, nil
}

// machinesLeft is the error for machines that have no record. They may hold work.
type machinesLeft struct {
	provider string
	count    int
}

func (m machinesLeft) Error() string {
	return fmt.Sprintf("%s still has %s with no record\n`agentbox prune` lists and removes them", m.provider, text.Count(m.count, "machine"))
}

func (u Uninstaller) atProvider(ctx context.Context, name string, p provider.Provider) (found []Installed, err error) {
	machines, err := p.List(ctx)
	if err != nil {
		return nil, err
	}
	if len(machines) > 0 {
		return nil, machinesLeft{provider: name, count: len(machines)}
	}
	where := "on " + name
	if providers.IsRemote(p) {
		where += " (" + p.Place() + ")"
	}
	if snapshotter, ok := p.(provider.Snapshotter); ok {
		if found, err = u.snapshots(ctx, snapshotter, where); err != nil {
			return nil, err
		}
	}
	uninstaller, ok := p.(provider.Uninstaller)
	if !ok {
		return found, nil
	}
	resources, err := uninstaller.Installed(ctx)
	for _, resource := range resources {
		found = append(found, Installed{Kind: resource.Kind, Name: resource.Name, Detail: where, Remove: resource.Remove})
	}
	return found, err
}

func (u Uninstaller) snapshots(ctx context.Context, snapshotter provider.Snapshotter, where string) (found []Installed, err error) {
	ids, err := snapshotter.Snapshots(ctx)
	for _, id := range ids {
		item := Installed{Kind: "snapshot", Name: id, Detail: where}
		if checkpoint, err := u.host.Store.Checkpoints.Get(id); err == nil && checkpoint.Ready {
			item = Installed{Kind: "checkpoint", Name: checkpoint.Name, Detail: where + ", of " + checkpoint.Project}
		}
		item.Remove = func(ctx context.Context) error {
			if err := snapshotter.DeleteSnapshot(ctx, id); err != nil {
				return err
			}
			return u.host.Store.Checkpoints.Remove(id)
		}
		found = append(found, item)
	}
	return found, err
}

// SavedWork lists each saved box, and what `undo` needs. All of it is kept unless remove is set.
func (u Uninstaller) SavedWork(saved []savedwork.Box, remove bool) (all []Installed) {
	for _, s := range saved {
		detail := fmt.Sprintf("its work is under %s/ in %s", s.Repos[0].Prefix, s.Box.Project)
		all = append(all, Installed{Kind: "saved", Name: s.Box.Name, Detail: detail, Kept: !remove, Remove: func(ctx context.Context) error {
			return withSavedLock(ctx, u.host.Store, s.Box.ID, s.Remove)
		}})
	}
	if files := u.files(); len(files.SavedWork()) > 0 {
		all = append(all, Installed{
			Kind: "files", Name: u.host.Store.Path(), Detail: "the files of saved boxes, and backups such as those for `undo`", Kept: !remove,
			Remove: func(context.Context) error { return files.RemoveSavedWork() },
		})
	}
	return all
}

// State lists the rest of the store, if there is any. With it goes the empty folder that boxes leave in a git directory.
func (u Uninstaller) State(saved []savedwork.Box) []Installed {
	files := u.files()
	if len(files.State()) == 0 {
		return nil
	}
	remove := func(ctx context.Context) error {
		for _, s := range saved {
			for _, repo := range s.Box.Repos {
				_ = syscall.Rmdir(filepath.Dir(landing.NotesDir(repo))) // This fails if another installation has a box there.
			}
		}
		return files.RemoveState(ctx)
	}
	return []Installed{{Kind: "state", Name: u.host.Store.Path(), Detail: "settings, logins, logs and caches", Remove: remove}}
}

func (u Uninstaller) files() store.Files {
	return store.Files{Store: u.host.Store, Providers: providers.Names()}
}
