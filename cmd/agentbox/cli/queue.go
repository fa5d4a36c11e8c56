package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"agentbox/app/queue"
	"agentbox/internal/guestapi"
	"agentbox/internal/store"
	"agentbox/internal/text"
)

func newQueue(con *console) *cobra.Command {
	work := &cobra.Command{Use: "work ID", Hidden: true, Args: cobra.ExactArgs(1), RunE: con.run(func(ctx context.Context, args []string) error {
		return con.fleet().Work(ctx, args[0])
	})}
	return parent("queue", "File tasks, and see or change the order in which they start",
		newQueueAdd(con), newQueueList(con), newQueueShow(con), newQueueWait(con), newQueueCancel(con), newQueueClear(con),
		newQueuePriority(con), newQueueRank(con), newQueueLimit(con), work)
}

func newQueueList(con *console) *cobra.Command {
	cmd := &cobra.Command{
		Use: "list", Aliases: []string{"ls"}, Short: "List the tasks of all projects, those that wait in the order of their start",
		Example: "  agentbox queue list --json", Args: cobra.NoArgs,
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = con.run(func(ctx context.Context, _ []string) error {
		reports, err := con.fleet().Attend(ctx, queue.Listed)
		if err != nil {
			return err
		}
		return con.printQueue(reports, *asJSON)
	})
	return cmd
}

func (a *console) printQueue(reports []queue.Report, asJSON bool) error {
	phase := func(r queue.Report) int { return slices.Index([]queue.State{queue.Queued, queue.Working}, r.State) }
	slices.SortStableFunc(reports, func(a, b queue.Report) int { return phase(b) - phase(a) })
	if asJSON {
		return a.printJSON(reports)
	} else if len(reports) == 0 {
		a.say("The queue is empty. `agentbox claude -i PROMPT` files a task.")
		return nil
	}
	rows := [][]string{{"NAME", "STATE", "PRIORITY", "AGENT", "PROVIDER", "FOR", "TASK"}}
	for _, r := range reports {
		rows = append(rows, []string{r.Name, string(r.State), r.Priority, r.Agent, r.Provider, age(r.Since), cmp.Or(r.Title, "-")})
	}
	return a.printTable(rows)
}

func newQueueShow(con *console) *cobra.Command {
	cmd := &cobra.Command{Use: "show [box]", Short: "Show a task, its result and its question", Example: "  agentbox queue show fix-login"}
	asJSON := jsonFlag(cmd)
	return con.onBox(cmd, func(ctx context.Context, b store.Box) error {
		r, err := con.fleet().Report(ctx, b)
		if err != nil {
			return err
		} else if *asJSON {
			return con.printJSON(r)
		}
		rows := [][]string{
			{"Box", r.Name}, {"Task", r.Title}, {"State", fmt.Sprintf("%s for %s", r.State, age(r.Since))}, {"Priority", r.Priority},
			{"Agent", r.Agent + " on " + r.Provider}, {"Project", r.Project}, {"Branch", r.Branch},
		}
		if r.Messages > 0 {
			rows = append(rows, []string{"Waiting", text.Count(r.Messages, "message")})
		}
		err = con.printTable(slices.DeleteFunc(rows, func(row []string) bool { return row[1] == "" }))
		if said := r.Said(); said != "" {
			con.print("\n%s", said)
		}
		return err
	})
}

// withTimeout registers --timeout, and returns what applies it.
func withTimeout(cmd *cobra.Command) func(context.Context) (context.Context, context.CancelFunc) {
	var timeout guestapi.Timeout
	cmd.Flags().Var(&timeout, "timeout", "give up after this long, such as 90s or 2h")
	return func(ctx context.Context) (context.Context, context.CancelFunc) {
		if timeout == 0 {
			return context.WithCancel(ctx)
		}
		return context.WithTimeoutCause(ctx, time.Duration(timeout), fmt.Errorf("gave up waiting after %s", time.Duration(timeout)))
	}
}

func newQueueWait(con *console) *cobra.Command {
	cmd := &cobra.Command{
		Use: "wait [box...]", Short: "Wait until these tasks, or all, are done or need you",
		Long:    "Wait until these tasks, or all, are done or need you, and list them. It exits with 1 if one has failed.",
		Example: "  agentbox queue wait --timeout 2h && agentbox inbox", ValidArgsFunction: completeBoxes,
	}
	limit := withTimeout(cmd)
	asJSON := jsonFlag(cmd)
	cmd.RunE = con.run(func(ctx context.Context, args []string) error {
		ctx, cancel := limit(ctx)
		defer cancel()
		boxes, err := con.findAll(args)
		if err != nil {
			return err
		}
		wanted := queue.Listed
		if len(boxes) > 0 {
			wanted = func(r queue.Report) bool {
				return slices.ContainsFunc(boxes, func(b store.Box) bool { return b.ID == r.ID })
			}
		}
		reports, err := con.fleet().Attend(ctx, wanted)
		if err == nil {
			err = con.fleet().Watch(ctx, func() (bool, error) {
				reports, err = con.fleet().Reports(ctx, wanted)
				return !slices.ContainsFunc(reports, func(r queue.Report) bool { return !r.Settled() }), err
			})
		}
		if err == nil {
			err = con.printQueue(reports, *asJSON)
		}
		if err == nil && slices.ContainsFunc(reports, func(r queue.Report) bool { return r.State == queue.Failed }) {
			return exitCode(exitFailure)
		}
		return err
	})
	return cmd
}

func newQueueCancel(con *console) *cobra.Command {
	return &cobra.Command{
		Use: "cancel BOX...", Short: "Drop a task that waits, or stop one that works and keep its box",
		Example: "  agentbox queue cancel fix-login", Args: cobra.MinimumNArgs(1), ValidArgsFunction: completeBoxes,
		RunE: con.run(func(ctx context.Context, args []string) error {
			boxes, failures := con.findAll(args)
			for _, b := range boxes {
				failures = errors.Join(failures, con.cancel(ctx, b))
			}
			return failures
		}),
	}
}

func (a *console) cancel(ctx context.Context, b store.Box) error {
	kept, err := a.fleet().Cancel(ctx, b.ID)
	if err == nil && kept {
		a.say("Cancelled %s. Its box is still there, with its work: `agentbox destroy %[1]s` removes it.", b.Name)
	} else if err == nil {
		a.say("Cancelled %s.", b.Name)
	}
	return err
}

func newQueueClear(con *console) *cobra.Command {
	cmd := &cobra.Command{
		Use: "clear", Short: "Take the tasks that are done or have failed off the list; their boxes stay",
		Example: "  agentbox queue clear --queued", Args: cobra.NoArgs,
	}
	queued := cmd.Flags().Bool("queued", false, "also drop the tasks that have not started")
	cmd.RunE = con.run(func(ctx context.Context, _ []string) error {
		reports, err := con.fleet().Reports(ctx, queue.Listed)
		cleared := 0
		left := 0
		// The last in line goes first, so that none moves up into a free slot.
		for _, r := range slices.Backward(reports) {
			switch unstarted := r.Box.State == store.Queued; {
			case unstarted && (*queued || r.State == queue.Failed):
				cleared = cleared + 1
				err = errors.Join(err, con.cancel(ctx, r.Box))
			case unstarted:
				left++
			case r.State == queue.Done || r.State == queue.Failed:
				cleared = cleared + 1
				err = errors.Join(err, con.fleet().Clear(ctx, r.ID))
			}
		}
		con.say("Cleared %s.", text.Count(cleared, "task"))
		if left > 0 {
			con.say("--queued also drops what has not started: %s.", text.Count(left, "task"))
		}
		return err
	})
	return cmd
}
