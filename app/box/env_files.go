package box

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"time"

	"agentbox/internal/guestapi"
	"agentbox/internal/link"
	"agentbox/internal/privatefile"
	"agentbox/internal/store"
	"agentbox/internal/text"
	"agentbox/teleport/carry"
)

// envRefreshTimeout keeps one box that does not answer from holding up the others.
const envRefreshTimeout = 2 * time.Minute

// EnvRefresh brings the env files of one existing box in line with the host's.
type EnvRefresh struct {
	host *Host
	box  store.Box
	// plan holds the files that the box is to have, archive their content, and sent their digests.
	plan    carry.Plan
	archive []byte
	sent    carry.Sent
	// unwanted names the files that the box was given, and is not to have.
	unwanted []string
}

// EnvReport names the files of an EnvRefresh, by what became of them.
type EnvReport struct {
	Added, Updated, Removed []string
	// Conflicts have content of the box's own, and other content on the host that the box has not had.
	Conflicts []string
	// Edited have content of the box's own too, and the host has nothing new for them.
	Edited []string
	// Restarted names tasks and services.
	Restarted []string
}

// PlanEnvRefresh reads the chosen env files for a box, and those among requested that the box has had approved. Such a
// file is as the repository asks for it, and is never one of the declined, which are to be removed.
func (ps Projects) PlanEnvRefresh(p Project, box store.Box, chosen, requested carry.Plan, declined []string) (*EnvRefresh, error) {
	setup, err := readSetup(ps.host.Store, box.ID)
	if err != nil {
		return nil, err
	}
	given := slices.DeleteFunc(slices.Clone(requested), func(item carry.Item) bool {
		return !p.Approves(requested) && !slices.Contains(setup.Carried, item.Digest())
	})
	givenNames := given.InWorkspace()
	r := &EnvRefresh{host: ps.host, box: box}
	for _, item := range slices.Concat(chosen.Without(givenNames), given) {
		if names := (carry.Plan{item}).InWorkspace(); !item.Folder && len(names) == 1 && privatefile.IsEnvFile(names[0]) {
			r.plan = append(r.plan, item)
		}
	}
	for _, name := range declined {
		if box.Carried[name] != "" && !slices.Contains(givenNames, name) {
			r.unwanted = append(r.unwanted, name)
		}
	}
	var archive bytes.Buffer
	r.sent, err = r.plan.Write(&archive, placeholders(box), p.File.Replacements)
	r.archive = archive.Bytes()
	return r, err
}

func readSetup(state store.Store, id string) (setup store.Setup, _ error) {
	if err := state.Documents.Read(id, store.SetupDocument, &setup); !errors.Is(err, fs.ErrNotExist) {
		return setup, err
	}
	return setup, nil
}

// Outdated names the files that the host has added, changed or withdrawn since the box was given its own.
func (r *EnvRefresh) Outdated() []string {
	names := slices.Clone(r.unwanted)
	for name, digest := range r.sent.Digests {
		if r.box.Carried[name] != digest {
			names = append(names, name)
		}
	}
	return text.Unique(names)
}

// Apply changes the files in a running box. It replaces content of the box's own only in the files named by force.
// If it has written any file, it retries the box's failed tasks and restarts its services.
func (r *EnvRefresh) Apply(ctx context.Context, force []string) (report EnvReport, err error) {
	if len(r.plan) == 0 && len(r.unwanted) == 0 {
		return report, nil
	}
	// The lock keeps a destroy or another refresh from reading the records while they differ from the box.
	box, unlock, err := r.host.Store.Hold(ctx, r.box.ID, store.Lifecycle)
	if err != nil {
		return report, err
	}
	defer unlock()
	if box.State != store.Running {
		return report, fmt.Errorf("it is %s now", box.State)
	}
	err = r.host.withConnection(ctx, box, envRefreshTimeout, func(ctx context.Context, c *Connection) (err error) {
		if report, err = r.send(ctx, c, force); err != nil || len(report.Added)+len(report.Updated) == 0 {
			return err
		}
		if report.Restarted, err = restartUnits(ctx, c); err != nil {
			return fmt.Errorf("restart its services: %w", err)
		}
		return nil
	})
	return report, err
}

