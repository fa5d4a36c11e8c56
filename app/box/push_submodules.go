package box

import (
	"context"
	"fmt"
	"path"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/store"
	"agentbox/internal/text"
	"agentbox/relay"
	"agentbox/teleport/landing"
)

// recursion is a value of git's push.recurseSubmodules.
type recursion string

const (
	recurseNo       recursion = "no"
	recurseCheck    recursion = "check"
	recurseOnDemand recursion = "on-demand"
	recurseOnly     recursion = "only"
)

// CheckRecursion refuses a value that git does not take for --recurse-submodules.
func CheckRecursion(value string) error {
	_, err := parseRecursion(value)
	return err
}

func parseRecursion(value string) (recursion, error) {
	switch mode := recursion(value); mode {
	case recurseCheck, recurseOnDemand, recurseOnly:
		return mode, nil
	}
	if !(git.Config{{Value: value}}).Bool("", false) {
		return recurseNo, nil
	}
	return "", fmt.Errorf("%.50q is none of check, on-demand, only and no", value)
}

// recursionIn reads push.recurseSubmodules and submodule.recurse. As in git, the later one wins.
func recursionIn(config git.Config) (mode recursion, err error) {
	mode = recurseNo
	for _, setting := range config {
		switch {
		case setting.Key == "push.recursesubmodules":
			if mode, err = parseRecursion(setting.Value); err != nil {
				return mode, fmt.Errorf("git's push.recurseSubmodules: %w", err)
			}
		case setting.Key != "submodule.recurse":
		case git.Config{setting}.Bool(setting.Key, false):
			mode = recurseOnDemand
		default:
			mode = recurseNo
		}
	}
	return mode, nil
}

// recursionFor is what the user has passed, or else what the repository on the host is set to.
func recursionFor(ctx context.Context, repo store.Repo, passed string) (recursion, error) {
	if passed != "" {
		return parseRecursion(passed)
	}
	config, err := git.ReadConfig(ctx, repo.Git())
	if err != nil {
		return "", err
	}
	return recursionIn(config)
}

// pushSubmodules does what git does for a repository's submodules before it pushes that repository.
func (p Pusher) pushSubmodules(ctx context.Context, repo store.Repo, push relay.Push, mode recursion, options PushOptions) error {
	if mode == recurseNo {
		return nil
	}
	unpushed, err := p.unpushedSubmodules(ctx, repo, push)
	if err != nil || len(unpushed) == 0 {
		return err
	}
	if mode != recurseCheck {
		for _, submodule := range unpushed {
			if err := p.pushSubmodule(ctx, submodule, push.Remote, options); err != nil {
				return fmt.Errorf("%s was not pushed, because the submodule %s could not be: %w", push.Branch, text.Line(submodule.Path), err)
			}
		}
		// Check again: a submodule's HEAD may not contain every commit that the repository points at.
		if unpushed, err = p.unpushedSubmodules(ctx, repo, push); err != nil || len(unpushed) == 0 {
			return err
		}
	}
	var paths []string
	for _, submodule := range unpushed {
		paths = append(paths, text.Line(submodule.Path))
	}
	return fmt.Errorf("%s was not pushed, because it points at submodule commits that are not on any remote: %s\n"+
		"Push each with `agentbox git push %s --repo PATH`, or pass --recurse-submodules=on-demand", push.Branch, text.Some(paths, 10), p.conn.Box.Name)
}

// unpushedSubmodules lists the submodules whose commits are on no remote, as far as the host knows.
// Their paths are relative to the project.
func (p Pusher) unpushedSubmodules(ctx context.Context, repo store.Repo, push relay.Push) (unpushed []repoapi.Unpushed, err error) {
	found, err := landing.UnpushedSubmodules(ctx, p.conn.Client, repo, push.Commit, push.Remote)
	if err != nil {
		return nil, err
	}
	for _, submodule := range found {
		submodule.Path = path.Join(repo.Path, submodule.Path)
		isInside := submodule.Path != repo.Path && strings.HasPrefix(submodule.Path, strings.TrimPrefix(repo.Path+"/", "./"))
		if !isInside {
			return nil, fmt.Errorf("the box named %.200q as a submodule of %s", submodule.Path, repo.Path)
		}
		if onHost, err := p.conn.Work().Repo(submodule.Path); err == nil {
			pushed, err := git.OnRemotes(ctx, onHost.Git(), submodule.Commits)
			if err != nil {
				return nil, err
			}
			if pushed {
				continue
			}
		}
		unpushed = append(unpushed, submodule)
	}
	return unpushed, nil
}

// pushSubmodule sends a submodule's HEAD to the remote and branch of the same names, never by force.
func (p Pusher) pushSubmodule(ctx context.Context, submodule repoapi.Unpushed, remote string, outer PushOptions) error {
	repo, push, err := p.plan(ctx, PushOptions{Repo: submodule.Path, Remote: remote, To: outer.To, Allow: outer.Allow})
	if err != nil {
		return err
	}
	// The untrusted box names the submodules, so push one only if its HEAD contains the commit that is pointed at.
	pointed := submodule.Commits[0]
	if contains, _ := git.IsAncestor(ctx, repo.Git(), pointed, push.Commit); !contains { // It fails for a commit that has not landed.
		return fmt.Errorf("its HEAD does not contain %.10s", pointed)
	}
	if outer.Commit != "" {
		// Later commits of the submodule may have come since the user's review.
		push.Commit = pointed
	}
	mode, err := recursionFor(ctx, repo, "")
	if err != nil {
		return err
	}
	if err := p.pushSubmodules(ctx, repo, push, mode, outer); err != nil {
		return err
	}
	p.conn.host.Notice("Pushing the submodule %s.", repo.Path)
	return p.send(ctx, repo, push)
}
