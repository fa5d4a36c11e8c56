package cli

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"agentbox/app/box"
	"agentbox/internal/guestapi"
	"agentbox/internal/text"
	"agentbox/provider"
)

const (
	topInterval = 1500 * time.Millisecond

	enterAlternateScreen = "\x1b[?1049h"
	leaveAlternateScreen = "\x1b[?1049l"
	clearScreen          = "\x1b[H\x1b[J"
)

// loadView is a box as top --json prints it. Its keys are a promise.
type loadView struct {
	boxView
	guestapi.Usage
	Problem string `json:"problem,omitempty"`
}

func newTop(con *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "top",
		Short: "Show the CPU, memory and processes that this project's boxes use",
		Example: `  agentbox top
  agentbox top -g --json`,
		Args: cobra.NoArgs,
	}
	global := cmd.Flags().BoolP("global", "g", false, "show the boxes of every project")
	once := cmd.Flags().Bool("once", false, "print one measurement, even on a terminal")
	asJSON := jsonFlag(cmd)
	cmd.RunE = runE(con, func(ctx context.Context, _ []string) error {
		if !*asJSON && !*once && con.interactive() {
			return con.watchLoads(ctx, *global)
		}
		views, unreadable := con.measure(ctx, *global)
		if unreadable != nil {
			con.say("%v", unreadable)
		}
		if *asJSON {
			return con.printJSON(views)
		}
		return con.printLoads(views)
	})
	return cmd
}

func (con *console) watchLoads(ctx context.Context, global bool) error {
	fmt.Fprint(con.out, enterAlternateScreen)
	defer fmt.Fprint(con.out, leaveAlternateScreen)
	for {
		views, unreadable := con.measure(ctx, global)
		fmt.Fprint(con.out, clearScreen)
		if unreadable != nil {
			con.say("%v", unreadable)
		}
		if err := con.printLoads(views); err != nil {
			return err
		}
		con.print("\nCtrl-C quits.")
		select {
		case <-time.After(topInterval):
		case <-ctx.Done():
			return nil
		}
	}
}

// measure covers the boxes whose records can be read, and reports the others.
func (con *console) measure(ctx context.Context, global bool) (views []loadView, unreadable error) {
	boxes, unreadable := con.host.List(ctx, workingDir())
	if !global {
		boxes = box.InProject(boxes, workingDir())
	}
	views = []loadView{}
	for _, load := range con.host.Measure(ctx, boxes) {
		view := loadView{boxView: describe(load.Box), Usage: load.Usage}
		if load.Problem != nil {
			view.Problem = load.Problem.Error()
		}
		views = append(views, view)
	}
	return views, unreadable
}

func (con *console) printLoads(views []loadView) error {
	if len(views) == 0 {
		con.say("No boxes here. `agentbox top -g` shows those of every project.")
		return nil
	}
	rows := [][]string{{"NAME", "STATE", "PROVIDER", "CPU", "MEMORY", "PROCESSES"}}
	for _, v := range views {
		row := []string{v.Name, v.State, v.Provider, "-", "-", "-"}
		if v.Problem != "" {
			row = append(row, v.Problem)
		} else if v.State == string(provider.Running) {
			row = append(row[:3], fmt.Sprintf("%.0f%%", v.CPU), text.Bytes(v.Memory), strconv.Itoa(v.Processes))
		}
		rows = append(rows, row)
	}
	return con.printTable(rows)
}
