package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"agentbox/app"
	"agentbox/app/queue"
	"agentbox/internal/text"
)

func newQueueAdd(con *console) *cobra.Command {
	var request app.Request
	cmd := &cobra.Command{
		Use:   "add [PROMPT] [-- agent arguments]",
		Short: "Queue a task, or one for each item of a list",
		Long: `Queue a task, or one for each item of a list: bulleted, numbered, or one on each line.
What is indented under an item belongs to it. Headings and ticked items are left out.`,
		Example: `  agentbox queue add "Fix the flaky login test" --priority high
  agentbox queue add --file todo.md --agent codex`,
		Args: beforeDash(1),
	}
	file := cmd.Flags().StringP("file", "f", "", "the `list`; - is standard input")
	agentFlag(cmd, &request.Agent)
	createFlags(cmd, &request)
	launchFlags(cmd, &request)
	return onArgs(con, cmd, func(ctx context.Context, args []string) error {
		args, request.Args = splitAtDash(cmd, args)
		hasPrompt := len(args) > 0
		hasList := *file != ""
		if hasPrompt == hasList {
			return app.Invalidf("give a prompt, or a list with --file")
		} else if hasPrompt {
			return queuePrompt(ctx, con, request, args[0])
		}
		tasks, err := readTasks(ctx, con, *file)
		if err != nil {
			return app.Invalidf("%s: %w", *file, err)
		}
		return queueTasks(ctx, con, request, tasks...)
	})
}

func queuePrompt(ctx context.Context, con *console, request app.Request, prompt string) error {
	prompt, err := readPrompt(ctx, con, prompt)
	if err != nil {
		return err
	}
	return queueTasks(ctx, con, request, app.Task{Prompt: prompt})
}

func queueTasks(ctx context.Context, con *console, request app.Request, tasks ...app.Task) error {
	queued, err := con.app.Queue(ctx, con, request, tasks...)
	if err != nil {
		return err
	}
	return queued.Announce(con)
}

// readTasks takes "-" for standard input.
func readTasks(ctx context.Context, con *console, name string) (tasks []app.Task, err error) {
	file := con.in
	if name != "-" {
		if file, err = os.Open(name); err != nil {
			return nil, err
		}
		defer file.Close()
	}
	list, err := awaitInput(ctx, func() (queue.List, error) { return queue.ReadList(file) })
	if len(list.Skipped) > 0 {
		con.say("Left out, as titles or as ticked: %s", text.Some(list.Skipped, 5))
	}
	for _, prompt := range list.Prompts {
		tasks = append(tasks, app.Task{Prompt: prompt})
	}
	return tasks, err
}
