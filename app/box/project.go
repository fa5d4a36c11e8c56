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

// Project is a project with all that is known about how its boxes should be.
type Project struct {
	teleport.Project
	File     *schema.File
	Settings schema.Settings
	Answers  store.Answers
}

// OpenProject reads the project that dir is in. It fails for an agentbox.yaml that is not valid.
func (h *Host) OpenProject(ctx context.Context, dir string) (Project, error) {
	return h.openProject(ctx, dir, schema.Load)
}

// OpenProjectAnew is OpenProject for a caller that is about to replace agentbox.yaml. One that is not valid counts as none.
func (h *Host) OpenProjectAnew(ctx context.Context, dir string) (Project, error) {
	return h.openProject(ctx, dir, func(root string) (*schema.File, error) {
		file, err := schema.Load(root)
		if _, invalid := errors.AsType[schema.Problems](err); invalid {
			return &schema.File{}, nil
		}
		return file, err
	})
}

func (h *Host) openProject(ctx context.Context, dir string, load func(root string) (*schema.File, error)) (p Project, err error) {
	if p.Project, err = h.LocateProject(ctx, dir); err != nil {
		return p, err
	}
	if p.File, err = load(p.Root); err != nil {
		return p, err
	}
	if p.Settings, err = schema.LoadSettings(h.Store.Path(), p.Root, p.File); err != nil {
		return p, err
	}
	p.Answers, err = h.Store.Answers(p.Root)
	if store.IsDamaged(err) {
		h.Notice("This project's questions are asked again, because %v", err)
		return p, nil
	}
	return p, err
}

// PlanCarry finds the files that the repository asks for, in carry and in .worktreeinclude.
// They need the user's approval.
func (h *Host) PlanCarry(ctx context.Context, p Project) (carry.Plan, error) {
	included, err := teleport.Included(ctx, h.Store, p.Project)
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
