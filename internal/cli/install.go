package cli

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"

	"github.com/spf13/cobra"

	"agentbox/fork"
	"agentbox/internal/agent"
	"agentbox/internal/box"
	"agentbox/schema"
)

func newInstall(app *app) *cobra.Command {
	var name string
	cmd := &cobra.Command{
		Use:     "install",
		Short:   "Check this machine, pick a provider, and teach your agents to fork",
		Example: "  agentbox install --skills-only",
		Args:    cobra.NoArgs,
	}
	providerFlag(cmd, &name)
	skillsOnly := cmd.Flags().Bool("skills-only", false, "only install the agents' skill")
	cmd.Flags().BoolP("yes", "y", false, "accept the defaults, which it does anyway")
	cmd.RunE = app.run(func(ctx context.Context, _ []string) (err error) {
		if err := checkProvider(name); err != nil {
			return err
		}
		if !*skillsOnly {
			err = app.pickProvider(ctx, name)
		}
		return errors.Join(err, app.installSkills())
	})
	return cmd
}

// pickProvider records the one that is named. Otherwise it keeps the user's choice, or takes the first that works.
func (a *app) pickProvider(ctx context.Context, name string) error {
	findings := a.host.Doctor(ctx, name)
	if err := a.printFindings(findings, false); err != nil {
		return err
	}
	if slices.ContainsFunc(findings, func(f box.Finding) bool { return f.State == box.Failure }) {
		return errors.New("this machine cannot make boxes yet: mend what failed above, and run this again")
	}
	settings, err := schema.LoadSettings(a.host.Store.Path(), "", nil)
	if err != nil {
		return err
	}
	if name == "" && settings.Provider != "" {
		a.print("Boxes run on %s, as you have chosen.", settings.Provider)
		return nil
	}
	working := findings[slices.IndexFunc(findings, func(f box.Finding) bool { return f.State == box.OK && slices.Contains(box.Providers(), f.Name) })]
	a.print("Boxes run on %s.", working.Name)
	return schema.SetSetting(a.host.Store.Path(), "", "box.provider", working.Name)
}

func (a *app) installSkills() (failures error) {
	found := false
	for _, which := range agent.All {
		if _, err := exec.LookPath(which.Name); err != nil {
			continue
		}
		found = true
		if state, err := fork.InstallSkill(which); err != nil {
			failures = errors.Join(failures, fmt.Errorf("install the skill of %s: %w", which.Title, err))
		} else {
			a.print("%s: type %s to carry a conversation on in a box (%s: %s).", which.Title, which.Invoke, which.Skill(), state)
		}
	}
	if !found {
		a.say("No agent is on the PATH here, so there is none to teach. Docker boxes have their own.")
	}
	return failures
}
