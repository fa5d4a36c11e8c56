package wizard

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"agentbox/internal/text"
)

// maxProjectFile bounds each file that a draft is made from.
const maxProjectFile = 1 << 20

const draftHeader = `# How a box of this project sets itself up. Tasks run to their end, and services keep running.
# Check it with "agentbox validate". Editors can use "agentbox schema".
`

// draft is the part of agentbox.yaml that can be guessed.
type draft struct {
	dir      string
	Tasks    map[string]*unit `yaml:"tasks,omitempty"`
	Services map[string]*unit `yaml:"services,omitempty"`
	// installs are the tasks that services wait for.
	installs []string
}

type unit struct {
	Command   string            `yaml:"command"`
	Env       map[string]int    `yaml:"env,omitempty"`
	Needs     []string          `yaml:"needs,omitempty,flow"`
	RunOnce   map[string]string `yaml:"run_once,omitempty"`
	ReadyWhen map[string]int    `yaml:"ready_when,omitempty"`
	Expose    map[string]int    `yaml:"expose,omitempty"`
}

// Draft guesses an agentbox.yaml from the project's own files. It runs none of them.
func Draft(dir string) ([]byte, error) {
	d := &draft{dir: dir, Tasks: map[string]*unit{}, Services: map[string]*unit{}}
	for _, detect := range []func() error{d.procfile, d.node, d.python, d.others} {
		if err := detect(); err != nil {
			return nil, err
		}
	}
	for _, service := range d.Services {
		service.Needs = d.installs
	}
	out := bytes.NewBufferString(draftHeader)
	if len(d.Tasks) == 0 && len(d.Services) == 0 {
		return append(out.Bytes(), "tasks: {}\nservices: {}\n"...), nil
	}
	encoder := yaml.NewEncoder(out)
	encoder.SetIndent(2)
	err := encoder.Encode(d)
	return out.Bytes(), err
}

func (d *draft) has(name string) bool {
	info, err := os.Stat(filepath.Join(d.dir, name))
	return err == nil && info.Mode().IsRegular()
}

// first returns the first of names that the project has, or "".
func (d *draft) first(names ...string) string {
	if i := slices.IndexFunc(names, d.has); i >= 0 {
		return names[i]
	}
	return ""
}

// install adds the task that fetches a language's dependencies. If the box may lack its tool,
// getTool is the command that fetches that.
func (d *draft) install(language, command, tool, getTool string) *unit {
	name := "install"
	task := &unit{Command: command}
	if d.Tasks[name] != nil {
		name += "-" + language
	}
	if getTool != "" {
		d.Tasks["get-"+tool] = &unit{Command: getTool, RunOnce: map[string]string{"check": "command -v " + tool}}
		task.Needs = []string{"get-" + tool}
	}
	d.Tasks[name] = task
	d.installs = append(d.installs, name)
	return task
}

func apt(packages string) string {
	return "sudo apt-get update && sudo apt-get -o DPkg::Lock::Timeout=600 install -y " + packages
}

// unlessInstalled skips the task while a copy of the manifest from its last run matches the
// present one. So a box from a checkpoint installs again only if the dependencies have changed.
func (u *unit) unlessInstalled(manifest, folder string) {
	marker := folder + "/.agentbox-installed"
	u.Command += fmt.Sprintf(" && mkdir -p %s && cp %s %s", folder, manifest, marker)
	u.RunOnce = map[string]string{"check": "cmp -s " + manifest + " " + marker}
}

// serve adds the dev server, unless there is one.
func (d *draft) serve(command string, port int) {
	if len(d.Services) == 0 {
		d.Services["dev"] = webService(command, port)
	}
}

func webService(command string, port int) *unit {
	return &unit{Command: command, Env: map[string]int{"PORT": port}, ReadyWhen: map[string]int{"port": port}, Expose: map[string]int{"port": port}}
}

var (
	procfileLine = regexp.MustCompile(`^([A-Za-z0-9_-]+)\s*:\s*(\S.*)$`)
	portOption   = regexp.MustCompile(`(?:\s--port[ =]|\s-p ?|\bPORT=|runserver (?:[\d.]+:)?)(\d{2,5})\b`)
)

func portOf(command string, defaultPort int) int {
	if match := portOption.FindStringSubmatch(command); match != nil {
		if port, err := strconv.ParseUint(match[1], 10, 16); err == nil && port > 0 {
			return int(port)
		}
	}
	return defaultPort
}

func (d *draft) procfile() error {
	name := d.first("Procfile.dev", "Procfile")
	if name == "" {
		return nil
	}
	content, err := text.ReadInRoot(d.dir, name, maxProjectFile)
	if err != nil {
		return err
	}
	for line := range strings.Lines(content) {
		match := procfileLine.FindStringSubmatch(strings.TrimSpace(line))
		switch {
		case match == nil, match[1] == "release", strings.HasPrefix(match[1], "install"):
		case strings.EqualFold(match[1], "web"):
			d.Services["web"] = webService(match[2], portOf(match[2], 5000))
		default:
			d.Services[match[1]] = &unit{Command: match[2]}
		}
	}
	return nil
}

