package local

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/ondisk"
)

const modulesFolder = "/node_modules/"

// npmPackages is what a program in a node_modules folder may load. The user's other packages there stay out of the box.
type npmPackages struct {
	// top is the outermost node_modules folder.
	top string
	// folders are those of the packages, and links maps each link on the way to its package.
	folders []string
	links   map[string]string
}

// packagesOf returns false for a file that is in no node_modules folder.
func packagesOf(file string) (npmPackages, bool) {
	before, _, found := strings.Cut(file, modulesFolder)
	if !found {
		return npmPackages{}, false
	}
	p := npmPackages{top: filepath.Join(before, modulesFolder), links: map[string]string{}}
	start := strings.LastIndex(file, modulesFolder) + len(modulesFolder)
	parts := strings.Split(file[start:], "/")
	name := parts[0]
	if strings.HasPrefix(name, "@") && len(parts) > 1 {
		name += "/" + parts[1]
	}
	p.add(file[:start] + name)
	return p, true
}

func (p *npmPackages) add(folder string) {
	if slices.Contains(p.folders, folder) {
		return
	}
	p.folders = append(p.folders, folder)
	var manifest struct{ Dependencies, OptionalDependencies, PeerDependencies map[string]string }
	content, _ := os.ReadFile(filepath.Join(folder, "package.json")) // Without one, it has no dependencies.
	_ = json.Unmarshal(content, &manifest)
	for _, names := range []map[string]string{manifest.Dependencies, manifest.OptionalDependencies, manifest.PeerDependencies} {
		for _, name := range slices.Sorted(maps.Keys(names)) {
			p.addDependency(folder, name)
		}
	}
}

// addDependency looks for a package where Node would.
func (p *npmPackages) addDependency(from, name string) {
	for dir := from; dir != "/" && ondisk.Within(filepath.Dir(p.top), dir); dir = filepath.Dir(dir) {
		place := filepath.Join(dir, modulesFolder, name)
		folder, err := filepath.EvalSymlinks(place)
		if err != nil || !ondisk.Within(p.top, folder) {
			continue
		}
		if folder != place {
			p.links[place] = folder
		}
		p.add(folder)
		return
	}
}

// inPackage reports whether a path is inside one of the folders, and so is mounted with it.
func (p npmPackages) inPackage(path string) bool {
	return slices.ContainsFunc(p.folders, func(folder string) bool { return path != folder && ondisk.Within(folder, path) })
}

// addPackages mounts the packages below dir. It returns a function that maps a host path to its path in the sandbox.
func (s *sandbox) addPackages(p npmPackages, dir string) (inSandbox func(path string) string) {
	inSandbox = func(path string) string { return filepath.Join(dir, modulesFolder, strings.TrimPrefix(path, p.top)) }
	for _, folder := range p.folders {
		if !p.inPackage(folder) {
			s.bind("--ro-bind", folder, inSandbox(folder))
		}
	}
	for link, folder := range p.links {
		if !p.inPackage(link) {
			s.option("--symlink", inSandbox(folder), inSandbox(link))
		}
	}
	return inSandbox
}
