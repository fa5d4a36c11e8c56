package teleport

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"agentbox/internal/text"
)

// Untracked files over these limits are sent only with Options.AllowLarge.
const (
	maxUntrackedFile  = 100 << 20
	maxUntrackedTotal = 1 << 30
)

// checkSize fails if the untracked files exceed the limits, and names the largest.
func (c *Capture) checkSize() error {
	var untracked []file
	var total int64
	for _, k := range c.checkouts {
		for _, f := range k.files {
			if f.untracked {
				untracked = append(untracked, file{path: path.Join(k.Path, f.path), size: f.size})
				total += f.size
			}
		}
	}
	slices.SortFunc(untracked, func(a, b file) int { return cmp.Compare(b.size, a.size) })
	var named []string
	for _, f := range untracked {
		if f.size > maxUntrackedFile || total > maxUntrackedTotal && len(named) < 5 {
			named = append(named, fmt.Sprintf("  %s (%s)", text.Line(f.path), text.Bytes(f.size)))
		}
	}
	if len(named) == 0 || c.options.AllowLarge {
		return nil
	}
	return fmt.Errorf("untracked files are limited to %s each and %s together, and these come to %s:\n%s\n"+
		"Pass --allow-large-files to send them, or add them to .gitignore",
		text.Bytes(maxUntrackedFile), text.Bytes(maxUntrackedTotal), text.Bytes(total), strings.Join(named, "\n"))
}
