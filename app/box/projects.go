package box

import (
	"context"
	"errors"

	"agentbox/internal/store"
	"agentbox/schema"
	"agentbox/teleport"
)

// Projects reads projects, and plans the files that their boxes carry.
type Projects struct{ host *Host }

// Projects reads projects, and plans the files that their boxes carry.
func (h *Host) Projects() Projects { return Projects{host: h} }

// Project is a project with its agentbox.yaml, its settings and the user's remembered answers.
type Project struct {
	teleport.Project
	File     *schema.File
	Settings schema.Settings
	Answers  store.Answers
	// MainCheckout is set if the project is a linked worktree of that folder.
	MainCheckout string
	// EnvAnswers hold the choice of env files, which a linked worktree shares with its main checkout.
	EnvAnswers store.Answers
}

// Open reads the project that dir is in. It fails for an agentbox.yaml that is not valid.
func (ps Projects) Open(ctx context.Context, dir string) (Project, error) {
	return ps.open(ctx, dir, schema.Load)
}

// OpenIgnoringInvalid is Open for a caller that is about to replace agentbox.yaml. It treats an invalid file as absent.
func (ps Projects) OpenIgnoringInvalid(ctx context.Context, dir string) (Project, error) {
	return ps.open(ctx, dir, func(root string) (*schema.File, error) {
		file, err := schema.Load(root)
		if _, invalid := errors.AsType[schema.Problems](err); invalid {
			return &schema.File{}, nil
		}
		return file, err
	})
}

func (ps Projects) open(ctx context.Context, dir string, load func(root string) (*schema.File, error)) (p Project, err error) {
	if p.Project, err = ps.Locate(ctx, dir); err != nil {
		return p, err
	}
	if p.File, err = load(p.Root); err != nil {
		return p, err
	}
	if p.Settings, err = schema.LoadSettings(ps.host.Store.Path(), p.Root, p.File); err != nil {
		return p, err
	}
	if p.Answers, err = ps.readAnswers(p.Root); err != nil {
		return p, err
	}
	p.EnvAnswers = p.Answers
	if outermost := schema.SettingsProjects(p.Root)[0]; outermost != p.Root {
		p.MainCheckout = outermost
		// An earlier release stored a choice for each worktree.
		if len(p.Answers.EnvFiles) == 0 && !p.Answers.WizardSeen && !p.Answers.EnvFilesListed {
			p.EnvAnswers, err = ps.readAnswers(p.MainCheckout)
		}
	}
	return p, err
}

func (ps Projects) readAnswers(root string) (store.Answers, error) {
	answers, err := ps.host.Store.Answers.Get(root)
	if store.IsDamaged(err) {
		ps.host.Notice("This project's questions are asked again, because %v", err)
		return answers, nil
	}
	return answers, err
}

// Locate finds the project that dir is in. If that has moved, it first updates its boxes' records and moves its settings.
func (ps Projects) Locate(ctx context.Context, dir string) (teleport.Project, error) {
	project, err := teleport.Locate(ctx, dir)
	if err == nil {
		_, _ = ps.host.Boxes().List(ctx, project.Root) // `ls` reports unreadable records.
	}
	return project, err
}
