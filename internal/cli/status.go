package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"agentbox/internal/box"
	"agentbox/internal/guestapi"
	"agentbox/internal/store"
	"agentbox/internal/text"
)

// statusView is what status --json prints. Its keys are a promise.
type statusView struct {
	boxView
	networkView
	Sessions     []string     `json:"sessions"`
	Repositories []repoView   `json:"repositories"`
	Received     int64        `json:"received"`
	Quota        int64        `json:"quota"`
	Saved        []store.Kept `json:"saved,omitempty"`
	guestapi.Supervision
}

type repoView struct {
	Path    string `json:"path"`
	Branch  string `json:"branch"`
	Commits int    `json:"commits"`
	// History is complete, arriving or borrowed.
	History string `json:"history"`
	Held    string `json:"held,omitempty"`
	Problem string `json:"problem,omitempty"`
}

func newStatus(app *app) *cobra.Command {
	cmd := &cobra.Command{Use: "status [box]", Short: "Show a box, its services, and where its commits are", Example: "  agentbox status 1 --json"}
	asJSON := jsonFlag(cmd)
	tasks := cmd.Flags().Bool("tasks", false, "show how far a loop has come instead")
	cmd.Args, cmd.ValidArgsFunction = cobra.MaximumNArgs(1), completeBoxes
	cmd.RunE = app.run(func(ctx context.Context, args []string) error {
		if *tasks {
			return app.showTasks(ctx, strings.Join(args, ""), *asJSON)
		}
		b, err := app.find(strings.Join(args, ""))
		if err != nil {
			return err
		}
		status, err := app.host.Status(ctx, b)
		if err != nil {
			return err
		}
		if *asJSON {
			return app.printJSON(describeStatus(status))
		}
		return app.printTable(describeStatus(status).rows())
	})
	return cmd
}

func describeStatus(status box.Status) statusView {
	view := statusView{describe(status.Box), describeNetwork(status.Box), append([]string{}, status.Sessions...), []repoView{}, status.Received, status.Quota, status.Kept, status.Supervision}
	view.Units = append([]guestapi.Unit{}, view.Units...)
	for i, repo := range status.Repos {
		history := "complete"
		if repo.HistoryPending {
			history = "arriving"
		} else if repo.Borrowed {
			history = "borrowed"
		}
		if !repo.Plain {
			view.Repositories = append(view.Repositories, repoView{repo.Path, repo.Branch, status.Commits[i], history, repo.Held, repo.Problem})
		}
	}
	return view
}

func (v statusView) rows() [][]string {
	rows := [][]string{
		{"Box", fmt.Sprintf("%s (%s)", v.Name, v.ID)},
		{"State", fmt.Sprintf("%s on %s, made %s ago", v.State, v.where(), age(v.Created))},
		{"Project", v.Project},
		v.row(),
	}
	if v.Idle {
		rows = slices.Insert(rows, 2, []string{"", "it was idle, and the next command that needs it wakes it"})
	}
	if slices.Contains(v.Sessions, v.Agent) {
		rows = append(rows, []string{"Agent", v.Agent + ", running"})
	} else if v.Agent != "" {
		rows = append(rows, []string{"Agent", v.Agent + ", not running"})
	}
	for _, repo := range v.Repositories {
		line := fmt.Sprintf("%s, %s", repo.Branch, text.Count(repo.Commits, "new commit"))
		if repo.Path != "." {
			line += ", in " + repo.Path
		}
		rows = append(rows, []string{"Branch", line})
		if repo.Held != "" {
			rows = append(rows, []string{"", "held back on the host: " + repo.Held})
		}
		for _, problem := range strings.FieldsFunc(repo.Problem, func(r rune) bool { return r == '\n' }) {
			rows = append(rows, []string{"", "not landed: " + problem})
		}
		if repo.History != "complete" {
			rows = append(rows, []string{"", "history: " + repo.History})
		}
	}
	for _, kept := range v.Saved {
		line := fmt.Sprintf("%s ago, before its session ended, under %s/: %s", age(kept.At), kept.Prefix, text.Some(kept.Refs, 5))
		if kept.Path != "." {
			line += ", in " + kept.Path
		}
		rows = append(rows, []string{"Saved", line})
	}
	rows = append(rows, []string{"Landed", text.Bytes(v.Received) + " of a quota of " + text.Bytes(v.Quota)})
	return append(rows, v.unitRows()...)
}

func (v statusView) unitRows() (rows [][]string) {
	for _, u := range v.Units {
		label, line := "Service", u.Name+", "+u.State
		if u.Kind == guestapi.Task {
			label = "Task"
		}
		if u.Port != 0 {
			line += fmt.Sprint(", exposes port ", u.Port)
		}
		if u.Detail != "" {
			line += ": " + u.Detail
		}
		rows = append(rows, []string{label, line})
	}
	for problem := range strings.Lines(v.Problem) {
		rows = append(rows, []string{"Problem", strings.TrimSpace(problem)})
	}
	return rows
}
