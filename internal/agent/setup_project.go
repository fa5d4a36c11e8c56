package agent

import (
	"bytes"
	"context"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"agentbox/internal/guestapi"
	"agentbox/internal/ondisk"
)

// Checkout says which files of a project do not reach a box with its checkout. Its names are relative to the project.
type Checkout struct {
	// Ignored lists what git ignores. A folder stands for all that is in it.
	Ignored []string
	// Carried lists the files that the user has let into the box as they are.
	Carried []string
	// Subfolder is where the agent starts.
	Subfolder string
}

// projectEntry is a file or folder that an agent reads in any folder of a project.
type projectEntry struct {
	name string
	// settings maps patterns for its files of settings to their filters. The pattern "." is the entry itself.
	settings map[string]settingsFilter
	// state matches the names in the folder that hold the agent's working data, or copies of its settings.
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

// HasProjectFiles reports whether a folder has a file that an agent reads, or is a folder of such files.
func HasProjectFiles(dir string) bool {
	return slices.ContainsFunc(projectEntries, func(entry projectEntry) bool {
		return ondisk.Exists(filepath.Join(dir, entry.name)) || strings.Contains(dir+"/", "/"+entry.name+"/")
	})
}

// projectSetup collects the ignored agent files of a project. The paths of its Files are relative to the project.
type projectSetup struct {
	*Setup
	checkout Checkout
	ignored  map[string]bool
	// done holds the names that need no copy: carried files, and those that have been dealt with.
	done map[string]bool
	// referenced names the scripts and instructions that the settings need, and that are still to be copied.
	referenced []string
}

// GatherProjectSetup reads the instructions, skills and settings of all agents that git ignores in a project, and
// leaves their secrets out. The paths of the result's Files are relative to the project.
func GatherProjectSetup(ctx context.Context, host Host, checkout Checkout) (*Setup, error) {
	p := &projectSetup{Setup: &Setup{Host: host}, checkout: checkout, ignored: map[string]bool{}, done: map[string]bool{}}
	for _, name := range checkout.Ignored {
		p.ignored[path.Clean(name)] = true
	}
	for _, name := range checkout.Carried {
		p.done[name] = true
	}
	found := p.findEntries()
	names := slices.Sorted(maps.Keys(found))
	// The settings come first, so that no limit on the other files can cost a deny rule, and none is copied unfiltered.
	for _, name := range names {
		entry, _ := findProjectEntry(path.Base(name))
		p.copySettings(entry, name)
	}
	p.copyLinkedSettings()
	copyMainClaudeSettings(p)
	for _, name := range names {
		entry, _ := findProjectEntry(path.Base(name))
		if err := p.copyEntry(ctx, entry, name, found[name]); err != nil {
			return nil, err
		}
	}
	for i, line := range p.Dropped {
		p.Dropped[i] = strings.ReplaceAll(line, p.Project+"/", "")
	}
	p.maskDropped()
	return p.Setup, nil
}

// findEntries maps each entry that has ignored files to the outermost of those.
func (p *projectSetup) findEntries() map[string][]string {
	found := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(p.ignored)) {
		entry := ""
		for part := range strings.SplitSeq(name, "/") {
			entry = path.Join(entry, part)
			if _, isEntry := findProjectEntry(part); isEntry {
				if name == entry || !p.ignoresUpTo(path.Dir(name), entry) {
					found[entry] = append(found[entry], name)
				}
				break
			}
		}
	}
	return found
}

// ignoresUpTo reports whether name is ignored, or a folder between it and top.
func (p *projectSetup) ignoresUpTo(name, top string) bool {
	for !p.ignored[name] && name != top {
		name = path.Dir(name)
	}
	return p.ignored[name]
}

func (p *projectSetup) isIgnored(name string) bool { return p.ignoresUpTo(name, ".") }

func (p *projectSetup) source(name string) string { return filepath.Join(p.Project, name) }

// copyEntry copies the ignored files of the entry at name, other than its settings.
func (p *projectSetup) copyEntry(ctx context.Context, entry projectEntry, name string, ignored []string) error {
	p.useServerSyntax(entry, name)
	p.skip = func(source, boxPath string) bool {
		inEntry, _, _ := strings.Cut(strings.TrimPrefix(boxPath, name+"/"), "/")
		switch {
		case p.done[boxPath]:
		case entry.state != nil && strings.HasPrefix(boxPath, name+"/") && entry.state().MatchString(inEntry):
			p.dropOnce(p.source(path.Join(name, inEntry)), "it is the agent's working data or a backup")
		case p.leadsOutside(source):
			p.drop(source, "it links to a place outside the project. To give it to boxes, name it under carry in agentbox.yaml")
		default:
			p.done[boxPath] = true
			return false
		}
		return true
	}
	for _, file := range ignored {
		p.copyPath(p.source(file), file)
	}
	p.copyReferenced()
	if entry.afterCopy != nil {
		entry.afterCopy(p, name)
	}
	return p.scanCopies(ctx)
}

