package box

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/text"
)

const (
	maxName = 63
	// minIDPrefix is the shortest start of an id that finds a box, so that a mistyped word does not pick one by chance.
	minIDPrefix = 3
)

var (
	wellFormedName = text.LazyRegexp(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)
	notInHostName  = text.LazyRegexp(`[^a-z0-9]+`)
)

// CheckName refuses a name that could not also be a branch and a host name, or that reads as an index.
func CheckName(name string) error {
	if _, err := strconv.Atoi(name); err == nil {
		return fmt.Errorf("%q cannot name a box, because a number picks a box from `agentbox ls`", name)
	}
	if !wellFormedName().MatchString(name) || len(name) > maxName || !git.IsRef("refs/"+name) {
		return fmt.Errorf("%q cannot name a box: use up to %d letters, digits, dashes, underscores and single dots, "+
			"and start with a letter or a digit", name, maxName)
	}
	return nil
}

func defaultName(project, id string) string {
	folder := notInHostName().ReplaceAllString(strings.ToLower(filepath.Base(project)), "-")
	folder = strings.Trim(folder[:min(len(folder), 40)], "-")
	if folder == "" {
		folder = "box"
	}
	return folder + "-" + id[:6]
}
