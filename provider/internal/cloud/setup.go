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

// Architectures maps the output of uname -m to GOARCH.
var Architectures = map[string]string{"x86_64": "amd64", "aarch64": "arm64"}

// requireGuest fails if there is no guest for any architecture, before a machine is rented.
// Which one is needed is known only once the machine runs.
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

// setUp runs one script on a machine that has everything. Uploading the guest and installing programs each take one more.
func (p *Provider) setUp(ctx context.Context, spec provider.Spec) error {
	report, err := p.run(ctx, spec.ID, toolsScript+configureScript, spec.Hostname(), link.HostnameFile, hashFile)
	if err != nil {
		return fmt.Errorf("set up the machine: %w", err)
	}
	machine := strings.Join(reported(report, "arch"), " ")
	if Architectures[machine] == "" {
		return fmt.Errorf("the machine's architecture is %.40q, and boxes need x86_64 or aarch64: choose another size", machine)
	}
	guest, err := p.findGuest(Architectures[machine])
	if err != nil {
		return err
	}

	group, ctx := errgroup.WithContext(ctx)
	if strings.Join(reported(report, "guest"), " ") != guest.Hash {
		fmt.Fprintln(p.config.Progress, "Sending agentbox to the machine")
		group.Go(func() error { return p.uploadGuest(ctx, spec.ID, guest) })
	}
	group.Go(func() error { return p.install(ctx, spec.ID, reported(report, "lacks")) })
	return group.Wait()
}

func (p *Provider) uploadGuest(ctx context.Context, id string, guest provider.Guest) error {
	compressed, err := CompressGuest(guest.Path)
	if err != nil {
		return fmt.Errorf("read the guest: %w", err)
	}
	uploaded, err := p.upload(ctx, id, compressed)
	if err == nil {
		_, err = p.run(ctx, id, guestScript, uploaded, guestPath, guest.Hash, hashFile)
	}
	if err != nil {
		return fmt.Errorf("send the guest to the machine: %w", err)
	}
	return nil
}

// InstallTools installs the packages, Node and the agents that a machine lacks. It adds nothing specific to one box.
func (p *Provider) InstallTools(ctx context.Context, id string) error {
	report, err := p.run(ctx, id, toolsScript+"echo; report_lacking")
	if err != nil {
		return fmt.Errorf("check which tools the machine has: %w", err)
	}
	return p.install(ctx, id, reported(report, "lacks"))
}

func (p *Provider) install(ctx context.Context, id string, missing []string) error {
	if len(missing) == 0 {
		return nil
	}
	names := text.Line(fmt.Sprintf("%.300s", strings.Join(missing, ", ")))
	fmt.Fprintln(p.config.Progress, "Installing", names)
	if _, err := p.run(ctx, id, toolsScript+installScript); err != nil {
		return fmt.Errorf("install %s: %w", names, err)
	}
	return nil
}
