package cli

import (
	"context"
	"slices"

	"agentbox/app/box"
	"agentbox/internal/agent"
	"agentbox/internal/guestapi"
	"agentbox/internal/link"
	"agentbox/internal/store"
	"agentbox/schema"
	"agentbox/teleport"
	"agentbox/wizard"
)

// firstRun hands the wizard a new box.
type firstRun struct {
	con    *console
	wizard wizard.Wizard
	run    box.Run
	draft  []byte
	box    *box.Connection
}

// beginWizard asks the questions that come before the box. It returns nil if there is to be no wizard.
func (a *console) beginWizard(ctx context.Context, o *createOptions) (*firstRun, error) {
	project := &o.Project
	isFirst := !project.File.Exists && project.Settings.DefaultCheckpoint+o.Checkpoint == "" && !project.Answers.WizardSeen
	if !o.forceWizard && (!isFirst || o.skipWizard || !a.mayAsk(*o)) {
		return nil, nil
	}
	first := &firstRun{con: a, wizard: wizard.Wizard{In: a.in, Out: a.err}}
	if run, ok := wizardsAgent(o.run, project.Project); ok {
		first.run = run
		first.wizard.Agent = run.Agent.Title
	}

	found, err := teleport.EnvFiles(ctx, a.host.Store, project.Project)
	if err != nil {
		return nil, err
	}
	project.Answers.EnvFiles = slices.DeleteFunc(project.Answers.EnvFiles, func(name string) bool { return !slices.Contains(found, name) })
	if o.withEnv {
		project.Answers.EnvFiles = found
	} else if project.Answers.EnvFiles, err = first.wizard.ChooseEnvFiles(ctx, found, project.Answers.EnvFiles); err != nil {
		return nil, err
	}
	wanted := o.forceWizard
	if !wanted {
		if wanted, err = first.wizard.Offer(ctx); err != nil {
			return nil, err
		}
	}
	err = a.host.Store.Remember(ctx, project.Root, func(answers *store.Answers) {
		answers.WizardSeen = true
		answers.EnvFiles = project.Answers.EnvFiles
	})
	if err != nil || !wanted {
		return nil, err
	}
	first.draft, err = wizard.Draft(project.Root)
	return first, err
}

// wizardsAgent is the one that is about to start, or else the first that has a credential.
// One that is to ask before each step cannot work unattended.
func wizardsAgent(starting *box.Run, project teleport.Project) (box.Run, bool) {
	if starting != nil {
		return *starting, starting.Agent.Ask != nil && !starting.KeepPermissions
	}
	for _, a := range agent.All {
		if run := (box.Run{Agent: a}); run.Choose(project) == nil {
			return run, true
		}
	}
	return box.Run{}, false
}

func (f *firstRun) setUp(ctx context.Context, c *box.Connection) error {
	f.box = c
	return f.wizard.SetUp(ctx, f, f.draft)
}

func (f *firstRun) Start(ctx context.Context, file []byte) error {
	return f.box.PutProjectFile(ctx, file)
}

func (f *firstRun) Delegate(ctx context.Context, prompt string) error {
	f.con.say("%s", f.run.DescribeAccounts())
	_, err := f.box.Ask(ctx, f.run, link.Workspace, prompt, f.con.narrate)
	return err
}

func (f *firstRun) Await(ctx context.Context) ([]byte, error) {
	file, err := f.box.ProjectFile(ctx)
	if err == nil {
		err = f.box.Reload(ctx)
	}
	if err == nil {
		err = f.box.Wait(ctx)
	}
	return file, err
}

func (f *firstRun) Open(ctx context.Context) error {
	units, err := f.box.Units(ctx)
	if err != nil || !slices.ContainsFunc(units, func(u guestapi.Unit) bool { return u.Port != 0 }) {
		return err
	}
	url, err := f.box.URL(ctx, 0)
	if err != nil {
		return err
	}
	return f.con.openBrowser(ctx, url)
}

func (f *firstRun) Download(ctx context.Context) error {
	return f.con.download(ctx, f.box, downloadOptions{yes: true, only: isProjectFile})
}

func (f *firstRun) Checkpoint(ctx context.Context) error {
	return f.con.checkpoint(ctx, f.box, box.CheckpointOptions{Name: "setup", Replace: true, SetDefault: true})
}

func isProjectFile(path string) bool { return path == schema.FileName }
