package ctl

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"agentbox/guest/internal/socket"
	"agentbox/internal/guestapi"
	"agentbox/internal/link"
	"agentbox/internal/text"
	"agentbox/schema"
)

// defaultWait is shorter than the two minutes that agents allow a shell command.
const defaultWait = guestapi.Timeout(100 * time.Second)

func printLine(format string, args ...any) { fmt.Println(text.Block(fmt.Sprintf(format, args...))) }

func newUnitStatus() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "status",
		Short:   "List the tasks and services; exits 1 if one is failing",
		Example: "  agentbox-ctl status --json",
		Args:    cobra.NoArgs,
	}
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		report, err := socket.Call(cmd.Context(), guestapi.Units, link.None{})
		if err != nil {
			return err
		}
		if *asJSON {
			err = json.NewEncoder(os.Stdout).Encode(report.Units)
		} else {
			err = printUnits(report.Units)
		}
		return errors.Join(err, checkApplied(report), checkUnits(report.Units))
	}
	return cmd
}

func printUnits(units []guestapi.Unit) error {
	if len(units) == 0 {
		printLine("No tasks or services.")
		return nil
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, row := range guestapi.Table(units) {
		for i := range row {
			row[i] = text.Line(row[i])
		}
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	return table.Flush()
}

// checkApplied fails if agentbox.yaml is invalid, or has changed since it was applied.
func checkApplied(report guestapi.Supervision) error {
	if report.Problem == "" {
		return nil
	}
	if _, err := schema.Load(link.Workspace); err != nil {
		return err
	}
	return errors.New(report.Problem)
}

func checkUnits(units []guestapi.Unit) error {
	var failing []string
	for _, u := range units {
		if slices.Contains([]string{guestapi.Failed, guestapi.Crashed, guestapi.Unhealthy, guestapi.Backoff}, u.State) {
			failing = append(failing, u.Name)
		}
	}
	if len(failing) == 0 {
		return nil
	}
	return fmt.Errorf("failing: %s\n`agentbox-ctl logs %s` shows its output", strings.Join(failing, ", "), failing[0])
}

func newReload() *cobra.Command {
	return &cobra.Command{
		Use:     "reload",
		Short:   "Apply agentbox.yaml: start, restart and stop what has changed, and retry what has failed",
		Example: "  agentbox-ctl reload && agentbox-ctl wait-ready",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			file, err := schema.Load(link.Workspace)
			if err != nil {
				return fmt.Errorf("%w\nNothing was changed", err)
			}
			printNotices(file)
			report, err := socket.Call(cmd.Context(), guestapi.Reload, link.None{})
			if err == nil {
				printLine("%s", report)
			}
			return err
		},
	}
}

func newWaitReady() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wait-ready [unit...]",
		Short: "Wait until tasks are done and services ready; exits 1 if one fails, 3 if time runs out",
		Example: `  agentbox-ctl wait-ready
  agentbox-ctl wait-ready db --timeout 30s`,
	}
	request := guestapi.WaitRequest{Timeout: defaultWait}
	cmd.Flags().Var(&request.Timeout, "timeout", "how long to wait; 0 for no limit")
	cmd.Flags().StringSliceVar(&request.Units, "units", nil, "the same as naming them")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		request.Units = append(request.Units, args...)
		if len(request.Units) == 0 {
			report, err := socket.Call(cmd.Context(), guestapi.Units, link.None{})
			if err := errors.Join(err, checkApplied(report)); err != nil {
				return err
			}
		}
		if err := awaitUnits(cmd.Context(), request); err != nil {
			return err
		}
		report, err := socket.Call(cmd.Context(), guestapi.Units, link.None{})
		if err != nil {
			return err
		}
		return printUnits(report.Units)
	}
	return cmd
}

func awaitUnits(ctx context.Context, request guestapi.WaitRequest) error {
	late, err := socket.Call(ctx, guestapi.Wait, request)
	if late != "" {
		return codedError{code: exitTimeout, error: errors.New(late + "\nNothing has failed so far: `agentbox-ctl wait-ready` keeps waiting")}
	}
	return err
}

// newUnitAction returns the command start, stop or restart.
func newUnitAction(action guestapi.Action, short string) *cobra.Command {
	return &cobra.Command{
		Use:     string(action) + " service",
		Short:   short,
		Example: fmt.Sprintf("  agentbox-ctl %s web", action),
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if args[0] == "" {
				return usageError(errors.New("the service's name is empty"))
			}
			_, err := socket.Call(cmd.Context(), guestapi.ControlUnit, guestapi.UnitAction{Action: action, Unit: args[0]})
			return err
		},
	}
}

func newRunTask() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "run-task task",
		Short:   "Run a task again, and wait for it",
		Example: "  agentbox-ctl run-task install --force",
		Args:    cobra.ExactArgs(1),
	}
	force := cmd.Flags().Bool("force", false, "run it even if run_once says not to")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		request := guestapi.UnitAction{Action: guestapi.RunTask, Unit: args[0]}
		if *force {
			request.Action = guestapi.ForceTask
		}
		if _, err := socket.Call(cmd.Context(), guestapi.ControlUnit, request); err != nil {
			return err
		}
		if err := awaitUnits(cmd.Context(), guestapi.WaitRequest{Units: args}); err != nil {
			return err
		}
		report, err := socket.Call(cmd.Context(), guestapi.Units, link.None{})
		for _, u := range report.Units {
			if u.Name == request.Unit && u.State == guestapi.Skipped {
				printLine("%s was skipped: %s. --force runs it anyway", u.Name, u.Detail)
			} else if u.Name == request.Unit {
				printLine("%s is %s", u.Name, u.State)
			}
		}
		return err
	}
	return cmd
}

func newUnitLogs() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "logs [unit]",
		Short:   "Show the output of a task or service",
		Example: "  agentbox-ctl logs web -n 50",
		Args:    cobra.MaximumNArgs(1),
	}
	var request guestapi.LogRequest
	cmd.Flags().IntVarP(&request.Lines, "tail", "n", 200, "how many lines; -1 for all")
	cmd.Flags().BoolVarP(&request.Follow, "follow", "f", false, "keep showing what it writes")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		client, err := socket.DialControl(cmd.Context())
		if err != nil {
			return err
		}
		defer client.Close()
		request.Unit = strings.Join(args, "")
		_, err = guestapi.Logs.Stream(cmd.Context(), client, request, func(stream io.ReadWriteCloser) error {
			_, err := io.Copy(os.Stdout, stream)
			return err
		})
		return err
	}
	return cmd
}
