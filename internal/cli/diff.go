package cli

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"os"

	"github.com/spf13/cobra"

	"agentbox/internal/box"
	"agentbox/internal/text"
)

func newDiff(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "diff [box]",
		Short:   "Show all that a box has changed since the teleport, committed or not",
		Example: "  agentbox diff fix-login --stat",
	}
	stat := cmd.Flags().Bool("stat", false, "list the files and the size of their changes")
	return app.inBox(cmd, func(ctx context.Context, c *box.Connection) error {
		snapshots, err := c.Snapshots(ctx)
		if err != nil {
			return err
		}
		buffered := bufio.NewWriter(app.out)
		var out io.WriteCloser = unclosed{buffered}
		if isTerminal(app.out) {
			out = text.NewWriter(&painter{w: buffered, colour: !*stat && os.Getenv("NO_COLOR") == "", fresh: true})
		}
		return errors.Join(box.WriteDiff(ctx, snapshots, *stat, out), out.Close(), buffered.Flush())
	})
}

// painter colours the lines of a patch. Git cannot be left to, since its escapes could not be told from a box's.
type painter struct {
	w      *bufio.Writer
	colour bool
	// fresh is set at the start of a line.
	fresh bool
}

var patchColours = map[byte]string{'+': "\x1b[32m", '-': "\x1b[31m", '@': "\x1b[36m", 'd': "\x1b[1m"}

func (p *painter) Write(data []byte) (int, error) {
	if !p.colour {
		return p.w.Write(data)
	}
	var painted []byte
	for line := range bytes.Lines(data) {
		if p.fresh {
			painted = append(painted, patchColours[line[0]]...)
		}
		line, p.fresh = bytes.CutSuffix(line, []byte("\n"))
		if painted = append(painted, line...); p.fresh {
			painted = append(painted, "\x1b[m\n"...)
		}
	}
	_, err := p.w.Write(painted)
	return len(data), err
}
