package wizard

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/pelletier/go-toml/v2"

	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/text"
)

const (
	// maxDepth and maxFolders bound the search for apps.
	maxDepth   = 4
	maxFolders = 2000
	// maxProjectFile bounds each file that a draft is made from.
	maxProjectFile = 1 << 20
	// maxPatterns bounds the patterns that name a workspace's members, and maxBraces the groups of alternatives in one.
	maxPatterns = 1000
	maxBraces   = 4
)

// skippedFolders hold no app of the project's own, and skippedAtTop hold none if they are in its top folder.
var (
	skippedFolders = slices.Concat(repoapi.DependencyFolders, strings.Fields(`
		example examples sample samples demos fixture fixtures __fixtures__ __mocks__ testdata test tests __tests__ spec e2e
		benchmarks template templates third_party third-party thirdparty 3rdparty vendors vendored external deps dist build out`))
	skippedAtTop = []string{"doc", "docs", "demo", "playground"}
)

// markerFiles are the files whose presence decides something.
var markerFiles = strings.Fields(`Procfile Procfile.dev
	package.json package-lock.json npm-shrinkwrap.json pnpm-lock.yaml pnpm-workspace.yaml yarn.lock .yarnrc.yml bun.lock bun.lockb
	pyproject.toml setup.py requirements.txt uv.lock poetry.lock Pipfile Pipfile.lock manage.py
	go.mod go.work Cargo.toml Cargo.lock Gemfile Gemfile.lock`)

// IgnoreFilter returns those of names that git ignores. They are relative to the project's top folder.
type IgnoreFilter func(names []string) ([]string, error)

// folder is a folder of the project that may hold an app.
type folder struct {
	root string
	// path is relative to root. parent is nil for the top folder.
	path   string
	parent *folder
	// files holds its markerFiles that a box gets, which leaves out ignored ones.
	files map[string]bool
	// apps holds what has been found in it, by language.
	apps map[string]*app
	// env is for every service in it.
	env map[string]any
	// hasProcfile is set if a Procfile names its services.
	hasProcfile bool
}

// app is a folder's package, or its workspace of packages, in one language.
type app struct {
	// members are patterns for the folders that its install covers. One that starts with ! takes folders away.
	members []string
	// manager is its package manager, for Node.
	manager nodeManager
}

// findFolders lists the folders that may hold an app, with each level before the next.
func (d *draft) findFolders(root string, ignored IgnoreFilter) (all []*folder, _ error) {
	level := []*folder{newFolder(root, ".", nil)}
	for depth := 0; depth <= maxDepth && len(level) > 0; depth++ {
		if room := maxFolders - len(all); len(level) > room {
			d.note("The draft looks in at most %d folders, and stopped before %s.", maxFolders, text.Line(level[room].path))
			level = level[:room]
		}
		all = append(all, level...)
		var next []*folder
		var names []string
		for _, f := range level {
			children := d.readFolder(f)
			if depth < maxDepth {
				next = append(next, children...)
			}
			for name := range f.files {
				names = append(names, path.Join(f.path, name))
			}
		}
		for _, child := range next {
			names = append(names, child.path)
		}
		found, err := ignored(names)
		if err != nil {
			return nil, fmt.Errorf("ask git which files it ignores: %w", err)
		}
		isIgnored := text.SetOf(found)
		for _, f := range level {
			for name := range f.files {
				f.files[name] = !isIgnored[path.Join(f.path, name)]
			}
		}
		level = slices.DeleteFunc(next, func(f *folder) bool { return isIgnored[f.path] })
	}
	return all, nil
}

func newFolder(root, path string, parent *folder) *folder {
	return &folder{root: root, path: path, parent: parent, files: map[string]bool{}, apps: map[string]*app{}, env: map[string]any{}}
}

// readFolder fills in a folder's files, and returns the folders in it. It follows no link to a folder.
func (d *draft) readFolder(f *folder) (children []*folder) {
	entries, _ := os.ReadDir(filepath.Join(f.root, f.path)) // A folder that cannot be read is not in a box either.
	for _, entry := range entries {
		name := entry.Name()
		lower := strings.ToLower(name)
		skipped := name[0] == '.' || slices.Contains(skippedFolders, name) || slices.Contains(skippedFolders, lower) ||
			f.parent == nil && slices.Contains(skippedAtTop, lower)
		switch {
		case !entry.IsDir() && slices.Contains(markerFiles, name) && f.isFile(name):
			f.files[name] = true
		case !entry.IsDir() || skipped:
		case text.Line(name) != name:
			d.note("The draft leaves out %s, whose name is not plain text.", text.Line(path.Join(f.path, name)))
		default:
			children = append(children, newFolder(f.root, path.Join(f.path, name), f))
		}
	}
	return children
}

