package box

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/ondisk"
	"agentbox/internal/privatefile"
	"agentbox/internal/text"
	"agentbox/schema"
	"agentbox/teleport"
	"agentbox/teleport/carry"
	"agentbox/teleport/work/savedwork"
)

// PlanChosenEnvFiles plans the env files that the user has chosen by name. It leaves out a name that the
// repository has turned into a link, since git replaces an ignored file without asking.
func (ps Projects) PlanChosenEnvFiles(ctx context.Context, p Project, names []string) (carry.Plan, error) {
	var accepted []string
	for _, name := range names {
		root := p.envRoot(name)
		file := filepath.Join(root, name)
		source, err := filepath.EvalSymlinks(file)
		if err != nil || source == file {
			accepted = append(accepted, name) // The plan reports the error, or skips a file that has gone.
			continue
		}
		if own, err := ps.isUsersLink(ctx, root, name, source); err != nil {
			return nil, err
		} else if own {
			accepted = append(accepted, name)
			continue
		}
		ps.host.Notice("Not carried: %s, which is a link to %s. "+
			"List it under carry: in agentbox.yaml to be asked.", text.Line(name), text.Line(source))
	}
	return PlanEnvFiles(p, accepted)
}

// isUsersLink reports whether name is a link to the regular file source that the user has made, and not the repository.
func (ps Projects) isUsersLink(ctx context.Context, root, name, source string) (bool, error) {
	info, err := os.Stat(source)
	isFile := err == nil && info.Mode().IsRegular()
	if !isFile || ondisk.FileAbove(root, name) != "" || escapesProject(root, filepath.Join(root, name), source) {
		return false, nil
	}
	checkout, err := teleport.Locate(ctx, root)
	if err != nil {
		return false, err
	}
	ignored, err := checkout.Ignored(ctx, ps.host.Store, []string{name})
	return len(ignored) > 0, err
}

// envRoot is the checkout that an env file comes from. A new worktree has no ignored files, so it uses those of its
// main checkout.
func (p Project) envRoot(name string) string {
	if p.MainCheckout != "" && !ondisk.Exists(filepath.Join(p.Root, name)) {
		return p.MainCheckout
	}
	return p.Root
}

// escapesProject reports whether a link points into the project, but resolves through another link to a file outside it.
func escapesProject(root, file, source string) bool {
	target, err := os.Readlink(file)
	if err != nil {
		return true
	}
	if !filepath.IsAbs(target) {
		target = filepath.Join(filepath.Dir(file), target)
	}
	return strings.HasPrefix(target, root+"/") && !strings.HasPrefix(source, root+"/")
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

// PlanEnvFiles plans the env files of the given names.
func PlanEnvFiles(p Project, names []string) (carry.Plan, error) {
	entries := inProject(names)
	for i, name := range names {
		if root := p.envRoot(name); root != p.Root {
			entries[i].Src = filepath.Join(root, name)
		}
	}
	return carry.New(p.Root, entries, p.Settings.CpMaxBytes)
}

func inProject(names []string) (entries []schema.Carry) {
	for _, name := range names {
		entries = append(entries, carry.InProject(name))
	}
	return entries
}

// Approves reports whether the user's remembered answer is a yes to this list of requested files.
func (p Project) Approves(requested carry.Plan) bool {
	return p.Answers.CarryApproved && p.Answers.Carry == requested.Digest()
}

// CarriedBefore splits what the project would carry now into what the user had approved for a saved box, and the rest.
// A source that now resolves to another file is not approved.
func (ps Projects) CarriedBefore(ctx context.Context, project Project, saved savedwork.Box) (approved, unapproved carry.Plan, err error) {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(saved.Box.Carried)), func(name string) bool { return !privatefile.IsEnvFile(name) })
	env, err := PlanEnvFiles(project, names)
	if err != nil {
		return nil, nil, err
	}
	asked, err := ps.PlanCarry(ctx, project)
	if err != nil {
		return nil, nil, err
	}
	remembered := project.Approves(asked)
	wasGiven := func(item carry.Item) bool { return slices.Contains(saved.Setup.Carried, item.Digest()) }
	for _, item := range env {
		// An earlier release recorded only the names.
		inPlace := saved.Setup.Version == 0 && strings.HasPrefix(item.Source, project.Root+"/")
		isAsked := slices.ContainsFunc(asked, func(other carry.Item) bool { return other.Dest == item.Dest })
		if !isAsked && (inPlace || wasGiven(item)) {
			approved = append(approved, item)
		}
	}
	for _, item := range asked {
		if remembered || wasGiven(item) {
			approved = append(approved, item)
		} else {
			unapproved = append(unapproved, item)
		}
	}
	return approved, unapproved, nil
}
