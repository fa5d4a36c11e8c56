package agent

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// projectEntry is a file or folder that an agent reads in any folder of a project.
type projectEntry struct {
	name string
	// settings maps patterns for its files of settings to their filters. The pattern "." is the entry itself.
	settings map[string]settingsFilter
	// state matches the names in the folder that hold the agent's working data, or settings with no filter, such as backups.
	state func() *regexp.Regexp
	// resolveServer is as in Setup. dir is the folder that the server is declared in.
	resolveServer func(s *Setup, dir string, server object) error
	// afterCopy, if set, is called with the entry's name in the project before its copies are scanned.
	afterCopy func(p *projectSetup, name string)
}

// settingsFilter returns what a box gets of a file of settings, or nil.
type settingsFilter func(s *Setup, file settingsFile) []byte

// settingsFile is a file of settings that has been read.
type settingsFile struct {
	source  string
	content []byte
	// onlyBlocking is set if the box gets only the rules that stop the agent from doing something.
	onlyBlocking bool
}

var projectEntries = slices.Concat(claudeProjectEntries, codexProjectEntries, opencodeProjectEntries)

func findProjectEntry(name string) (projectEntry, bool) {
	i := slices.IndexFunc(projectEntries, func(entry projectEntry) bool { return entry.name == name })
	if i < 0 {
		return projectEntry{}, false
	}
	return projectEntries[i], true
}

// ProjectFileNames lists the files and folders that agents read in a project.
func ProjectFileNames() (names []string) {
	for _, entry := range projectEntries {
		names = append(names, entry.name)
	}
	return names
}

// IsInstructions reports whether one of those files, or one in those folders, is a text such as a rule or a skill.
func IsInstructions(name string) bool {
	return isProse(name) && workingData(name) == "" && !strings.Contains(name, "/node_modules/")
}

// splitAtEntry splits a name in the project after its outermost entry. rest is "." for the entry itself.
func splitAtEntry(name string) (entry projectEntry, entryName, rest string) {
	for part := range strings.SplitSeq(name, "/") {
		entryName = path.Join(entryName, part)
		if entry, isEntry := findProjectEntry(part); isEntry {
			return entry, entryName, path.Clean("." + name[len(entryName):])
		}
	}
	return projectEntry{}, "", ""
}

// workingData returns the file or folder of an agent's working data that name is in, or "".
func workingData(name string) string {
	entry, entryName, rest := splitAtEntry(name)
	top, _, _ := strings.Cut(rest, "/")
	if entry.state == nil || !entry.state().MatchString(top) {
		return ""
	}
	return path.Join(entryName, top)
}

func isSettings(name string) bool {
	entry, _, rest := splitAtEntry(name)
	for pattern := range entry.settings {
		if matches, _ := path.Match(pattern, rest); matches { // The patterns are well formed.
			return true
		}
	}
	return false
}
