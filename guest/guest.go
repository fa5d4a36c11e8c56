// Package guest is all that runs in a box: the main process, which outlives the link, and the
// small programs that share its binary.
package guest

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"agentbox/internal/guestapi"
	"agentbox/internal/link"
	"agentbox/internal/text"
)

const remoteHelperName = "git-remote-agentbox"

// Programs maps the names under which the binary is a guest program to their main functions.
var Programs = map[string]func(args []string) int{
	link.GuestName:   program(control),
	remoteHelperName: program(remoteHelper),
	ghName:           gh,
}

func program(run func(context.Context, []string) error) func([]string) int {
	return func(args []string) int {
		if err := run(context.Background(), args); err != nil {
			fmt.Fprintln(os.Stderr, "agentbox:", text.Block(err.Error()))
			return exitCodeOf(err)
		}
		return 0
	}
}

// control is agentbox-ctl.
func control(ctx context.Context, args []string) error {
	accepted := false
	root := &cobra.Command{
		Use:   link.GuestName,
		Short: "Control this box from inside",
		Long: `Control this box from inside.

Exit codes: 0 success, 1 failure, 2 wrong usage or an invalid agentbox.yaml, 3 time ran out.`,
		Example:          "  agentbox-ctl validate && agentbox-ctl reload && agentbox-ctl wait-ready",
		PersistentPreRun: func(*cobra.Command, []string) { accepted = true },
		SilenceUsage:     true,
		SilenceErrors:    true,
	}
	root.CompletionOptions.DisableDefaultCmd = true

	var linkFD int
	var kept bool
	bootCommand := plumbing("boot", 0, func([]string) error {
		ctx, stop := signal.NotifyContext(ctx, syscall.SIGTERM, syscall.SIGINT)
		defer stop()
		return boot(ctx, linkFD, kept)
	})
	bootCommand.Flags().IntVar(&linkFD, "link-fd", 0, "an inherited socket on which the host connects")
	bootCommand.Flags().BoolVar(&kept, "kept", false, "the host is far away, and a keeper holds standard input open")

	root.AddCommand(
		newValidate(), newReload(), newWaitReady(), newUnitStatus(), newUnitLogs(), newRunTask(), newRender(),
		newOrder(guestapi.Start, "Start a service that is not running"),
		newOrder(guestapi.Stop, "Stop a service, and all its processes"),
		newOrder(guestapi.Restart, "Stop a service and start it again"),
		bootCommand,
		newCheckpoint(),
		newJob(),
		newFirewall(ctx),
		plumbing("link", 0, func([]string) error { return joinLink(ctx) }),
		plumbing("reach", 1, func(args []string) error { return reach(args[0]) }),
		plumbing("keep", 0, func([]string) error { return keep(ctx) }),
		plumbing("scrub", 0, func([]string) error { return scrub(os.Stdin) }),
		plumbing("lfs-agent", 0, func([]string) error { return lfsAgent(ctx) }),
		plumbing("filter", 2, func(args []string) error { return serveFilter(ctx, args[0], args[1]) }),
		plumbing("hook", 1, func(args []string) error { return reportHook(ctx, args[0]) }),
		plumbing("exited", 2, func(args []string) error { return reportExit(ctx, args[0], args[1]) }),
		plumbing("launch", 1, func(args []string) error { return launch(args[0]) }),
		plumbing("attach", 1, func(args []string) error { return attach(args[0]) }),
	)
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !accepted {
		return misuse(fmt.Errorf("%s\nRun `%s --help`", strings.TrimSpace(err.Error()), cmd.CommandPath()))
	}
	return err
}

// plumbing is a command that providers and the host run, and people do not.
func plumbing(name string, arguments int, run func([]string) error) *cobra.Command {
	return &cobra.Command{
		Use:    name,
		Hidden: true,
		Args:   cobra.ExactArgs(arguments),
		RunE:   func(_ *cobra.Command, args []string) error { return run(args) },
	}
}
