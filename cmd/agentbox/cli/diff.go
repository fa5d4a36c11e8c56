package cli

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"agentbox/app/box"
	"agentbox/internal/text"
	"agentbox/teleport/work"
)

func newDiff(con *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff [box]",
		Short: "Show a box's changes that are not here, committed or not",
		Long: `Show a box's changes that are not here, committed or not. If its commits contain your own uncommitted
work, that follows under a label. In a pipe the patch is the agent's changes alone, and standard error
names the other files.`,
		Example: "  agentbox diff fix-login --stat",
	}
	stat := cmd.Flags().Bool("stat", false, "list the files and the size of their changes")
	sinceStart := sinceStartFlag(cmd)
	return con.onResult(cmd, (*box.Connection).Look, func(ctx context.Context, result *work.Result) error {
		review, err := result.Review(ctx, *sinceStart)
		if err != nil {
			return err
		}
		buffered := bufio.NewWriter(con.out)
		if !isTerminal(con.out) {
			con.sayEach(review.Warnings())
			return errors.Join(review.Changes.Write(ctx, buffered, *stat), buffered.Flush())
		}
		out := text.NewWriter(&painter{w: buffered, colour: !*stat && os.Getenv("NO_COLOR") == "", fresh: true})
		return errors.Join(review.Write(ctx, out, *stat), out.Close(), buffered.Flush())
	})
}

func sinceStartFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("since-start", false, "show everything since the teleport, also what is merged or is from others")
}

// painter colours the lines of a patch. Git cannot be left to, since its escapes could not be told from a box's.
type painter struct {
	w      *bufio.Writer
	colour bool
	// fresh is set at the start of a line.
	fresh bool
}

var patchColours = map[byte]string{'+': "\x1b[32m", '-': "\x1b[31m", '@': "\x1b[36m", 'd': "\x1b[1m", '=': "\x1b[1;33m"}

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
		painted = append(painted, line...)
		if p.fresh {
			painted = append(painted, "\x1b[m\n"...)
		}
	}
	_, err := p.w.Write(painted)
	return len(data), err
}
