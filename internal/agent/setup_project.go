package agent

import (
	"bytes"
	"cmp"
	"context"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/guestapi"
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

// projectSetup collects the ignored agent files of a project. The paths of its Files are relative to the project.
type projectSetup struct {
	setup    *Setup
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
	p := &projectSetup{setup: &Setup{Host: host}, checkout: checkout, ignored: map[string]bool{}, done: map[string]bool{}}
	for _, name := range checkout.Ignored {
		p.ignored[path.Clean(name)] = true
	}
	for _, name := range checkout.Carried {
		p.done[name] = true
	}
	p.setup.skip = p.skip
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
	listClaudeFilesAbove(p.setup)
	for i, line := range p.setup.Dropped {
		p.setup.Dropped[i] = strings.ReplaceAll(line, p.setup.Project+"/", "")
	}
	p.setup.maskDropped()
	return p.setup, nil
}

// findEntries maps each entry that has ignored files to the outermost of those.
func (p *projectSetup) findEntries() map[string][]string {
	found := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(p.ignored)) {
		_, entry, _ := splitAtEntry(name)
		if entry != "" && (name == entry || !p.ignoresUpTo(path.Dir(name), entry)) {
			found[entry] = append(found[entry], name)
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

func (p *projectSetup) source(name string) string { return filepath.Join(p.setup.Project, name) }

// copyEntry copies the ignored files of the entry at name, other than its settings.
func (p *projectSetup) copyEntry(ctx context.Context, entry projectEntry, name string, ignored []string) error {
	p.useServerSyntax(entry, name)
	for _, file := range ignored {
		p.setup.copyPath(p.source(file), file)
	}
	p.copyReferenced()
	if entry.afterCopy != nil {
		entry.afterCopy(p, name)
	}
	return p.setup.scanCopies(ctx)
}

// skip decides on each file and folder. A link under another name gets no way around the filters.
func (p *projectSetup) skip(source, name string) bool {
	target, isInside := nameInCheckout(p.setup.Host, source)
	state := cmp.Or(workingData(name), workingData(target))
	switch {
	case p.done[name]:
	case !isInside:
		p.setup.drop(source, "it links to a place outside the project. To give it to boxes, name it under carry in agentbox.yaml")
	case state != "":
		dropOnce(p.setup, state, "it is the agent's working data, or settings that it does not read by itself")
	case target != name && isSettings(target):
		p.setup.drop(source, "it links to a file of settings")
	default:
		p.done[name] = true
		return false
	}
	return true
}

func dropOnce(s *Setup, what, why string) {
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
	p.setup.resolveServer = func(server object) error {
		if entry.resolveServer == nil {
			return nil
		}
		return entry.resolveServer(p.setup, dir, server)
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
			p.done[file] = !leadsOutside(p.setup.Host, p.source(file))
			if content := p.filterProjectSettings(p.source(file), entry.settings[pattern]); content != nil {
				p.setup.Files = append(p.setup.Files, guestapi.File{Path: file, Content: content})
			}
		}
	}
	p.resolveReferences(path.Dir(name))
}

// filterProjectSettings takes only the blocking rules of a file that a link puts outside the project.
func (p *projectSetup) filterProjectSettings(source string, filter settingsFilter) []byte {
	return filterSettings(p.setup, settingsFile{source: source, onlyBlocking: leadsOutside(p.setup.Host, source)}, filter)
}

// filterSettings reads a file for a filter, and names the file in each reason that the filter gives.
func filterSettings(s *Setup, file settingsFile, filter settingsFilter) []byte {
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
			if linked, inside := strings.CutPrefix(target, p.setup.Project+"/"); err == nil && inside && linked != name {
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
