// Package ctl holds the commands that run in a box: agentbox-ctl, gh, and git's remote helper and filters.
package ctl

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"agentbox/guest/internal/machine"
	"agentbox/guest/internal/socket"
	"agentbox/guest/session"
	"agentbox/internal/agent"
	"agentbox/internal/guestapi"
	"agentbox/internal/link"
)

// BootFunc runs the box's main process until ctx ends. If linkFD is not 0, the host connects on that inherited socket.
type BootFunc func(ctx context.Context, linkFD int, rented bool) error

// Main is agentbox-ctl.
func Main(args []string, boot BootFunc) int {
	ctx := context.Background()
	parsed := false
	root := &cobra.Command{
		Use:   link.GuestName,
		Short: "Control this box from inside",
		Long: `Control this box from inside.

Exit codes: 0 success, 1 failure, 2 wrong usage or an invalid agentbox.yaml, 3 time ran out.`,
		Example:          "  agentbox-ctl validate && agentbox-ctl reload && agentbox-ctl wait-ready",
		PersistentPreRun: func(*cobra.Command, []string) { parsed = true },
		SilenceUsage:     true,
		SilenceErrors:    true,
	}
	root.CompletionOptions.DisableDefaultCmd = true

	root.AddCommand(
		newValidate(), newReload(), newWaitReady(), newUnitStatus(), newUnitLogs(), newRunTask(), newRender(),
		newUnitAction(guestapi.Start, "Start a service that is not running"),
		newUnitAction(guestapi.Stop, "Stop a service, and all its processes"),
		newUnitAction(guestapi.Restart, "Stop a service and start it again"),
		newBoot(ctx, boot),
		newCheckpoint(),
		newJob(),
		newHeadless(),
		newFirewall(ctx),
		hidden("link", 0, func([]string) error { return joinLink(ctx) }),
		hidden("reach", 1, func(args []string) error { return machine.Connect(args[0]) }),
		hidden("keep", 0, func([]string) error { return machine.Init(ctx) }),
		hidden("scrub", 0, func([]string) error { return machine.Scrub(os.Stdin) }),
		hidden("lfs-agent", 0, func([]string) error { return lfsAgent(ctx) }),
		hidden("filter", 2, func(args []string) error { return serveFilter(ctx, args[0], args[1]) }),
		hidden("hook", 1, func(args []string) error { return session.ReportHook(ctx, args[0]) }),
		hidden("guard", 1, func(args []string) error { return agent.GuardTool(ctx, args[0], os.Stdin, os.Stdout) }),
		hidden("exited", 2, func(args []string) error { return session.ReportExit(ctx, args[0], args[1]) }),
		hidden("launch", 1, func(args []string) error { return exitWith(session.Launch(ctx, args[0])) }),
		hidden("attach", 1, func(args []string) error { return session.Attach(args[0]) }),
	)
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !parsed {
		err = usageError(fmt.Errorf("%s\nRun `%s --help`", strings.TrimSpace(err.Error()), cmd.CommandPath()))
	}
	return reportError(err)
}

func newBoot(ctx context.Context, boot BootFunc) *cobra.Command {
	var linkFD int
	var rented bool
	cmd := hidden("boot", 0, func([]string) error {
		ctx, stop := signal.NotifyContext(ctx, syscall.SIGTERM, syscall.SIGINT)
		defer stop()
		return boot(ctx, linkFD, rented)
	})
	cmd.Flags().IntVar(&linkFD, "link-fd", 0, "an inherited socket on which the host connects")
	cmd.Flags().BoolVar(&rented, "kept", false, "this is a rented machine, whose init process holds standard input open")
	return cmd
}

// newFirewall holds the commands with which the docker provider limits a box to the public internet.
// A box runs them from the guest that it was created with, so they must stay compatible with later hosts.
func newFirewall(ctx context.Context) *cobra.Command {
	cmd := &cobra.Command{Use: "firewall", Hidden: true}
	cmd.AddCommand(
		hidden("survey", 0, func([]string) error { return machine.PrintSurvey() }),
		hidden("load", 0, func([]string) error { return machine.LoadFirewall() }),
		hidden("init", 2, func(args []string) error { return exitWith(machine.InitAfterFirewall(ctx, args)) }),
	)
	return cmd
}

// joinLink connects standard input and output to the main process, as a link.
func joinLink(ctx context.Context) error {
	conn, err := socket.DialLink(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	return socket.SpliceStdio(conn)
}

// hidden returns a command that only programs run, and that help leaves out.
func hidden(name string, arguments int, run func([]string) error) *cobra.Command {
	return &cobra.Command{
		Use:    name,
		Hidden: true,
		Args:   cobra.ExactArgs(arguments),
		RunE:   func(_ *cobra.Command, args []string) error { return run(args) },
	}
}
