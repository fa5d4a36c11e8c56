package box

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"agentbox/internal/link"
	"agentbox/internal/store"
	"agentbox/teleport/landing"
	"agentbox/teleport/work"
)

// Repair fixes the box's refs on the host if their objects are missing, as after `git prune` during a landing.
// It wakes no box, and runs no git if the repositories have not changed since the last check.
func (b Boxes) Repair(ctx context.Context, box store.Box) error {
	damaged, err := b.repairOne(ctx, box)
	if len(damaged) == 0 {
		return err
	}
	// The user's git fails until the other boxes of these repositories are repaired too.
	all, _ := b.host.Store.List() // `ls` reports unreadable records.
	for _, other := range all {
		shares := slices.ContainsFunc(other.Repos, func(repo store.Repo) bool { return slices.Contains(damaged, repo.CommonDir) })
		if shares && other.ID != box.ID {
			_, otherErr := b.repairOne(ctx, other)
			err = errors.Join(err, otherErr)
		}
	}
	return err
}

// repairOne returns the git directories in which it found damage.
func (b Boxes) repairOne(ctx context.Context, box store.Box) (damaged []string, err error) {
	if !isCreated(box) {
		return nil, nil
	}
	// This file caches the last check. If it cannot be written, the next command checks again.
	checked := b.host.Store.Path("work", box.ID, "objects-checked")
	before, stable := fingerprint(box)
	if last, _ := os.ReadFile(checked); string(last) == before {
		return nil, nil
	}
	for _, repo := range box.Repos {
		found, err := landing.Damaged(ctx, repo)
		if err != nil {
			return nil, fmt.Errorf("check the refs of box %s: %w", box.Name, err)
		}
		if found {
			damaged = append(damaged, repo.CommonDir)
		}
	}
	if len(damaged) == 0 {
		if stable {
			_ = os.WriteFile(checked, []byte(before), 0o600)
		}
		return nil, nil
	}
	connected, err := b.repairRefs(ctx, box, damaged)
	switch {
	case err == nil:
		return damaged, nil
	case connected && !errors.Is(err, link.ErrLost):
		// A retry would fail in the same way, until something changes.
		after, _ := fingerprint(box)
		_ = os.WriteFile(checked, []byte(after), 0o600)
	default:
		err = fmt.Errorf("%w\n`agentbox start %s` fetches them again", err, box.Name)
	}
	return damaged, fmt.Errorf("repair the refs of box %s: %w", box.Name, err)
}

// fingerprint changes whenever a repository's objects or refs may have. stable is false if it could miss a change.
func fingerprint(box store.Box) (all string, stable bool) {
	var parts []string
	stable = true
	for _, repo := range box.Repos {
		part, partStable := landing.Fingerprint(repo)
		parts = append(parts, part)
		stable = stable && partStable
	}
	return strings.Join(parts, "\n"), stable
}

// repairRefs repairs the box's refs in the given git directories, and reports whether it could connect to the box for objects.
func (b Boxes) repairRefs(ctx context.Context, box store.Box, damaged []string) (connected bool, err error) {
	var client *link.Client
	if box.State == store.Running {
		if c, err := b.host.dial(ctx, box); err == nil {
			defer c.Close()
			client = c.Client
		}
	}
	_, err = b.host.Lander().WithFetcher(ctx, box.ID, client, func(fetcher *landing.Fetcher, box store.Box) (failures error) {
		for _, repo := range box.Repos {
			if slices.Contains(damaged, repo.CommonDir) {
				_, err := fetcher.Repair(ctx, repo)
				failures = errors.Join(failures, err)
			}
		}
		return failures
	})
	if client == nil || err != nil {
		return client != nil, err
	}
	_, err = work.Land(ctx, b.host.Lander(), box.ID, client)
	return true, err
}
