package store

import (
	"fmt"

	"agentbox/internal/text"
)

// checkBranchesFree refuses a new box whose commits would land on the same branch as those of one of the others.
func checkBranchesFree(box Box, others []Box) error {
	for _, other := range others {
		for _, theirs := range other.Repos {
			for _, ours := range box.Repos {
				if ours.CommonDir == theirs.CommonDir && ours.Branch == theirs.Branch && !theirs.Replaced {
					return fmt.Errorf("box %s already works on the branch %s\n"+
						"Use that box, or run `agentbox destroy %[1]s` first. A new box can also start from the branch with --from-branch", other.Name, text.Line(ours.Branch))
				}
			}
		}
	}
	return nil
}
