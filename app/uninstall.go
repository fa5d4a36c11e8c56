package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"agentbox/app/box"
	"agentbox/fork"
	"agentbox/internal/agent"
	"agentbox/relay"
)

// UninstallOptions are the flags of `agentbox uninstall`.
type UninstallOptions struct {
	DryRun, Yes bool
	// Saved also removes the saved work of destroyed boxes, and what undo needs.
	Saved bool
	// Forget goes on without a provider that does not answer.
	Forget bool
}

// Uninstall finds all that agentbox has put on this machine, passes it to list, and removes it once the user agrees.
// It refuses while there is a box. The program itself stays, since a package manager may own it.
func (in Installation) Uninstall(ctx context.Context, ui UI, options UninstallOptions, list func([]box.Installed) error) error {
	items, err := findInstalled(ctx, in.host, options)
	if err != nil {
		return err
	}
	if err := list(items); err != nil {
		return err
	}
	toRemove := slices.DeleteFunc(slices.Clone(items), func(item box.Installed) bool { return item.Kept })
	switch {
	case len(toRemove) == 0:
		notify(ui, "There is nothing to remove.")
	case options.DryRun:
		return nil
	default:
		if yes, err := confirmUnless(ctx, ui, options.Yes, "Remove these?", "remove these"); !yes {
			return err
		}
		// A box may have been made while the question waited.
		if err := in.host.Uninstaller().CheckNoBoxes(); err != nil {
			return err
		}
		if err := removeInstalled(ctx, toRemove); err != nil {
			return err
		}
		notify(ui, "Uninstalled.")
	}
	if slices.ContainsFunc(items, func(item box.Installed) bool { return item.Kept && item.Kind != "skill" }) {
		notify(ui, "Your saved work stays, and `agentbox restore` still opens it. `agentbox uninstall --saved` removes it.")
	}
	notify(ui, "The program stays: delete %s and the agentbox-linux-* files beside it, or remove its package.", in.host.Relay.Program.Path)
	return nil
}

// findInstalled returns the items in the order in which to remove them. The state is last.
func findInstalled(ctx context.Context, host *box.Host, options UninstallOptions) ([]box.Installed, error) {
	uninstaller := host.Uninstaller()
	if err := uninstaller.CheckNoBoxes(); err != nil {
		return nil, err
	}
	saved, err := host.Saved().ListAll(ctx, workingDir())
	if err != nil {
		host.Notice("%v", err)
	}
	atProviders, err := uninstaller.AtProviders(ctx, saved, options.Forget)
	if err != nil {
		return nil, err
	}
	ofAgents, err := installedInAgents()
	if err != nil {
		return nil, err
	}
	inSSHConfig, err := installedInSSHConfig(host)
	if err != nil {
		return nil, err
	}
	return slices.Concat(runningRelay(ctx, host), atProviders, ofAgents, inSSHConfig, uninstaller.SavedWork(saved, options.Saved), uninstaller.State(saved)), nil
}

func runningRelay(ctx context.Context, host *box.Host) []box.Installed {
	status, err := host.Relay.Status(ctx)
	if errors.Is(err, relay.ErrNotRunning) {
		return nil
	}
	stop := func(ctx context.Context) error {
		_, err := Relay{host: host}.Stop(ctx)
		return err
	}
	return []box.Installed{{Kind: "relay", Name: fmt.Sprint("process ", status.PID), Detail: "runs in the background", Remove: stop}}
}

func installedInAgents() (items []box.Installed, err error) {
	skills, err := fork.InstalledSkills()
	if err != nil {
		return nil, err
	}
	for _, skill := range skills {
		item := box.Installed{Kind: "skill", Name: skill.Path, Detail: "of " + skill.Agent.Title, Kept: skill.Edited}
		if skill.Edited {
			item.Detail += "; you have edited it"
		}
		item.Remove = func(context.Context) error {
			// Two agents may share a folder of skills through a link, so the file may be gone already.
			err := os.RemoveAll(skill.Path)
			_ = syscall.Rmdir(filepath.Dir(skill.Path)) // It stays if the user has put other files there.
			return err
		}
		items = append(items, item)
	}
	for _, which := range agent.All {
		for _, registration := range which.Registrations() {
			detail := "the server " + agent.OwnServer + " of " + which.Title
			items = append(items, box.Installed{Kind: "mcp", Name: registration.File, Detail: detail, Remove: registration.Remove})
		}
	}
	return items, nil
}

func installedInSSHConfig(host *box.Host) ([]box.Installed, error) {
	entries, err := host.SSH().Entries()
	if err != nil {
		return nil, err
	}
	if present, err := entries.Present(); !present {
		return nil, err
	}
	remove := func(context.Context) error { return entries.Remove() }
	return []box.Installed{{Kind: "ssh", Name: entries.File(), Detail: "the lines that lead ssh and editors to boxes", Remove: remove}}, nil
}

// removeInstalled goes on after a failure, but then keeps the store: a second run needs it to find what is left.
func removeInstalled(ctx context.Context, items []box.Installed) (failures error) {
	for _, item := range items {
		inStore := item.Kind == "files" || item.Kind == "state"
		if failures != nil && inStore {
			return fmt.Errorf("%w\n%s stays, so that `agentbox uninstall` can finish once that is fixed", failures, item.Name)
		}
		if err := item.Remove(ctx); err != nil {
			failures = errors.Join(failures, fmt.Errorf("remove %s %s: %w", item.Kind, item.Name, err))
		}
	}
	return failures
}
