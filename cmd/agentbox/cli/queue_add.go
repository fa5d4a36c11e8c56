package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"agentbox/app/queue"
	"agentbox/internal/text"
)

func newQueueAdd(con *console) *cobra.Command {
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
	cmd.RunE = con.run(func(ctx context.Context, args []string) error {
		args, launch.Args = splitAtDash(cmd, args)
		if (*file == "") == (len(args) == 0) {
			return usagef("give a prompt, or a list with --file")
		}
		if err := con.chooseWorker(ctx, &launch, create.dir, name); err != nil {
			return err
		} else if *file == "" {
			return con.filePrompt(ctx, create, launch, args[0])
		}
		tasks, err := con.readTasks(ctx, *file)
		if err != nil {
			return usagef("%s: %w", *file, err)
		} else if len(tasks) > 1 && create.Teleport.Name+create.Teleport.Use != "" {
			return usagef("--name and --use-branch are for one box, and the list has %d tasks", len(tasks))
		}
		return con.fileTasks(ctx, create, launch, tasks...)
	})
	return cmd
}

func (a *console) readTasks(ctx context.Context, name string) (tasks []queue.Task, err error) {
	file := a.in
	if name != "-" {
		if file, err = os.Open(name); err != nil {
			return nil, err
		}
		defer file.Close()
	}
	list, err := awaitInput(ctx, func() (queue.List, error) { return queue.ReadList(file) })
	if len(list.Skipped) > 0 {
		a.say("Left out, as titles or as ticked: %s", text.Some(list.Skipped, 5))
	}
	for _, prompt := range list.Prompts {
		tasks = append(tasks, queue.Task{Prompt: prompt})
	}
	return tasks, err
}
