package cloud

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"agentbox/internal/link"
	"agentbox/provider"
	"agentbox/provider/internal/rest"
)

// Vendors copy whole disks, private files included. So that raw copy only starts a scratch machine, whose guest never
// boots. The private files are deleted there, and the snapshot is a copy of the scratch machine.
const (
	rawPrefix     = "raw-"
	scratchPrefix = "scratch-"

	// snapshotGrace lets a snapshot request finish after an interruption, so that the clean-up finds what it made.
	snapshotGrace = 5 * time.Second
	// cleanUpTimeout limits work that must be done even after an interruption.
	cleanUpTimeout = 5 * time.Minute
)

// Snapshot leaves the machine running. After a failure, DeleteSnapshot removes whatever is left.
func (p *Provider) Snapshot(ctx context.Context, id, snapshot string, omit []string) error {
	if i := slices.IndexFunc(omit, func(name string) bool { return !path.IsAbs(name) || strings.Contains(name, "\x00") }); i >= 0 {
		return fmt.Errorf("cannot omit %q, which is not an absolute path", omit[i])
	}
	existing, err := p.driver.Snapshots(ctx)
	if err != nil {
		return err
	}
	if slices.Contains(existing, snapshot) {
		return fmt.Errorf("there is already a snapshot %s", snapshot)
	}
	if _, err := p.driver.Run(ctx, id, "sync"); err != nil {
		return fmt.Errorf("write the machine's files to its disk: %w", err)
	}
	if len(omit) == 0 {
		return p.copyAndRestart(ctx, id, snapshot)
	}

	err = p.copyAndRestart(ctx, id, rawPrefix+snapshot)
	if err == nil {
		err = p.copyScrubbed(ctx, snapshot, omit)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTimeout)
	defer cancel()
	return errors.Join(err, p.removeIntermediates(ctx, snapshot))
}

// copyAndRestart copies the disk. If the vendor stopped the machine for that, it starts it again, even after a failure.
func (p *Provider) copyAndRestart(ctx context.Context, id, name string) error {
	fmt.Fprintln(p.config.Progress, "Copying the machine's disk")
	copyErr := p.copyDisk(ctx, id, name)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTimeout)
	defer cancel()
	state, err := p.driver.State(ctx, id)
	if err == nil && state == provider.Stopped {
		err = p.driver.Start(ctx, id)
	}
	if err != nil {
		err = fmt.Errorf("start the machine after its snapshot: %w", err)
	}
	return errors.Join(copyErr, err)
}

func (p *Provider) copyDisk(ctx context.Context, id, name string) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	extended, cancel := rest.WithGrace(ctx, snapshotGrace)
	defer cancel()
	return p.driver.TakeSnapshot(extended, id, name)
}

func (p *Provider) copyScrubbed(ctx context.Context, snapshot string, omit []string) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	fmt.Fprintln(p.config.Progress, "Removing private files from the copy, on a second machine")
	scratch := scratchPrefix + snapshot
	if err := p.driver.Create(ctx, provider.Spec{ID: scratch, Name: scratch, Snapshot: rawPrefix + snapshot}); err != nil {
		return fmt.Errorf("start a second machine from the copy: %w", err)
	}
	if err := p.scrub(ctx, scratch, append([]string{link.BootLog}, omit...)); err != nil {
		return fmt.Errorf("remove private files from the copy: %w", err)
	}
	return p.copyDisk(ctx, scratch, snapshot)
}

func (p *Provider) scrub(ctx context.Context, id string, paths []string) error {
	compressed, err := compress(strings.NewReader(strings.Join(paths, "\x00") + "\x00"))
	if err != nil {
		return err
	}
	list, err := p.upload(ctx, id, compressed)
	if err != nil {
		return err
	}
	// A vendor may lose the exit code, so require the script's own confirmation.
	report, err := p.run(ctx, id, scrubScript, list, guestPath)
	if err == nil && reported(report, "scrubbed") == nil {
		return withOutput(errors.New("the script did not finish"), report)
	}
	return err
}

func (p *Provider) removeIntermediates(ctx context.Context, snapshot string) error {
	return errors.Join(p.driver.Destroy(ctx, scratchPrefix+snapshot), p.driver.DeleteSnapshot(ctx, rawPrefix+snapshot))
}

// Snapshots includes the unfinished ones, of which there is only a raw copy or a scratch machine.
func (p *Provider) Snapshots(ctx context.Context) ([]string, error) {
	names, err := p.driver.Snapshots(ctx)
	if err != nil {
		return nil, err
	}
	machines, err := p.driver.List(ctx)
	if err != nil {
		return nil, err
	}
	var ids []string
	for _, name := range names {
		ids = append(ids, strings.TrimPrefix(name, rawPrefix))
	}
	for _, machine := range machines {
		if id, ok := strings.CutPrefix(machine, scratchPrefix); ok {
			ids = append(ids, id)
		}
	}
	return SortedSet(ids), nil
}

// DeleteSnapshot also removes the raw copy and the scratch machine of an unfinished one.
func (p *Provider) DeleteSnapshot(ctx context.Context, snapshot string) error {
	return errors.Join(p.removeIntermediates(ctx, snapshot), p.driver.DeleteSnapshot(ctx, snapshot))
}
