package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"agentbox/app/box"
	"agentbox/internal/ondisk"
	"agentbox/teleport/carry"
	"agentbox/teleport/work"
)

func newRestore(con *console) *cobra.Command {
	options := createOptions{dir: ".", seed: "bundle"}
	cmd := &cobra.Command{
		Use:   "restore [saved box]",
		Short: "Make a destroyed box again",
		Long: `Make a destroyed box again, with its commits, files and conversation, on the provider, image, network
and limits that it had. Of several saved boxes with one name it takes the newest; an id picks another.`,
		Example: `  agentbox restore fix-login
  agentbox restore 4be1c0 --name second-try --provider local`,
		Args: cobra.MaximumNArgs(1),
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVarP(&options.Teleport.Name, "name", "n", "", "another name for the box")
	flags.BoolVarP(&options.yes, "yes", "y", false, "do not ask")
	options.registerMachine(cmd)
	options.registerCarry(cmd)
	asJSON := jsonFlag(cmd)
	cmd.RunE = con.run(func(ctx context.Context, args []string) error {
		c, err := con.restore(ctx, strings.Join(args, ""), options)
		if err != nil {
			return err
		}
		return con.printMade(c, *asJSON)
	})
	return cmd
}

func (a *console) restore(ctx context.Context, reference string, options createOptions) (*box.Connection, error) {
	if err := options.resolve(); err != nil {
		return nil, err
	}
	saved, err := a.host.FindSaved(ctx, workingDir(), reference)
	if err != nil {
		return nil, err
	}
	if !ondisk.Exists(saved.Box.Project) {
		return nil, fmt.Errorf("box %s was of %s, which is gone\nIf you have moved it, run this command there", saved.Box.Name, saved.Box.Project)
	}
	// The box has its own agentbox.yaml, so a slip in the host's must not keep it away.
	if options.Project, err = a.host.OpenProjectAnew(ctx, saved.Box.Project); err != nil {
		return nil, err
	}
	if saved.Box.Provider == "" {
		if err := a.applySettings(ctx, &options); err != nil {
			return nil, err
		}
	}
	if options.Carry, err = a.carryAgain(ctx, saved, options); err != nil {
		return nil, err
	}
	transfer := &transfer{con: a}
	options.Transfer = transfer.report
	c, err := a.host.Restore(ctx, saved, options.CreateOptions)
	transfer.clear()
	if err != nil {
		return nil, err
	}
	a.say("Restored box %s (%s), which was saved %s ago.", c.Box.Name, describe(c.Box).where(), age(saved.Saved))
	if saved.Archive == nil {
		a.say("Only its refs had been saved, so it has no ignored files and no conversation.")
	} else if c.Box.Agent != nil {
		a.say("`agentbox attach %s` resumes its conversation.", c.Box.Name)
	}
	return c, nil
}

// carryAgain returns the files that the user had let the box have, and any others that they approve of now.
func (a *console) carryAgain(ctx context.Context, saved work.SavedBox, options createOptions) (carry.Plan, error) {
	if options.carry == "skip" {
		return nil, nil
	}
	approved, rest, err := a.host.CarriedBefore(ctx, options.Project, saved)
	if err != nil {
		return nil, err
	}
	if len(rest) == 0 && !options.withEnv && saved.Box.Provider != "" {
		return approved, nil
	}
	chosen, err := a.chooseCarry(ctx, options.Project, options.carryOptions, a.mayAsk(options), approved...)
	return slices.Concat(approved, chosen), err
}
