package local

import (
	"os/exec"
	"path/filepath"
	"slices"

	"agentbox/internal/ondisk"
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
			found = append(found, program{Name: name, Path: path})
		}
	}
	return found
}

// locate returns the program's real file, from its recorded path or else from PATH.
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

// addProgram mounts only the host's files that the program needs, and reports whether it still exists.
func (s *sandbox) addProgram(p program) bool {
	file, found := p.locate()
	if !found {
		return false
	}
	if !slices.ContainsFunc(systemFolders, func(folder string) bool { return ondisk.Within(folder, file) }) {
		file = s.addFiles(file, filepath.Join(programsLib, p.Name))
	}
	s.option("--symlink", file, filepath.Join(programsBin, p.Name))
	return true
}

// addFiles mounts a program below dir with all that it may load, and returns its path in the sandbox.
func (s *sandbox) addFiles(file, dir string) string {
	if packages, found := packagesOf(file); found {
		return s.addPackages(packages, dir)(file)
	}
	inSandbox := filepath.Join(dir, filepath.Base(file))
	s.bind("--ro-bind", file, inSandbox)
	return inSandbox
}
