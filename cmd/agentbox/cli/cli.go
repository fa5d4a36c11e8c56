// Package cli is the command line. Each command parses, calls one function, and prints.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"agentbox/app"
	"agentbox/app/box"
	"agentbox/internal/agent"
	"agentbox/internal/text"
	"agentbox/schema"
)

// Exit codes, besides 0 and those of programs run in a box.
const (
	exitFailure = 1
	exitUsage   = 2
	exitSignal  = 128
)

// interruption is the signal that ended a command.
type interruption syscall.Signal

func (interruption) Error() string { return "interrupted" }

// sameSignal is the time within which another signal counts as the first. `timeout` sends each one twice.
const sameSignal = 200 * time.Millisecond

// untilSignal ends at the first signal, which starts the clean-up. A second ends the program at once.
func untilSignal() (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	go func() {
		defer signal.Stop(signals)
		select {
		case received := <-signals:
			cancel(interruption(received.(syscall.Signal)))
			time.Sleep(sameSignal)
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}

// exitCode ends the program with a code, and nothing more to say.
type exitCode int

func (e exitCode) Error() string { return fmt.Sprint("exit code ", int(e)) }

// usageError is a mistake in what the user typed.
type usageError struct{ error }

func (u usageError) Unwrap() error { return u.error }

func usagef(format string, args ...any) error { return usageError{error: fmt.Errorf(format, args...)} }

// asUsage makes an error of the type E a usageError, and leaves any other as it is.
func asUsage[E error](err error) error {
	if _, ok := errors.AsType[E](err); ok {
		return usageError{error: err}
	}
	return err
}

// Main runs the command line, and returns the exit code.
func Main(args []string) int {
	ctx, stop := untilSignal()
	defer stop(nil)

	con := &console{in: os.Stdin, out: os.Stdout, err: os.Stderr}
	root := newRoot(con)
	root.SetArgs(withProviderFlag(args))
	cmd, err := root.ExecuteContextC(ctx)
	if code, ok := errors.AsType[exitCode](err); ok || err == nil {
		return int(code)
	}
	if ctx.Err() == nil && isClosedOutput(err) {
		return exitSignal + int(syscall.SIGPIPE)
	}
	code := exitFailure
	if received, ok := errors.AsType[interruption](context.Cause(ctx)); ok {
		code = exitSignal + int(received)
	} else if _, ok := errors.AsType[usageError](err); ok {
		code = exitUsage
	} else if _, ok := errors.AsType[app.InputError](err); ok {
		code = exitUsage
	} else if problems, ok := errors.AsType[schema.Problems](err); ok {
		code = exitUsage
		err = fmt.Errorf("%s to fix:\n%w", text.Count(len(problems), "problem"), problems)
	} else if !con.started {
		code = exitUsage
		err = fmt.Errorf("%s\nRun `%s --help`", strings.TrimSpace(err.Error()), cmd.CommandPath())
	}
	fmt.Fprintln(con.err, "agentbox:", text.Block(err.Error()))
	return code
}

// isClosedOutput reports whether err is from writing to a pipe whose reader has gone, as `head` does.
func isClosedOutput(err error) bool {
	failure, ok := errors.AsType[*fs.PathError](err)
	return ok && errors.Is(failure, syscall.EPIPE) && (failure.Path == os.Stdout.Name() || failure.Path == os.Stderr.Name())
}

// withProviderFlag turns `agentbox local claude` into `agentbox claude --provider local`.
func withProviderFlag(args []string) []string {
	if len(args) < 2 || !box.IsProvider(args[0]) || strings.HasPrefix(args[1], "-") || args[1] == "login" {
		return args
	}
	return slices.Concat([]string{args[1], "--provider", args[0]}, args[2:])
}

// Commands is the whole command line, to be described and not run.
func Commands() *cobra.Command { return newRoot(&console{}) }

func newRoot(con *console) *cobra.Command {
	root := &cobra.Command{
		Use:   "agentbox",
		Short: "Run coding agents in isolated boxes",
		Long: `agentbox copies your checkout, uncommitted work included, into an isolated box, and starts
a coding agent there. Its commits land on a branch of your repository. Your keys stay here.

A [box] is a number from "agentbox ls", a name, or the start of an id. Left out, it is the
project's only box.`,
		Example: `  agentbox claude             start Claude Code in a new box
  agentbox local claude       the same, without Docker
  agentbox attach             return to it`,
		Version:       currentVersion(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetVersionTemplate("agentbox {{.Version}}\n")
	cobra.EnableCommandSorting = false

	var agents []*cobra.Command
	for _, a := range agent.All {
		agents = append(agents, newAgent(con, a))
	}
	group(root, "Everyday commands", append(agents, newFork(con), newCreate(con), newAttach(con), newShell(con), newList(con), newStatus(con), newDestroy(con), newRestore(con))...)
	group(root, "Many agents", newInbox(con), newWeb(con), newQueue(con), newSend(con), newTranscript(con), newRun(con), newRalph(con), newUsage(con), newBudget(con), newMCP(con))
	group(root, "Bringing work back", newDiff(con), newLog(con), newMerge(con), newApply(con), newCheckout(con), newDownload(con), newUndo(con), newCopy(con))
	group(root, "Tasks and services", newServices(con), newLogs(con), newWait(con), newTop(con))
	group(root, "Remotes and approvals", newGit(con), newApprovals(con), newApprove(con), newDeny(con), newAudit(con), newNetwork(con))
	group(root, "Running boxes", newAgents(con), newPause(con), newUnpause(con), newStop(con), newStart(con))
	group(root, "Reaching into a box", newURL(con), newForward(con), newSSH(con), newSSHConfig(con), newCode(con))
	var providers []*cobra.Command
	for _, name := range box.Providers() {
		providers = append(providers, newProvider(con, name))
	}
	group(root, "Other machines", providers...)
	group(root, "Set-up", newInstall(con), newInit(con), newValidate(con), newSchema(con), newConfig(con), newCheckpoint(con), newDoctor(con), newPrepare(con), newImage(con), newPrune(con), newRelay(con), newVersion(con))
	root.SetHelpCommandGroupID("Set-up")
	root.SetCompletionCommandGroupID("Set-up")
	shortenHelp(root)
	return root
}

func group(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}

// parent is a command that only holds others.
func parent(use, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	cmd.AddCommand(commands...)
	return cmd
}
