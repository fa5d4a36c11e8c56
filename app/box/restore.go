package box

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"agentbox/internal/store"
	"agentbox/internal/text"
	"agentbox/provider"
	"agentbox/teleport"
	"agentbox/teleport/carry"
	"agentbox/teleport/work/savedwork"
)

// Restore makes a saved box again, as it was where options do not say otherwise. The new box has
// an id of its own. The saved one is removed once the new one runs, and stays as it is if that fails.
func Restore(ctx context.Context, h *Host, saved savedwork.Box, options CreateOptions) (*Connection, error) {
	if record, err := h.Store.Get(saved.Box.ID); err == nil && record.State == store.Saved {
		if _, err := h.Lifecycle().Destroy(ctx, record, false); err != nil && !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
	}
	unlock, err := h.Store.LockSaved(ctx, saved.Box.ID)
	if err != nil {
		return nil, err
	}
	defer unlock()
	// Another command may have restored or removed it meanwhile.
	if saved, err = h.Saved().Find(ctx, saved.Box.Project, saved.Box.ID); err != nil {
		return nil, err
	}
	options.Teleport.Name = cmp.Or(options.Teleport.Name, saved.Box.Name)
	if h.Store.CheckFree(options.Teleport.Name) != nil {
		return nil, fmt.Errorf("there is already a box named %s\nGive the restored one another name with --name", options.Teleport.Name)
	}
	c := &creation{host: h, CreateOptions: options, saved: &saved}
	var connection *Connection
	err = c.recorded(ctx, func() (err error) {
		if err := c.inheritUsage(); err != nil {
			return err
		}
		connection, err = c.build(ctx)
		return err
	})
	if err != nil {
		return nil, err
	}
	c.reportRestored()
	// Commits that do not land now do so when the relay next asks.
	_ = connection.Work().Land(ctx)
	if saved.HasStrayArchive() {
		h.Notice("%s stays: it has private files that could not be restored.", saved.Dir())
	} else if err := saved.Remove(ctx); err != nil {
		h.Notice("The saved box %s could not be removed: %v", saved.Box.ID, err)
	}
	return connection, nil
}

// inheritUsage keeps a restored box from spending its budget a second time. One that the user has just given starts from zero.
func (c *creation) inheritUsage() error {
	old, err := c.host.Store.Usage(c.saved.Box.ID)
	if err != nil || old.Total() == 0 || c.Budget > 0 {
		return err
	}
	return c.host.Store.PutUsage(store.Usage{Box: c.box.ID, Name: c.box.Name, Project: c.box.Project, Earlier: old.Total()})
}

// reportRestored says in what the new box differs from the saved one.
func (c *creation) reportRestored() {
	for _, notice := range c.capture.(*savedwork.Restoration).Notices {
		c.host.Notice("%s", notice)
	}
	missing := slices.DeleteFunc(slices.Sorted(maps.Keys(c.saved.Box.Carried)), func(name string) bool {
		return slices.Contains(c.Teleport.Carried, name) || slices.Contains(c.saved.CarriedChanged, text.Exact(name))
	})
	if len(missing) > 0 {
		c.host.Notice("The box had been given %s, which it does not get again.", text.Some(missing, 10))
	}
}

// takeAfterSaved makes the box like the saved one, where the user has not chosen otherwise.
func (c *creation) takeAfterSaved() {
	if c.saved == nil {
		return
	}
	old := c.saved.Box
	c.supervise = true
	c.box.LeftWorktree = old.LeftWorktree
	c.box.Readable = old.Readable
	c.box.Agent = old.Agent
	c.box.Budget = cmp.Or(c.Budget, old.Budget)
	c.box.Priority = cmp.Or(c.Priority, old.Priority)
	c.box.Carried = old.Carried
	c.Carry = c.Carry.Without(text.Convert[string](c.saved.CarriedChanged))
	// Refs alone say nothing of the machine.
	if old.Provider == "" {
		c.Checkpoint = NoCheckpoint
		return
	}
	// A provider that the user names is the one that they use now, wherever the box was.
	if c.CreateOptions.Provider != "" {
		old.Place = ""
	}
	// An earlier release did not record a box's limits, which most likely came from the settings.
	if c.saved.Setup.Version == 0 {
		c.Suggested = provider.Spec{MemoryMiB: c.Project.Settings.MemoryMiB, CPUs: c.Project.Settings.CPUs}
	}
	c.takeAfter(old)
	if c.CreateOptions.Provider == old.Provider {
		c.Machine.MemoryMiB = cmp.Or(c.Machine.MemoryMiB, c.saved.Setup.MemoryMiB)
		c.Machine.CPUs = cmp.Or(c.Machine.CPUs, c.saved.Setup.CPUs)
		c.Machine.DiskMiB = cmp.Or(c.Machine.DiskMiB, c.saved.Setup.DiskMiB)
	}
}

// recordSetup notes what restoring the box will need, and its record does not say.
func (c *creation) recordSetup(carried ...store.CarriedFile) error {
	files, err := c.withInheritedFiles(carried)
	if err != nil {
		return err
	}
	setup := store.Setup{
		Version: store.DocumentVersion, MemoryMiB: c.Machine.MemoryMiB, CPUs: c.Machine.CPUs, DiskMiB: c.Machine.DiskMiB, Carried: c.approved,
		Files: files,
	}
	return c.host.Store.WriteDocument(c.box.ID, store.SetupDocument, setup)
}

// CarriedBefore divides what the project would carry now into what the user had let a saved box have, and the rest.
// A source that now leads to another file is among the rest.
func (ps Projects) CarriedBefore(ctx context.Context, project Project, saved savedwork.Box) (approved, rest carry.Plan, err error) {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(saved.Box.Carried)), func(name string) bool { return !teleport.IsEnvFile(name) })
	env, err := PlanEnvFiles(project, names)
	if err != nil {
		return nil, nil, err
	}
	asked, err := ps.PlanCarry(ctx, project)
	if err != nil {
		return nil, nil, err
	}
	remembered := project.Answers.CarryApproved && project.Answers.Carry == asked.Digest()
	wasGiven := func(item carry.Item) bool { return slices.Contains(saved.Setup.Carried, item.Digest()) }
	for _, item := range env {
		// Of a box from an earlier release, only the names are known.
		inPlace := saved.Setup.Version == 0 && strings.HasPrefix(item.Source, project.Root+"/")
		isAsked := slices.ContainsFunc(asked, func(other carry.Item) bool { return other.Dest == item.Dest })
		if !isAsked && (inPlace || wasGiven(item)) {
			approved = append(approved, item)
		}
	}
	for _, item := range asked {
		if remembered || wasGiven(item) {
			approved = append(approved, item)
		} else {
			rest = append(rest, item)
		}
	}
	return approved, rest, nil
}