func (f *folder) isFile(name string) bool {
	info, err := os.Stat(filepath.Join(f.root, f.path, name))
	return err == nil && info.Mode().IsRegular()
}

// first returns the first of names that the folder has, or "".
func (f *folder) first(names ...string) string {
	if i := slices.IndexFunc(names, func(name string) bool { return f.files[name] }); i >= 0 {
		return names[i]
	}
	return ""
}

// read returns a file as its user has saved it, with LF line ends.
func (f *folder) read(name string) (string, error) {
	content, err := text.ReadInRoot(f.root, path.Join(f.path, name), maxProjectFile)
	return strings.ReplaceAll(content, "\r\n", "\n"), err
}

// peek returns the start of a file that only gives a hint, or "" if it cannot be read.
func (f *folder) peek(name string) string {
	if !f.isFile(name) {
		return ""
	}
	file, err := os.OpenInRoot(f.root, path.Join(f.path, name))
	if err != nil {
		return ""
	}
	defer file.Close()
	content, _ := text.Read(io.LimitReader(file, maxProjectFile/2), maxProjectFile)
	return strings.ReplaceAll(string(content), "\r\n", "\n")
}

// decode reads a manifest with unmarshal. It leaves into alone if the folder has no such file.
func (f *folder) decode(name string, unmarshal func([]byte, any) error, into any) error {
	if !f.files[name] {
		return nil
	}
	content, err := f.read(name)
	if err != nil {
		return err
	}
	if err := unmarshal([]byte(content), into); err != nil {
		return fmt.Errorf("%s is not valid%s: %w", path.Join(f.path, name), atLine(content, err), err)
	}
	return nil
}

// atLine names the line of a syntax error in JSON or TOML, whose messages lack it.
func atLine(content string, err error) string {
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Sprintf(" at line %d", 1+strings.Count(content[:syntax.Offset], "\n"))
	}
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := syntax.Position()
		return fmt.Sprintf(" at line %d", line)
	}
	return ""
}

func (f *folder) decodeTOML(name string, into any) error { return f.decode(name, toml.Unmarshal, into) }

// cwd is the folder as a unit names it.
func (f *folder) cwd() string {
	if f.parent == nil {
		return ""
	}
	return f.path
}

// describe names the folder in a note.
func (f *folder) describe() string {
	if f.parent == nil {
		return "the top folder"
	}
	return text.Line(f.path)
}

// names lists the names for a unit of a subfolder, from the shortest.
func (f *folder) names(language string) []string {
	base := unitName(path.Base(f.path))
	return []string{base, unitName(f.path), base + "-" + language}
}

// contains reports whether other is f, or lies in it.
func (f *folder) contains(other *folder) bool {
	return other != nil && (other == f || f.contains(other.parent))
}

// relative is the path of a folder that lies in f.
func (f *folder) relative(inner *folder) string { return strings.TrimPrefix(inner.path, f.path+"/") }

// workspace returns the folder whose install for a language covers f, or nil.
func (f *folder) workspace(language string) *folder {
	for above := f.parent; above != nil; above = above.parent {
		if found := above.apps[language]; found != nil && found.hasMember(above.relative(f)) {
			return above
		}
	}
	return nil
}

// insideApp reports whether a subfolder above f is an app of that language. A manifest in there is part of its sources.
func (f *folder) insideApp(language string) bool {
	for above := f.parent; above != nil && above.parent != nil; above = above.parent {
		if above.apps[language] != nil {
			return true
		}
	}
	return false
}

func (a *app) hasMember(name string) (member bool) {
	for _, pattern := range a.members[:min(len(a.members), maxPatterns)] {
		pattern, negated := strings.CutPrefix(pattern, "!")
		if strings.Count(pattern, "{") > maxBraces {
			continue
		}
		matches, _ := doublestar.Match(path.Clean(pattern), name) // A pattern that is not valid matches nothing.
		if matches && negated {
			return false
		}
		member = member || matches
	}
	return member
}