func (r *EnvRefresh) send(ctx context.Context, c *Connection, force []string) (report EnvReport, err error) {
	setup, err := readSetup(r.host.Store, c.Box.ID)
	if err != nil {
		return report, err
	}
	changes := r.changes(c.Box, setup, force)
	request, err := json.Marshal(changes)
	if err != nil {
		return report, err
	}
	// The relay must recognise a file in a push from the moment that the box can read it.
	if err := r.recordSetup(setup); err != nil {
		return report, err
	}
	outcomes, err := guestapi.RefreshEnv.Stream(ctx, c.Client, link.None{}, func(stream io.ReadWriteCloser) error {
		_, err := stream.Write(slices.Concat(request, r.archive))
		return err
	})
	if err != nil {
		return report, err
	}
	if len(outcomes) != len(changes) {
		return report, fmt.Errorf("the box reported on %d files, not %d", len(outcomes), len(changes))
	}
	carried := map[string]string{}
	maps.Copy(carried, c.Box.Carried)
	for i, change := range changes {
		name := string(change.Name)
		report.add(change, outcomes[i], carried[name])
		switch {
		case outcomes[i] == guestapi.EnvKept:
		case change.Digest == "":
			delete(carried, name)
		default:
			carried[name] = change.Digest
		}
	}
	return report, c.update(ctx, func(box *store.Box) { box.Carried = carried })
}

func (r *EnvRefresh) changes(box store.Box, setup store.Setup, force []string) (changes []guestapi.EnvChange) {
	for _, name := range text.Unique(slices.Concat(r.plan.InWorkspace(), r.unwanted)) {
		change := guestapi.EnvChange{Name: text.Exact(name), Digest: r.sent.Digests[name], Force: slices.Contains(force, name)}
		// A file that was recorded, but that the box has never taken, is not the host's to replace.
		if digest := box.Carried[name]; digest != "" {
			change.Given = []string{digest}
			for _, file := range setup.Files {
				if file.Path == path.Join(link.Workspace, name) {
					change.Given = append(change.Given, file.SHA256)
				}
			}
		}
		changes = append(changes, change)
	}
	return changes
}

// recordSetup adds the files to those that the box may have, and that a restore carries again.
func (r *EnvRefresh) recordSetup(setup store.Setup) error {
	for _, item := range r.plan {
		setup.Carried = append(setup.Carried, item.Digest())
	}
	setup.Carried = text.Unique(setup.Carried)
	for _, file := range r.sent.Files {
		if !slices.Contains(setup.Files, file) {
			setup.Files = append(setup.Files, file)
		}
	}
	return r.host.Store.Documents.Write(r.box.ID, store.SetupDocument, setup)
}

// add notes an outcome. given is the digest of the version that the box last had from the host.
func (r *EnvReport) add(change guestapi.EnvChange, outcome guestapi.EnvOutcome, given string) {
	name := string(change.Name)
	switch outcome {
	case guestapi.EnvAdded:
		r.Added = append(r.Added, name)
	case guestapi.EnvUpdated:
		r.Updated = append(r.Updated, name)
	case guestapi.EnvRemoved:
		r.Removed = append(r.Removed, name)
	case guestapi.EnvKept:
		if change.Digest == "" || change.Digest == given {
			r.Edited = append(r.Edited, name)
		} else {
			r.Conflicts = append(r.Conflicts, name)
		}
	}
}

// restartUnits runs the failed tasks again, and restarts the services, which read their env files when they start.
func restartUnits(ctx context.Context, c *Connection) (names []string, _ error) {
	units, err := c.Services().Units(ctx)
	if err != nil {
		return nil, err
	}
	var actions []guestapi.UnitAction
	for _, unit := range units {
		if unit.State == guestapi.Failed {
			actions = append(actions, guestapi.UnitAction{Action: guestapi.RunTask, Unit: unit.Name})
			names = append(names, unit.Name)
		} else if unit.Kind == guestapi.Service && unit.State != guestapi.Stopped {
			names = append(names, unit.Name)
		}
	}
	for _, action := range append(actions, guestapi.UnitAction{Action: guestapi.Restart}) {
		if _, err := guestapi.ControlUnit.Call(ctx, c.Client, action); err != nil {
			return nil, err
		}
	}
	return names, nil
}
