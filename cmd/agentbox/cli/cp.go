package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"agentbox/app"
	"agentbox/app/box"
)

func newCopy(con *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cp SOURCE DESTINATION",
		Short: "Copy a file or folder into or out of a box",
		Long: `Copy a file or folder into or out of a box, as docker cp does. A path in a box is BOX:PATH, or :PATH
for the project's only box, and is relative to /workspace. End a folder with /. to copy its contents.`,
		Example: `  agentbox cp fix-login:dist ./out
  agentbox cp notes.txt 1:/tmp/`,
		Args: cobra.ExactArgs(2),
	}
	followLink := cmd.Flags().BoolP("follow-link", "L", false, "copy what SOURCE points at, if it is a link")
	return onArgs(con, cmd, func(ctx context.Context, args []string) error {
		fromBox, source, isOut := splitBoxPath(args[0])
		toBox, destination, isIn := splitBoxPath(args[1])
		if isOut == isIn {
			return app.Invalidf("one side of a copy is BOX:PATH, and the other is a path here")
		}
		return inNamedBox(ctx, con, cmp.Or(fromBox, toBox), func(ctx context.Context, c *box.Connection) error {
			if isOut {
				return c.Files().CopyOut(ctx, source, destination, *followLink)
			}
			return c.Files().CopyIn(ctx, source, destination, *followLink)
		})
	})
}

// splitBoxPath splits BOX:PATH. A colon after a slash, or in a name that starts with a dot, is part of a path on the host.
func splitBoxPath(arg string) (reference, path string, inBox bool) {
	reference, path, inBox = strings.Cut(arg, ":")
	if !inBox || strings.Contains(reference, "/") || strings.HasPrefix(reference, ".") {
		return "", arg, false
	}
	return reference, path, true
}
