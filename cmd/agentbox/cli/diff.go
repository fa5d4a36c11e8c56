package cli

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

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
	return onReference(con, cmd, func(ctx context.Context, reference string) error {
		return con.app.Work.Review(ctx, reference, *sinceStart, func(review work.Review) error {
			buffered := bufio.NewWriter(con.out)
			if !isTerminal(con.out) {
				con.sayEach(review.Warnings())
				return errors.Join(review.Changes.Write(ctx, buffered, *stat), buffered.Flush())
			}
			out := text.NewWriter(&patchColourer{w: buffered, enabled: !*stat && os.Getenv("NO_COLOR") == "", atLineStart: true})
			return errors.Join(review.Write(ctx, out, *stat), out.Close(), buffered.Flush())
		})
	})
}

func sinceStartFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("since-start", false, "show everything since the teleport, also what is merged or is from others")
}

// patchColourer colours the lines of a patch. Git cannot do it, because its escapes would look the same as ones from the box's files.
type patchColourer struct {
	w           *bufio.Writer
	enabled     bool
	atLineStart bool
}

var patchColours = map[byte]string{'+': "\x1b[32m", '-': "\x1b[31m", '@': "\x1b[36m", 'd': "\x1b[1m", '=': "\x1b[1;33m"}

func (p *patchColourer) Write(data []byte) (int, error) {
	if !p.enabled {
		return p.w.Write(data)
	}
	var coloured []byte
	for line := range bytes.Lines(data) {
		if p.atLineStart {
			coloured = append(coloured, patchColours[line[0]]...)
		}
		line, p.atLineStart = bytes.CutSuffix(line, []byte("\n"))
		coloured = append(coloured, line...)
		if p.atLineStart {
			coloured = append(coloured, "\x1b[m\n"...)
		}
	}
	_, err := p.w.Write(coloured)
	return len(data), err
}
