package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"

	"github.com/spf13/cobra"

	"agentbox/app/box"
	"agentbox/fork"
	"agentbox/internal/agent"
	"agentbox/internal/text"
	"agentbox/schema"
)

func newInstall(con *console) *cobra.Command {
	var name string
	cmd := &cobra.Command{
		Use:     "install",
		Short:   "Check this machine, pick a provider, and teach your agents to fork",
		Example: "  agentbox install --skills-only",
		Args:    cobra.NoArgs,
	}
	providerFlag(cmd, &name)
	skillsOnly := cmd.Flags().Bool("skills-only", false, "only install the agents' skill")
	server := cmd.Flags().Bool("mcp", false, "let the agents delegate to boxes, without asking")
	yes := cmd.Flags().BoolP("yes", "y", false, "accept the defaults, and ask nothing")
	cmd.RunE = con.run(func(ctx context.Context, _ []string) (err error) {
		if err := checkProvider(name); err != nil {
			return err
		}
		if !*skillsOnly {
			err = con.pickProvider(ctx, name)
		}
		err = errors.Join(err, con.installSkills())
		if *server || !*skillsOnly {
			err = errors.Join(err, con.offerServer(ctx, *server, con.interactive() && !*yes))
		}
		return err
	})
	return cmd
}

// pickProvider records the one that is named. Otherwise it keeps the user's choice, or takes the first that works.
func (a *console) pickProvider(ctx context.Context, name string) error {
	findings := a.host.Doctor(ctx, name)
	if err := a.printFindings(findings, false); err != nil {
		return err
	}
	if anyFailed(findings) {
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
	working := findings[slices.IndexFunc(findings, func(f box.Finding) bool { return f.State == box.OK && box.IsProvider(f.Name) })]
	a.print("Boxes run on %s.", working.Name)
	return schema.SetSetting(a.host.Store.Path(), "", "box.provider", working.Name)
}

func installedAgents() []agent.Agent {
	return slices.DeleteFunc(slices.Clone(agent.All), func(which agent.Agent) bool { return !installed(which.Name) })
}

func (a *console) installSkills() (failures error) {
	agents := installedAgents()
	for _, which := range agents {
		if state, err := fork.InstallSkill(which); err != nil {
			failures = errors.Join(failures, fmt.Errorf("install the skill of %s: %w", which.Title, err))
		} else {
			a.print("%s: type %s to carry a conversation on in a box (%s: %s).", which.Title, which.Invoke, which.Skill(), state)
		}
	}
	if len(agents) == 0 {
		a.say("No agent is on the PATH here, so there is none to teach. Docker boxes have their own.")
	}
	return failures
}

// offerServer registers `agentbox mcp` through each agent's own command, if the user wants that.
func (a *console) offerServer(ctx context.Context, wanted, mayAsk bool) (failures error) {
	agents := installedAgents()
	if len(agents) > 0 && !wanted && mayAsk {
		wanted, failures = a.confirm(ctx, "Register `agentbox mcp` with them, so that they can hand tasks to boxes?")
	}
	if len(agents) > 0 && !wanted {
		a.say("`agentbox install --mcp` lets them hand tasks to boxes.")
		return failures
	}
	for _, which := range agents {
		command := slices.Concat(which.AddServer, []string{agent.OwnServer, "--", "agentbox", "mcp"})
		said, err := exec.CommandContext(ctx, command[0], command[1:]...).CombinedOutput()
		if err != nil && !bytes.Contains(said, []byte("already exists")) {
			failures = errors.Join(failures, fmt.Errorf("%s: %w: %s", text.Quote(command...), err, bytes.TrimSpace(said)))
		} else {
			a.print("%s can hand tasks to boxes.", which.Title)
		}
	}
	return failures
}
