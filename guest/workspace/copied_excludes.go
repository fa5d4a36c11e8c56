package workspace

import (
	"fmt"
	"slices"
	"strings"
)

// copiedComment is the record of a copied file in info/exclude. Keeping it there means that no saved or cloned
// repository has the pattern without the record.
const copiedComment = "# agentbox ignores %q while its SHA-256 is %s\n"

// copiedFile is an untracked file that the host has a copy of.
type copiedFile struct{ name, digest string }

func (f copiedFile) pattern() string { return "/" + patternQuoting.Replace(f.name) + "\n" }

// excludeFile is the content of info/exclude.
type excludeFile struct {
	// others are the lines that are not about copied files.
	others string
	copied []copiedFile
}

func parseExcludes(content string) (e excludeFile) {
	ownPattern := ""
	for line := range strings.Lines(content) {
		line = strings.TrimSuffix(line, "\n") + "\n"
		var file copiedFile
		if _, err := fmt.Sscanf(line, copiedComment, &file.name, &file.digest); err == nil {
			e.copied = append(e.copied, file)
			ownPattern = file.pattern()
			continue
		}
		if line != ownPattern {
			e.others += line
		}
		ownPattern = ""
	}
	return e
}

func (e *excludeFile) add(files []copiedFile) {
	for _, file := range files {
		e.copied = slices.DeleteFunc(e.copied, func(old copiedFile) bool { return old.name == file.name })
		e.copied = append(e.copied, file)
	}
}

// format writes each copied file's record, and its pattern if it is to be ignored.
func (e excludeFile) format(ignore func(copiedFile) bool) string {
	content := e.others
	for _, file := range e.copied {
		content += fmt.Sprintf(copiedComment, file.name, file.digest)
		if ignore(file) {
			content += file.pattern()
		}
	}
	return content
}