// nodeTool is a package manager: its lock file, the command that runs it, and its arguments for an exact install.
type nodeTool struct {
	name, lock, run, frozen string
}

var nodeTools = []nodeTool{
	{name: "pnpm", lock: "pnpm-lock.yaml", run: "npx --yes corepack pnpm", frozen: "install --frozen-lockfile"},
	{name: "yarn", lock: "yarn.lock", run: "npx --yes corepack yarn", frozen: "install"},
	{name: "bun", lock: "bun.lock", run: "npx --yes bun", frozen: "install --frozen-lockfile"},
	{name: "bun", lock: "bun.lockb", run: "npx --yes bun", frozen: "install --frozen-lockfile"},
	{name: "npm", lock: "package-lock.json", run: "npm", frozen: "ci"},
}

// devPorts are where dev servers listen unless told otherwise, by a word of their command.
var devPorts = map[string]int{"vite": 5173, "astro": 4321, "ng": 4200, "gatsby": 8000, "parcel": 1234, "webpack": 8080, "wrangler": 8787}

func (d *draft) node() error {
	if !d.has("package.json") {
		return nil
	}
	content, err := text.ReadInRoot(d.dir, "package.json", maxProjectFile)
	if err != nil {
		return err
	}
	var manifest struct {
		PackageManager string         `json:"packageManager"`
		Scripts        map[string]any `json:"scripts"`
	}
	if err := json.Unmarshal([]byte(content), &manifest); err != nil {
		return fmt.Errorf("read package.json: %w", err)
	}
	declared, _, _ := strings.Cut(manifest.PackageManager, "@")
	tool := nodeTool{run: "npm"}
	for _, t := range slices.Backward(nodeTools) {
		byName := t.name == declared && !d.has(tool.lock)
		byLockFile := d.has(t.lock) && (declared == "" || t.name == declared)
		if byName || byLockFile {
			tool = t
		}
	}
	if d.has(tool.lock) {
		d.install("node", tool.run+" "+tool.frozen, "", "").unlessInstalled(tool.lock, "node_modules")
	} else {
		d.install("node", tool.run+" install", "", "").unlessInstalled("package.json", "node_modules")
	}
	for _, name := range []string{"dev", "develop", "start", "serve"} {
		if script, ok := manifest.Scripts[name].(string); ok {
			defaultPort := 0
			for word := range strings.FieldsSeq(script) {
				defaultPort = cmp.Or(defaultPort, devPorts[word])
			}
			d.serve(tool.run+" run "+name, portOf(script, cmp.Or(defaultPort, 3000)))
		}
	}
	return nil
}

func (d *draft) python() error {
	pipx := func(tool string) string {
		const script = "python3 -m venv ~/.%[1]s && ~/.%[1]s/bin/pip install %[1]s && mkdir -p ~/.local/bin && ln -sf ~/.%[1]s/bin/%[1]s ~/.local/bin/"
		return fmt.Sprintf(script, tool)
	}
	switch d.first("uv.lock", "poetry.lock", "requirements.txt", "pyproject.toml", "setup.py") {
	case "":
		return nil
	case "uv.lock":
		d.install("python", "uv sync", "uv", pipx("uv")).unlessInstalled("uv.lock", ".venv")
	case "poetry.lock":
		d.install("python", "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install", "poetry", pipx("poetry")).unlessInstalled("poetry.lock", ".venv")
	case "requirements.txt":
		d.install("python", "python3 -m venv .venv && .venv/bin/pip install -r requirements.txt", "", "").unlessInstalled("requirements.txt", ".venv")
	default:
		d.install("python", "python3 -m venv .venv && .venv/bin/pip install -e .", "", "").unlessInstalled(d.first("pyproject.toml", "setup.py"), ".venv")
	}
	if d.has("manage.py") {
		d.serve(".venv/bin/python manage.py runserver 8000", 8000)
	}
	return nil
}

// others detects Go, Rust and Ruby. Their installs are quick when nothing has changed, so they run every time.
func (d *draft) others() error {
	if d.has("go.mod") {
		d.install("go", "go mod download", "go", apt("golang-go"))
	}
	if d.has("Cargo.toml") {
		d.install("rust", "cargo fetch", "cargo", apt("cargo"))
	}
	if d.has("Gemfile") {
		d.install("ruby", "bundle config set --global path ~/.bundle/gems && bundle install", "bundle", apt("ruby-full bundler"))
		if d.has("bin/rails") {
			d.serve("bin/rails server -p 3000", 3000)
		}
	}
	return nil
}
