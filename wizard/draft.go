package wizard

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"agentbox/internal/text"
)

const (
	// maxUnits bounds the install tasks of a draft, and its services.
	maxUnits = 20
	// maxNotes bounds the notes about single folders.
	maxNotes = 20
	// maxNameLength leaves room in a unit's name for a prefix and a number.
	maxNameLength = 60
)

const draftHeader = `# How a box of this project sets itself up. Tasks run to their end, and services keep running.
# Check it with "agentbox validate". Editors can use "agentbox schema".
`

// Result is a guessed agentbox.yaml.
type Result struct {
	YAML []byte
	// Notes tell the user what was found, and what was left out.
	Notes []string
}

// draft collects what the project's folders need.
type draft struct {
	installs []install
	servers  []server
	notes    []string
}

// install fetches the dependencies of one language in one folder. It leaves lock files and git status as they were.
type install struct {
	folder   *folder
	language string
	// steps are shell commands that run in the folder, each if the one before has succeeded.
	steps []string
	// check succeeds if the steps need not run.
	check string
	env   map[string]any
	// programs is the folder that its packages' commands are in, if that is in the project.
	programs string
	// tool is nil if every box has the program.
	tool *tool
}

// tool is a program that a box may lack.
type tool struct {
	name, get string
	// check succeeds if the box has it. If it is empty, get runs at every start.
	check string
}

type projectFile struct {
	Tasks    map[string]*unit `yaml:"tasks,omitempty"`
	Services map[string]*unit `yaml:"services,omitempty"`
}

type unit struct {
	Command   string            `yaml:"command"`
	Cwd       string            `yaml:"cwd,omitempty"`
	Env       map[string]any    `yaml:"env,omitempty"`
	Needs     []string          `yaml:"needs,omitempty,flow"`
	RunOnce   map[string]string `yaml:"run_once,omitempty"`
	ReadyWhen map[string]int    `yaml:"ready_when,omitempty"`
	Expose    map[string]int    `yaml:"expose,omitempty"`
}

// Draft guesses an agentbox.yaml from the files of the project at root. It runs none of them. A manifest that cannot be
// read is an error in the top folder, and a note in any other.
func Draft(root string, ignored IgnoreFilter) (Result, error) {
	d := &draft{}
	folders, err := d.findFolders(root, ignored)
	if err != nil {
		return Result{}, err
	}
	for _, f := range folders {
		for _, detect := range []func(*folder) error{d.procfile, d.node, d.python, d.golang, d.rust, d.ruby} {
			if err := detect(f); err != nil && f.parent == nil {
				return Result{}, fmt.Errorf("draft agentbox.yaml: %w\nCorrect that file, then run `agentbox init`", err)
			} else if err != nil {
				d.note("The draft leaves out an app in %s: %s", text.Line(f.path), text.Line(err.Error()))
			}
		}
	}
	if more := len(d.notes) - maxNotes; more > 0 {
		d.notes = append(d.notes[:maxNotes], fmt.Sprintf("There are %d more such notes.", more))
	}
	d.dropLaunchers()
	d.applyLimit()
	d.assignPorts()
	d.summarize()
	return d.encode()
}

func (d *draft) note(format string, args ...any) {
	d.notes = append(d.notes, fmt.Sprintf(format, args...))
}

// applyLimit keeps the apps that are nearest to the top.
func (d *draft) applyLimit() {
	dropped := map[*folder]bool{}
	var paths []string
	for _, i := range d.installs[min(len(d.installs), maxUnits):] {
		dropped[i.folder] = true
		paths = append(paths, i.folder.path)
	}
	d.installs = d.installs[:min(len(d.installs), maxUnits)]
	var kept []server
	for _, s := range d.servers {
		if len(kept) < maxUnits && !dropped[s.folder] {
			kept = append(kept, s)
		} else {
			paths = append(paths, s.folder.path)
		}
	}
	d.servers = kept
	if len(paths) > 0 {
		d.note("A draft has at most %d install tasks and %[1]d services, so it leaves out some of %s.", maxUnits, text.Some(text.Unique(paths), 5))
	}
}

func (d *draft) summarize() {
	switch {
	case len(d.installs) == 0 && len(d.servers) == 0:
		d.note("Found no app, so the draft has no tasks and no services. It looks for package.json, pyproject.toml, requirements.txt, Pipfile, "+
			"go.mod, Cargo.toml, Gemfile and Procfile, up to %d folders deep.", maxDepth)
	case len(d.servers) == 0:
		d.note("Found no dev server, so the draft only installs dependencies.")
	}
}

