package agent

import (
	"agentbox/internal/text"
	"bytes"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

var (
	// claudeImport matches @path, in which a space is escaped. Claude Code ignores one in code.
	claudeImport = text.LazyRegexp(`(?:^|[\s*(])@((?:\\ |[^\s#*)])+)`)
	markdownCode = text.LazyRegexp("(?s)```.*?```|~~~.*?~~~|`[^`\n]*`")
)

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
	if !bytes.Contains(content, []byte("@")) {
		return
	}
	seen := map[string]bool{}
	for _, match := range claudeImport().FindAllSubmatch(markdownCode().ReplaceAll(content, nil), -1) {
		name := strings.TrimRight(strings.ReplaceAll(string(match[1]), `\ `, " "), ".,;:")
		if !seen[name] && isImportLost(s, source, boxPath, name) {
			s.drop("@"+name+", which "+source+" imports", "imported files do not go into a box")
		}
		seen[name] = true
	}
}

func isImportLost(s *Setup, source, boxPath, name string) bool {
	isFile := func(file string) bool {
		info, err := os.Stat(file)
		return err == nil && info.Mode().IsRegular()
	}
	isCopied := func(boxPath string) bool {
		return slices.ContainsFunc(s.copies, func(file copiedFile) bool { return file.Path == boxPath })
	}
	if filepath.IsAbs(name) {
		return isFile(name)
	}
	if inHome, ok := strings.CutPrefix(name, "~/"); ok {
		return isFile(filepath.Join(s.Home, inHome)) && !isCopied(path.Clean(inHome))
	}
	target, err := filepath.EvalSymlinks(source)
	exists := isFile(filepath.Join(filepath.Dir(source), name)) || err == nil && isFile(filepath.Join(filepath.Dir(target), name))
	return exists && !isCopied(path.Join(path.Dir(boxPath), name))
}
