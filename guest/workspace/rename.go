package workspace

import (
	"context"

	"agentbox/internal/git"
	"agentbox/internal/guestapi/repoapi"
)

// renameBranch gives the branch of a cloned or restored box its new name.
func renameBranch(ctx context.Context, repo git.Repo, rename repoapi.BranchRename) error {
	config, err := git.ReadConfig(ctx, repo)
	if err != nil {
		return err
	}
	from := "refs/heads/" + rename.From
	head, _ := repo.Output(ctx, "symbolic-ref", "-q", "HEAD") // It may be detached.
	if tip, err := git.Resolve(ctx, repo, from); err != nil || tip == "" && head != from {
		return err
	}
	steps := [][]string{{"branch", "--move", rename.From, rename.To}}
	oldSection := "branch." + rename.From
	newSection := "branch." + rename.To
	if rename.KeepAt != "" {
		steps = append(steps, []string{"update-ref", from, rename.KeepAt}, []string{"config", "push.default", "current"})
		steps = append(steps, copyUpstream(config, oldSection, oldSection)...)
		steps = append(steps, copyUpstream(config, oldSection, repoapi.StartUpstream)...)
	} else if config.Get(oldSection+".merge") == from {
		// A push has made the old box's branch the upstream.
		steps = append(steps, []string{"config", "--remove-section", newSection})
		steps = append(steps, copyUpstream(config, repoapi.StartUpstream, newSection)...)
	}
	for _, args := range steps {
		if err := repo.Run(ctx, args...); err != nil {
			return err
		}
	}
	return nil
}

// copyUpstream returns the git commands that add the upstream in one section of config to an empty section.
func copyUpstream(config git.Config, from, to string) (steps [][]string) {
	for _, name := range []string{".remote", ".merge", ".rebase"} {
		for _, value := range config.All(from + name) {
			steps = append(steps, []string{"config", "--add", "--", to + name, value})
		}
	}
	return steps
}
