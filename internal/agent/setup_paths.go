package agent

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"agentbox/internal/link"
)

// checkouts are the folders that stand for the project on the host. One that lies in the other comes first.
func checkouts(h Host) []string {
	tops := slices.DeleteFunc([]string{h.Project, h.MainCheckout}, func(top string) bool { return top == "" })
	slices.SortStableFunc(tops, func(a, b string) int { return len(b) - len(a) })
	return tops
}

// withBoxPaths replaces the project's path on the host with its path in a box, wherever it stands in a text.
func withBoxPaths(h Host, content string) string {
	for _, top := range checkouts(h) {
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

// movePaths applies withBoxPaths to a setting, at any depth, and returns it.
func movePaths(h Host, value any) any {
	return replaceStrings(value, func(content string) string { return withBoxPaths(h, content) })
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

// nameInCheckout follows the links of a path, and returns its name in the checkout that it leads to.
// It returns false for a path outside the user's checkouts, or in a git directory.
func nameInCheckout(h Host, source string) (name string, isInside bool) {
	target, err := filepath.EvalSymlinks(source)
	if err != nil {
		return "", false
	}
	for _, top := range checkouts(h) {
		if name, inside := strings.CutPrefix(target, top+"/"); inside {
			return name, !slices.Contains(strings.Split(name, "/"), ".git")
		}
	}
	return "", false
}

func leadsOutside(h Host, source string) bool {
	_, isInside := nameInCheckout(h, source)
	return !isInside
}
