package agent

import (
	"regexp"
	"slices"
	"strings"

	"agentbox/internal/link"
)

// checkouts are the folders that stand for the project on the host. One that lies in the other comes first.
func (h Host) checkouts() []string {
	tops := slices.DeleteFunc([]string{h.Project, h.MainCheckout}, func(top string) bool { return top == "" })
	slices.SortStableFunc(tops, func(a, b string) int { return len(b) - len(a) })
	return tops
}

// withBoxPaths replaces the project's path on the host with its path in a box, wherever it stands in a text.
func (h Host) withBoxPaths(content string) string {
	for _, top := range h.checkouts() {
		spellings := []string{top}
		if inHome, ok := strings.CutPrefix(top, h.Home+"/"); ok {
			spellings = append(spellings, "~/"+inHome, "$HOME/"+inHome, "${HOME}/"+inHome)
		}
		for _, spelling := range spellings {
			if strings.Contains(content, spelling) {
				content = replacePath(content, spelling, link.Workspace)
			}
		}
	}
	return content
}

// replacePath leaves alone a longer path that only starts or ends with the same letters.
func replacePath(content, old, replacement string) string {
	const inName = `[\pL\pN_.~-]`
	pattern := regexp.MustCompile(inName + `*` + regexp.QuoteMeta(strings.ToValidUTF8(old, "?")) + inName + `*`)
	return pattern.ReplaceAllStringFunc(content, func(match string) string {
		if match == old {
			return replacement
		}
		return match
	})
}
