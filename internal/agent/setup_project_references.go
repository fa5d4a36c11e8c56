package agent

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/link"
	"agentbox/internal/text"
)

// maxImportDepth is how many imports in a row Claude Code follows.
const maxImportDepth = 5

var (
	// projectVariable matches the ways in which a hook's command says "the project's folder".
	projectVariable = text.LazyRegexp(`(\$\{?CLAUDE_PROJECT_DIR\}?|\$\(git rev-parse --show-toplevel\))["']?/`)
	scriptWord      = text.LazyRegexp(`[^\s"';|&<>()=]+`)
	scriptName      = text.LazyRegexp(`\.(sh|bash|zsh|py|rb|pl|[cm]?[jt]s)$`)
)

// noteScripts records the words of a command that may name a script.
func noteScripts(s *Setup, command string) {
	s.scripts = append(s.scripts, scriptWord().FindAllString(projectVariable().ReplaceAllString(command, ""), -1)...)
}

// resolveReferences finds the scripts and instructions that the settings of a folder have just named.
func (p *projectSetup) resolveReferences(dir string) {
	resolve := func(word string) string {
		if name, inWorkspace := strings.CutPrefix(word, link.Workspace+"/"); inWorkspace || path.IsAbs(word) {
			return path.Clean(name)
		}
		return path.Join(dir, word)
	}
	for _, word := range p.setup.scripts {
		name := resolve(word)
		if info, err := os.Stat(p.source(name)); err == nil && (scriptName().MatchString(name) || info.Mode()&0o100 != 0) {
			p.referenced = append(p.referenced, name)
		}
	}
	for _, pattern := range p.setup.instructions {
		matches, _ := fs.Glob(os.DirFS(p.setup.Project), resolve(pattern)) // A pattern that is not well formed matches nothing.
		for _, name := range matches {
			if isProse(name) {
				p.referenced = append(p.referenced, name)
			}
		}
	}
	p.setup.scripts = nil
	p.setup.instructions = nil
}

// copyReferenced copies those that lie elsewhere in the project. A hook whose script is missing blocks nothing.
func (p *projectSetup) copyReferenced() {
	for _, name := range p.referenced {
		p.copyIgnoredFile(name)
	}
	p.referenced = nil
}

// copyIgnoredFile copies one file, unless it arrives with the checkout or is installed in the box.
func (p *projectSetup) copyIgnoredFile(name string) {
	if !filepath.IsLocal(name) || !p.isIgnored(name) || !isRegularFile(p.source(name)) {
		return
	}
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if slices.Contains(repoapi.DependencyFolders, path.Base(dir)) {
			return
		}
	}
	p.setup.copyPath(p.source(name), name)
}

// copyImports copies the ignored documents of the project that an entry's instructions import, and lists the other
// imports that do not reach the box.
func copyImports(p *projectSetup, entry string) {
	instructions := slices.DeleteFunc(slices.Clone(p.setup.copies), func(file copiedFile) bool {
		return file.Path != entry && file.Path != entry+"/CLAUDE.md" && !strings.HasPrefix(file.Path, entry+"/rules/")
	})
	for range maxImportDepth {
		first := len(p.setup.copies)
		for _, file := range instructions {
			for _, written := range claudeImports(decodeText(file.Content)) {
				p.copyImport(file, written)
			}
		}
		instructions = p.setup.copies[first:]
	}
}

func (p *projectSetup) copyImport(in copiedFile, written string) {
	name := path.Join(path.Dir(in.Path), written)
	file := importedFile(p.setup.Home, in.source, written)
	isInProject := file == p.source(name) && filepath.IsLocal(name)
	switch {
	case !isRegularFile(file), isInProject && (!p.isIgnored(name) || p.done[name]):
	case isInProject && isProse(name):
		p.copyIgnoredFile(name)
	default:
		dropImport(p.setup, in.source, written)
	}
}
