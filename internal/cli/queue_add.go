package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"agentbox/internal/fleet"
	"agentbox/internal/text"
)

func newQueueAdd(app *app) *cobra.Command {
	var create createOptions
	var launch launchOptions
	var name string
	cmd := &cobra.Command{
		Use:   "add [PROMPT] [-- agent arguments]",
		Short: "File a task, or one for each item of a list",
		Long: `File a task, or one for each item of a list: bulleted, numbered, or one on each line.
What is indented under an item belongs to it. Headings and ticked items are left out.`,
		Example: `  agentbox queue add "Fix the flaky login test" --priority high
  agentbox queue add --file todo.md --agent codex`,
		Args: beforeDash(1),
	}
	file := cmd.Flags().StringP("file", "f", "", "the `list`; - is standard input")
	agentFlag(cmd, &name)
	create.register(cmd)
	launch.register(cmd)
	cmd.RunE = app.run(func(ctx context.Context, args []string) error {
		args, launch.Args = splitAtDash(cmd, args)
		if (*file == "") == (len(args) == 0) {
			return usagef("give a prompt, or a list with --file")
		}
		if err := app.chooseWorker(ctx, &launch, create.dir, name); err != nil {
			return err
		} else if *file == "" {
			return app.filePrompt(ctx, create, launch, args[0])
		}
		tasks, err := app.readTasks(ctx, *file)
		if err != nil {
			return usagef("%s: %w", *file, err)
		} else if len(tasks) > 1 && create.Teleport.Name+create.Teleport.Use != "" {
			return usagef("--name and --use-branch are for one box, and the list has %d tasks", len(tasks))
		}
		return app.fileTasks(ctx, create, launch, tasks...)
	})
	return cmd
}

func (a *app) readTasks(ctx context.Context, name string) (tasks []fleet.Task, err error) {
	file := a.in
	if name != "-" {
		if file, err = os.Open(name); err != nil {
			return nil, err
		}
		defer file.Close()
	}
	list, err := awaitInput(ctx, func() (fleet.List, error) { return fleet.ReadList(file) })
	if len(list.Skipped) > 0 {
		a.say("Left out, as titles or as ticked: %s", text.Some(list.Skipped, 5))
	}
	for _, prompt := range list.Prompts {
		tasks = append(tasks, fleet.Task{Prompt: prompt})
	}
	return tasks, err
}
