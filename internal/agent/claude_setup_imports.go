package agent

import (
	"bytes"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/ondisk"
	"agentbox/internal/text"
)

var (
	// claudeImport matches @path, in which a space is escaped. Claude Code ignores one in code.
	claudeImport = text.LazyRegexp(`(?:^|[\s*(])@((?:\\ |[^\s#*)])+)`)
	markdownCode = text.LazyRegexp("(?s)```.*?```|~~~.*?~~~|`[^`\n]*`")
)

// claudeImports returns the paths that instructions import, as they are written.
func claudeImports(content []byte) (names []string) {
	if !bytes.Contains(content, []byte("@")) {
		return nil
	}
	seen := map[string]bool{}
	for _, match := range claudeImport().FindAllSubmatch(markdownCode().ReplaceAll(content, nil), -1) {
		name := strings.TrimRight(strings.ReplaceAll(string(match[1]), `\ `, " "), ".,;:")
		if !seen[name] {
			names = append(names, name)
		}
		seen[name] = true
	}
	return names
}

// importedFile is the file on the host that an import in source stands for.
func importedFile(home, source, name string) string {
	if inHome, ok := strings.CutPrefix(name, "~/"); ok {
		return filepath.Join(home, inHome)
	}
	return ondisk.Absolute(filepath.Dir(source), name)
}

func isRegularFile(file string) bool {
	info, err := os.Stat(file)
	return err == nil && info.Mode().IsRegular()
}

func dropImport(s *Setup, source, name string) {
	s.drop("@"+name+", which "+source+" imports", "imported files do not go into a box")
}

// listDroppedClaudeImports lists the files that the user's instructions and rules import, and that the box does not get.
func listDroppedClaudeImports(s *Setup, instructions []byte) {
	listDroppedImports(s, claudePath("CLAUDE.md"), claudeBoxInstructions, instructions)
	for _, file := range s.copies {
		if strings.HasPrefix(file.Path, ".claude/rules/") {
			listDroppedImports(s, file.source, file.Path, decodeText(file.Content))
		}
	}
}

func listDroppedImports(s *Setup, source, boxPath string, content []byte) {
	for _, name := range claudeImports(content) {
		if isImportLost(s, source, boxPath, name) {
			dropImport(s, source, name)
		}
	}
}

func isImportLost(s *Setup, source, boxPath, name string) bool {
	isCopied := func(boxPath string) bool {
		return slices.ContainsFunc(s.copies, func(file copiedFile) bool { return file.Path == boxPath })
	}
	exists := isRegularFile(importedFile(s.Home, source, name))
	if filepath.IsAbs(name) {
		return exists
	}
	if inHome, ok := strings.CutPrefix(name, "~/"); ok {
		return exists && !isCopied(path.Clean(inHome))
	}
	target, err := filepath.EvalSymlinks(source)
	exists = exists || err == nil && isRegularFile(importedFile(s.Home, target, name))
	return exists && !isCopied(path.Join(path.Dir(boxPath), name))
}
