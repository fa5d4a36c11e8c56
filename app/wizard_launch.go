package app

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"agentbox/app/box"
	"agentbox/internal/git"
	"agentbox/internal/store"
)

// createWithWizard runs the wizard, and returns the box that the request asks for. That is the wizard's own, unless
// it was resumed in a box that was made with other flags or from other files.
func (b *builder) createWithWizard(ctx context.Context, w *wizardLaunch) (c *box.Connection, err error) {
	defer w.unlock()
	fits := w.resumed == nil || b.forceWizard || b.fitsResumed(ctx, w)
	if c = w.resumed; c == nil {
		if c, err = b.makeBox(ctx); err != nil {
			return nil, err
		}
	}
	if err := b.runWizard(ctx, w, c, fits); err != nil {
		_ = c.Close()
		if errors.Is(err, box.ErrDestroyed) {
			return nil, err
		}
		return nil, fmt.Errorf("the wizard has not finished: %w\nBox %s is still there. `agentbox init` resumes there", err, c.Box.Name)
	}
	if fits {
		return c, nil
	}
	_ = c.Close()
	notify(b.ui, "Box %s does not have your present files or flags, so a new box follows. `agentbox destroy %[1]s` removes it.", c.Box.Name)
	b.request.NoWizard = true
	return b.create(ctx)
}

// fitsResumed reports whether a resumed wizard's box is what this launch would have made.
func (b *builder) fitsResumed(ctx context.Context, w *wizardLaunch) bool {
	inUse := w.resumed.Box.Agent != nil && !w.record.OwnsAgent
	if inUse || w.record.Launch != b.launchDigest() {
		return false
	}
	sameFiles := w.record.Checkout != "" && w.record.Checkout == checkoutDigest(ctx, b.options.Project.Root)
	if !sameFiles && b.request.Name != "" {
		// No new box could have that name.
		notify(b.ui, "Box %s has your checkout as it was when the wizard began.", b.request.Name)
		return true
	}
	return sameFiles
}

// runWizard fails for a draft that does not work only in `agentbox init`. Any other command still has its box to deliver.
func (b *builder) runWizard(ctx context.Context, w *wizardLaunch, c *box.Connection, delivered bool) error {
	if err := w.update(func(r *store.Wizard) { r.Box = c.Box.ID }); err != nil {
		return err
	}
	w.box = &liveWizardBox{host: b.host, ui: b.ui, conn: c}
	if err := b.attachWizardAgent(w, c); err != nil {
		return err
	}
	failure := w.run(ctx)
	if failure != nil && (b.forceWizard || !errors.Is(failure, errDraftFails)) {
		return failure
	}
	if failure != nil {
		notify(b.ui, "The project is not set up, so new boxes get no tasks or services. `agentbox init` resumes the wizard in box %s.", c.Box.Name)
	}
	ownAgentFollows := delivered && b.options.For != nil
	if !w.record.OwnsAgent || failure != nil && !ownAgentFollows {
		return nil
	}
	// The user's own agent starts with their arguments, in a new conversation.
	if err := c.Agent().Dismiss(ctx); err != nil {
		return err
	}
	if failure == nil && !w.record.Declined {
		return nil
	}
	return w.update(func(r *store.Wizard) { r.OwnsAgent = false })
}

// attachWizardAgent gives the wizard the agent that the box has already, or else the one that was chosen for it.
func (b *builder) attachWizardAgent(w *wizardLaunch, c *box.Connection) error {
	run := w.agentRun
	if c.Box.Agent != nil {
		present, err := box.RunOf(b.host.Store, c.Box)
		if err != nil {
			return err
		}
		run, w.noAgent = chooseWizardRun(&present, b.options.Project.Project)
	}
	viewer, canView := b.ui.(AgentViewer)
	if run == nil || !canView {
		if w.record.Step == "" {
			notify(b.ui, "The draft is tried as it is, with no agent: %s", w.noAgent)
		}
		return nil
	}
	starting := func() error {
		if b.options.For == nil {
			notify(b.ui, "%s", run.DescribeAccounts())
		}
		return w.update(func(r *store.Wizard) { r.OwnsAgent = true })
	}
	w.agent = &liveWizardAgent{host: b.host, ui: b.ui, viewer: viewer, conn: c, run: *run, starting: starting}
	return nil
}

// launchDigest identifies what the request says about the box, apart from its agent.
func (b *builder) launchDigest() string {
	r := b.request
	r.Dir = b.options.Project.Subfolder
	r.Provider = b.options.Provider
	r.Agent = ""
	r.Model = ""
	r.Args = nil
	r.KeepPermissions = false
	if r.Checkpoint == box.NoCheckpoint {
		r.Checkpoint = ""
	}
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%#v", r)))
}

// checkoutDigest identifies the commit and the uncommitted files of a checkout, apart from agentbox.yaml.
// It is empty if git cannot tell, as in a folder without git.
func checkoutDigest(ctx context.Context, root string) string {
	repo := git.Repo{Dir: root}
	head, headErr := git.Resolve(ctx, repo, "HEAD")
	changes, err := git.Status(ctx, repo)
	if errors.Join(headErr, err) != nil {
		return ""
	}
	state := []byte(head)
	for _, change := range changes {
		if IsProjectFile(change.Path()) {
			continue
		}
		state = fmt.Appendln(state, change)
		if info, err := os.Lstat(filepath.Join(root, change.Path())); err == nil {
			state = fmt.Appendln(state, info.Size(), info.ModTime().UnixNano())
		}
	}
	return fmt.Sprintf("%x", sha256.Sum256(state))
}
