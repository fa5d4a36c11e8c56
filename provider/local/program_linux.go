package local

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

const (
	// programsBin is on the machine's PATH, and links to each program.
	programsBin = "/opt/host/bin"
	programsLib = "/opt/host/lib"
)

// program is a host program that a machine may run.
type program struct {
	Name string `json:"name"`
	// Path is where PATH had it. Links are resolved at each start, since an upgrade repoints them.
	Path string `json:"path"`
}

// findPrograms leaves out those that the host lacks.
func findPrograms(names []string) []program {
	var found []program
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if path, err := exec.LookPath(name); err == nil && name == filepath.Base(name) {
			found = append(found, program{name, path})
		}
	}
	return found
}

// locate returns the program's real file: from where it was, or else from where PATH has it now.
func (p program) locate() (file string, found bool) {
	for _, candidate := range []string{p.Path, p.Name} {
		if path, err := exec.LookPath(candidate); err == nil {
			if file, err := filepath.EvalSymlinks(path); err == nil {
				return file, true
			}
		}
	}
	return "", false
}

// addProgram shows as little of the host as the program needs, and reports whether it still exists.
func (s *sandbox) addProgram(p program) bool {
	file, found := p.locate()
	if !found {
		return false
	}
	if !slices.ContainsFunc(systemFolders, func(folder string) bool { return within(file, folder) }) {
		needed := extent(file)
		shown := filepath.Join(programsLib, p.Name, filepath.Base(needed))
		s.bind("--ro-bind", needed, shown)
		file = shown + strings.TrimPrefix(file, needed)
	}
	s.option("--symlink", file, filepath.Join(programsBin, p.Name))
	return true
}

// extent is the outermost node_modules around file, which holds all that it may load, or else file.
func extent(file string) string {
	if before, _, found := strings.Cut(file, "/node_modules/"); found {
		return before + "/node_modules"
	}
	return file
}
