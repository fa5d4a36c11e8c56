package box

import (
	"context"
	"errors"
	"fmt"

	"agentbox/internal/store"
	"agentbox/schema"
	"agentbox/teleport"
	"agentbox/teleport/carry"
)

// Projects reads projects, and plans the files that their boxes carry.
type Projects struct{ host *Host }

// Projects reads projects, and plans the files that their boxes carry.
func (h *Host) Projects() Projects { return Projects{host: h} }

// Project is a project with all that is known about how its boxes should be.
type Project struct {
	teleport.Project
	File     *schema.File
	Settings schema.Settings
	Answers  store.Answers
}

// Open reads the project that dir is in. It fails for an agentbox.yaml that is not valid.
func (ps Projects) Open(ctx context.Context, dir string) (Project, error) {
	return ps.open(ctx, dir, schema.Load)
}

// OpenIgnoringInvalid is OpenProject for a caller that is about to replace agentbox.yaml. One that is not valid counts as none.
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
	p.Answers, err = ps.host.Store.Answers(p.Root)
	if store.IsDamaged(err) {
		ps.host.Notice("This project's questions are asked again, because %v", err)
		return p, nil
	}
	return p, err
}

// PlanCarry finds the files that the repository asks for, in carry and in .worktreeinclude.
// They need the user's approval.
func (ps Projects) PlanCarry(ctx context.Context, p Project) (carry.Plan, error) {
	included, err := teleport.Included(ctx, ps.host.Store, p.Project)
	if err != nil {
		return nil, err
	}
	plan, err := carry.New(p.Root, append(inProject(included), p.File.Carry...), p.Settings.CpMaxBytes)
	if err != nil {
		return nil, fmt.Errorf("%w\n`--carry skip` makes the box without carried files", err)
	}
	return plan, nil
}

// PlanEnvFiles carries env files that the user has chosen.
func PlanEnvFiles(p Project, names []string) (carry.Plan, error) {
	return carry.New(p.Root, inProject(names), p.Settings.CpMaxBytes)
}

func inProject(names []string) (entries []schema.Carry) {
	for _, name := range names {
		entries = append(entries, carry.InProject(name))
	}
	return entries
}

// Locate finds the project that dir is in. If that has moved, its boxes and settings follow first.
func (ps Projects) Locate(ctx context.Context, dir string) (teleport.Project, error) {
	project, err := teleport.Locate(ctx, dir)
	if err == nil {
		_, _ = ps.host.Boxes().List(ctx, project.Root) // A record that cannot be read is for `ls` to name.
	}
	return project, err
}