func (s *Setup) dropOnce(what, why string) {
	if !slices.Contains(s.Dropped, what+": "+why) {
		s.drop(what, why)
	}
}

// useServerSyntax has the servers that follow read as the agent of the entry at name reads them.
func (p *projectSetup) useServerSyntax(entry projectEntry, name string) {
	dir := p.source(name)
	if entry.settings["."] != nil {
		dir = filepath.Dir(dir)
	}
	p.resolveServer = func(server object) error {
		if entry.resolveServer == nil {
			return nil
		}
		return entry.resolveServer(p.Setup, dir, server)
	}
}

// copySettings filters the ignored settings of the entry that is at name.
func (p *projectSetup) copySettings(entry projectEntry, name string) {
	p.useServerSyntax(entry, name)
	for _, pattern := range slices.Sorted(maps.Keys(entry.settings)) {
		matches := []string{"."}
		if pattern != "." {
			matches, _ = fs.Glob(os.DirFS(p.source(name)), pattern) // The patterns are well formed.
		}
		for _, match := range matches {
			file := path.Join(name, match)
			if p.done[file] || !p.isIgnored(file) {
				continue
			}
			// For a link that leads outside, the copy of the other files gives the reason.
			p.done[file] = !p.leadsOutside(p.source(file))
			if content := p.filterProjectSettings(p.source(file), entry.settings[pattern]); content != nil {
				p.Files = append(p.Files, guestapi.File{Path: file, Content: content})
			}
		}
	}
	p.resolveReferences(path.Dir(name))
}

// filterProjectSettings takes only the blocking rules of a file that a link puts outside the project.
func (p *projectSetup) filterProjectSettings(source string, filter settingsFilter) []byte {
	return p.filterSettings(settingsFile{source: source, onlyBlocking: p.leadsOutside(source)}, filter)
}

// filterSettings reads a file for a filter, and names the file in each reason that the filter gives.
func (s *Setup) filterSettings(file settingsFile, filter settingsFilter) []byte {
	file.content = decodeText(s.readAtMost(file.source, maxSetupFile))
	if len(bytes.TrimSpace(file.content)) == 0 {
		return nil
	}
	if containsSecret(s.Scanner, filepath.Base(file.source)) {
		s.drop(file.source, nameHoldsSecret)
		return nil
	}
	first := len(s.Dropped)
	content := filter(s, file)
	for i := first; i < len(s.Dropped); i++ {
		if !strings.Contains(s.Dropped[i], file.source) {
			s.Dropped[i] = "in " + file.source + ", " + s.Dropped[i]
		}
	}
	return content
}

// copyLinkedSettings takes the ignored settings that an agent finds through a folder's link that git tracks. It takes no
// other files from there, since the repository chooses where such a link leads.
func (p *projectSetup) copyLinkedSettings() {
	for _, dir := range foldersAbove(p.checkout.Subfolder) {
		for _, entry := range projectEntries {
			name := path.Join(dir, entry.name)
			isFolder := entry.settings != nil && entry.settings["."] == nil
			if !isFolder || p.isIgnored(name) {
				continue
			}
			target, err := filepath.EvalSymlinks(p.source(name))
			if linked, inside := strings.CutPrefix(target, p.Project+"/"); err == nil && inside && linked != name {
				p.copySettings(entry, linked)
			}
		}
	}
}

// foldersAbove lists a folder of the project and those that it is in, from the top down.
func foldersAbove(subfolder string) []string {
	folders := []string{"."}
	for dir := path.Clean(subfolder); dir != "."; dir = path.Dir(dir) {
		folders = slices.Insert(folders, 1, dir)
	}
	return folders
}

// leadsOutside reports whether links take a path out of the user's checkouts, or into a git directory.
func (h Host) leadsOutside(source string) bool {
	target, err := filepath.EvalSymlinks(source)
	if err != nil {
		return false
	}
	return !slices.ContainsFunc(h.checkouts(), func(top string) bool {
		name, inside := strings.CutPrefix(target, top+"/")
		return inside && !slices.Contains(strings.Split(name, "/"), ".git")
	})
}
