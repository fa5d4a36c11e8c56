package cli

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"agentbox/app"
	"agentbox/app/box"
	"agentbox/internal/guestapi"
	"agentbox/internal/store"
	"agentbox/internal/text"
	"agentbox/internal/wait"
)

const (
	topInterval = 1500 * time.Millisecond

	enterAlternateScreen = "\x1b[?1049h"
	leaveAlternateScreen = "\x1b[?1049l"
	clearScreen          = "\x1b[H\x1b[J"
)

// loadView is a box as top --json prints it. Its keys must not change.
type loadView struct {
	app.BoxInfo
	guestapi.Usage
	Problem string `json:"problem,omitempty"`
}

func newTop(con *console) *cobra.Command {
	cmd := withJSON(con, &cobra.Command{
		Use:   "top",
		Short: "Show the CPU, memory and processes that this project's boxes use",
		Example: `  agentbox top
  agentbox top -g --json`,
		Args: cobra.NoArgs,
	})
	global := cmd.Flags().BoolP("global", "g", false, "show the boxes of every project")
	once := cmd.Flags().Bool("once", false, "print one measurement, even on a terminal")
	return onArgs(con, cmd, func(ctx context.Context, _ []string) error {
		if !con.asJSON && !*once && con.interactive() {
			return watchLoads(ctx, con, *global)
		}
		loads, unreadable := con.app.Measure(ctx, *global)
		return printLoads(con, loads, unreadable)
	})
}

func watchLoads(ctx context.Context, con *console, global bool) error {
	fmt.Fprint(con.out, enterAlternateScreen)
	defer fmt.Fprint(con.out, leaveAlternateScreen)
	for {
		loads, unreadable := con.app.Measure(ctx, global)
		fmt.Fprint(con.out, clearScreen)
		if err := printLoads(con, loads, unreadable); err != nil {
			return err
		}
		con.print("\nCtrl-C quits.")
		if wait.Sleep(ctx, topInterval) != nil {
			return nil // Ctrl+C is how the user quits.
		}
	}
}

func printLoads(con *console, loads []box.Load, unreadable error) error {
	if unreadable != nil {
		con.say("%v", unreadable)
	}
	views := []loadView{}
	for _, load := range loads {
		view := loadView{BoxInfo: app.Describe(load.Box), Usage: load.Usage}
		if load.Problem != nil {
			view.Problem = load.Problem.Error()
		}
		views = append(views, view)
	}
	return loadsTable.print(con, views)
}

var loadsTable = table[loadView]{
	header: []string{"NAME", "STATE", "PROVIDER", "CPU", "MEMORY", "PROCESSES"},
	row: func(v loadView) []string {
		switch {
		case v.Problem != "":
			return []string{v.Name, v.State, v.Provider, "-", "-", "-", v.Problem}
		case v.State != string(store.Running):
			return []string{v.Name, v.State, v.Provider, "-", "-", "-"}
		}
		return []string{v.Name, v.State, v.Provider, fmt.Sprintf("%.0f%%", v.CPU), text.Bytes(v.Memory), strconv.Itoa(v.Processes)}
	},
	ifEmpty: "No boxes here. `agentbox top -g` shows those of every project.",
}
