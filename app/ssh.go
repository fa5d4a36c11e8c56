package app

import (
	"context"
	"errors"
	"fmt"

	"agentbox/app/box"
	"agentbox/internal/store"
)

// SSH lets OpenSSH, and the editors that use it, reach boxes.
type SSH struct{ host *box.Host }

// Options returns the ssh options that lead to a box.
func (s SSH) Options(b store.Box) ([]string, error) { return s.host.SSH().Options(b) }

// Config returns the Host block of one box. With an empty reference it covers the project's boxes, or all if global is set.
func (s SSH) Config(ui UI, reference string, global bool) (string, error) {
	if reference != "" {
		b, err := s.host.Boxes().Find(workingDir(), reference)
		if err != nil {
			return "", err
		}
		return s.host.SSH().Render([]store.Box{b})
	}
	boxes, unreadable := s.host.Store.List()
	if !global {
		boxes = box.InProject(boxes, workingDir())
	}
	if len(boxes) == 0 {
		return "", errors.Join(errors.New("there is no box here\nMake one with `agentbox create`, or name one from `agentbox ls -g`"), unreadable)
	}
	if unreadable != nil {
		notify(ui, "Some boxes are left out: %v", unreadable)
	}
	return s.host.SSH().Render(boxes)
}

// Include makes every box known to plain ssh, through one line in the user's ~/.ssh/config.
// It asks before it adds that line, unless allowed is set.
func (s SSH) Include(ctx context.Context, ui UI, allowed bool) error {
	include, err := s.host.SSH().Publish()
	if err != nil {
		return err
	}
	if present, err := include.Present(); present || err != nil {
		return err
	}
	if !allowed && ui.CanAsk() {
		notify(ui, "The editor finds boxes through this line at the top of %s:\n  %s", include.Config, include.Line)
		notify(ui, "Remote-SSH trusts the box: a hostile one can use the editor to run code on this machine.")
		if allowed, err = confirm(ctx, ui, "Add the line?"); err != nil {
			return err
		}
	}
	if !allowed {
		return fmt.Errorf("the editor needs this line at the top of %s:\n  %s\nAdd it yourself, or run again with --edit-ssh-config",
			include.Config, include.Line)
	}
	if err := include.Add(); err != nil {
		return err
	}
	notify(ui, "Added an Include line to %s", include.Config)
	return nil
}
