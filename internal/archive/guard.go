package archive

import (
	"path"
	"path/filepath"
	"strings"

	"agentbox/internal/text"
)

// Guard keeps what a box sends away from places where it would take effect on the host.
// Its elements are folders to protect, besides every folder named .git.
type Guard []string

var (
	// File systems differ in which names they treat as ".git": any case, with invisible marks, with
	// trailing dots and spaces, or in its short form.
	gitName   = text.LazyRegexp(`(?i)(^|[/\\])(\.git|git~1)[. ]*($|[/\\:])`)
	invisible = text.LazyRegexp(`[\x{200c}-\x{200f}\x{202a}-\x{202e}\x{206a}-\x{206f}\x{feff}]`)
)

// Refuses returns why name may not be written under top, or is empty if it may.
func (g Guard) Refuses(top, name string) string {
	if !filepath.IsLocal(name) || path.Clean(name) != name {
		return "it leads outside the destination"
	}
	if gitName().MatchString(invisible().ReplaceAllString(name, "")) {
		return "it is inside .git"
	}
	target := strings.ToLower(invisible().ReplaceAllString(filepath.Join(top, name), "")) + "/"
	for _, dir := range g {
		if strings.HasPrefix(target, strings.ToLower(dir)+"/") {
			return "it is inside " + dir
		}
	}
	return ""
}