func (d *draft) encode() (Result, error) {
	out := bytes.NewBufferString(draftHeader)
	if len(d.installs) == 0 && len(d.servers) == 0 {
		out.WriteString("tasks: {}\nservices: {}\n")
		return Result{YAML: out.Bytes(), Notes: d.notes}, nil
	}
	file := projectFile{Tasks: map[string]*unit{}, Services: map[string]*unit{}}
	var taskNames []string
	for _, i := range d.installs {
		taskNames = append(taskNames, file.addInstall(i))
	}
	exposed := chooseExposed(d.servers)
	for n, s := range d.servers {
		service := s.unit(n == exposed)
		for k, i := range d.installs {
			if s.needs(i) {
				service.Needs = append(service.Needs, taskNames[k])
			}
			// A Procfile names programs as if the app's dependencies were installed on the system.
			if s.process != "" && i.folder == s.folder && i.programs != "" {
				service.Command = fmt.Sprintf(`export PATH="$PWD/%s:$PATH"; %s`, i.programs, service.Command)
			}
		}
		file.Services[file.freeName(s.names()...)] = service
	}
	encoder := yaml.NewEncoder(out)
	encoder.SetIndent(2)
	err := encoder.Encode(file)
	return Result{YAML: out.Bytes(), Notes: d.notes}, err
}

// addInstall adds the task of an install, and of its tool. It returns the name of the first.
func (f projectFile) addInstall(i install) string {
	task := &unit{Command: strings.Join(i.steps, " &&\n"), Cwd: i.folder.cwd(), Env: i.env, RunOnce: unless(i.check)}
	if i.tool != nil {
		task.Needs = []string{f.addTool(*i.tool)}
	}
	names := []string{"install", "install-" + i.language}
	if i.folder.parent != nil {
		names = text.Prefixed("install-", i.folder.names(i.language))
	}
	name := f.freeName(names...)
	f.Tasks[name] = task
	return name
}

func (f projectFile) addTool(t tool) string {
	name := "get-" + t.name
	if f.Tasks[name] != nil {
		return name
	}
	task := &unit{Command: t.get, RunOnce: unless(t.check)}
	// apt-get update fails while another one runs.
	for _, other := range slices.Sorted(maps.Keys(f.Tasks)) {
		if strings.HasPrefix(t.get, aptUpdate) && strings.HasPrefix(f.Tasks[other].Command, aptUpdate) {
			task.Needs = append(task.Needs, other)
		}
	}
	f.Tasks[name] = task
	return name
}

func unless(check string) map[string]string {
	if check == "" {
		return nil
	}
	return map[string]string{"check": check}
}

// freeName returns the first of names that no unit has, or else the first with a number.
func (f projectFile) freeName(names ...string) string {
	isFree := func(name string) bool { return f.Tasks[name] == nil && f.Services[name] == nil }
	if i := slices.IndexFunc(names, isFree); i >= 0 {
		return names[i]
	}
	for n := 2; ; n++ {
		name := fmt.Sprintf("%s-%d", names[0], n)
		if isFree(name) {
			return name
		}
	}
}

var notInName = text.LazyRegexp(`[^A-Za-z0-9_]+`)

// unitName turns any text into a valid name.
func unitName(s string) string {
	name := notInName().ReplaceAllString(s, "-")
	name = strings.Trim(name[:min(len(name), maxNameLength)], "-")
	if name == "" {
		return "app"
	}
	return name
}

const aptUpdate = "sudo apt-get update"

func aptTool(name, packages string) *tool {
	return &tool{name: name, get: aptUpdate + " && sudo apt-get -o DPkg::Lock::Timeout=600 install -y " + packages, check: "command -v " + name}
}

// hide keeps a folder that the steps make out of git status. A rule in the folder itself holds in a box from a checkpoint too.
func (i *install) hide(folder string) {
	i.steps = append(i.steps, "mkdir -p "+folder, "echo '*' >"+folder+"/.gitignore")
}

// hideAll is hide for the folders that match a pattern, at any depth.
func (i *install) hideAll(pattern string) {
	const command = `find . -name .git -prune -o -name .venv -prune -o -type d -name %s -prune -exec sh -c 'echo "*" >"$0/.gitignore"' {} \;`
	i.steps = append(i.steps, fmt.Sprintf(command, text.Quote(pattern)))
}

// unlessInstalled skips the task while a copy of the manifest from its last run matches the
// present one. So a box from a checkpoint installs again only if the dependencies have changed.
func (i *install) unlessInstalled(manifest, folder string) {
	marker := folder + "/.agentbox-installed"
	i.steps = append(i.steps, "cp "+manifest+" "+marker)
	i.check = "cmp -s " + manifest + " " + marker
}

// discarding is the first step for a program that cannot work without writing a lock file, in a project that has none.
func discarding(lock string) string {
	return fmt.Sprintf("{ test -e %[1]s || trap 'rm -f %[1]s' EXIT; }", lock)
}
