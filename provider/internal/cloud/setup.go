package cloud

import (
	"context"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sync/errgroup"

	"agentbox/internal/link"
	"agentbox/internal/text"
	"agentbox/provider"
)

const (
	guestPath = link.GuestDir + "/" + link.GuestName
	hashFile  = link.GuestDir + "/hash"
)

// architectures maps what uname says to what Go does.
var architectures = map[string]string{"x86_64": "amd64", "aarch64": "arm64"}

// requireGuest saves renting a machine that no guest could run on. Only the machine can say which one it needs.
func (p *Provider) requireGuest() error {
	_, err := p.findGuest("amd64")
	if err != nil {
		if _, otherErr := p.findGuest("arm64"); otherErr == nil {
			return nil
		}
	}
	return err
}

func (p *Provider) findGuest(arch string) (provider.Guest, error) {
	guest, err := p.config.Guest(arch)
	if err == nil {
		_, err = os.Stat(guest.Path)
	}
	if err != nil {
		return guest, fmt.Errorf("find the guest for %s: %w", arch, err)
	}
	return guest, nil
}

// setUp takes one script for a machine that lacks nothing, and one more each for the guest and for programs.
func (p *Provider) setUp(ctx context.Context, spec provider.Spec) error {
	report, err := p.run(ctx, spec.ID, toolsScript+settleScript, spec.Hostname(), link.HostnameFile, hashFile)
	if err != nil {
		return fmt.Errorf("set up the machine: %w", err)
	}
	machine := strings.Join(reported(report, "arch"), " ")
	if architectures[machine] == "" {
		return fmt.Errorf("the machine's architecture is %.40q, and boxes need x86_64 or aarch64: choose another size", machine)
	}
	guest, err := p.findGuest(architectures[machine])
	if err != nil {
		return err
	}

	group, ctx := errgroup.WithContext(ctx)
	if strings.Join(reported(report, "guest"), " ") != guest.Hash {
		fmt.Fprintln(p.config.Progress, "Sending agentbox to the machine")
		group.Go(func() error { return p.sendGuest(ctx, spec.ID, guest) })
	}
	group.Go(func() error { return p.install(ctx, spec.ID, reported(report, "lacks")) })
	return group.Wait()
}

func (p *Provider) sendGuest(ctx context.Context, id string, guest provider.Guest) error {
	packed, err := PackGuest(guest.Path)
	if err != nil {
		return fmt.Errorf("read the guest: %w", err)
	}
	uploaded, err := p.upload(ctx, id, packed)
	if err == nil {
		_, err = p.run(ctx, id, guestScript, uploaded, guestPath, guest.Hash, hashFile)
	}
	if err != nil {
		return fmt.Errorf("send the guest to the machine: %w", err)
	}
	return nil
}

// Equip installs the packages, Node and the agents that a machine lacks, and nothing that is one box's own.
func (p *Provider) Equip(ctx context.Context, id string) error {
	report, err := p.run(ctx, id, toolsScript+"echo; report_lacking")
	if err != nil {
		return fmt.Errorf("look over the machine: %w", err)
	}
	return p.install(ctx, id, reported(report, "lacks"))
}

func (p *Provider) install(ctx context.Context, id string, lacking []string) error {
	if len(lacking) == 0 {
		return nil
	}
	names := text.Line(fmt.Sprintf("%.300s", strings.Join(lacking, ", ")))
	fmt.Fprintln(p.config.Progress, "Installing", names)
	if _, err := p.run(ctx, id, toolsScript+equipScript); err != nil {
		return fmt.Errorf("install %s: %w", names, err)
	}
	return nil
}
