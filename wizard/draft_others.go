package wizard

import (
	"maps"
	"strconv"
	"strings"

	"agentbox/internal/text"
)

// The installs of Go, Rust and Ruby are quick when nothing has changed, so they run every time.

const (
	golang = "go"
	rust   = "rust"
	ruby   = "ruby"
)

// golang downloads modules by way of a temporary folder, since go adds the checksums that it lacks to go.sum and go.work.sum.
func (d *draft) golang(f *folder) error {
	const temporary = `tmp=$(mktemp -d) && trap 'rm -rf "$tmp"' EXIT`
	i := install{folder: f, language: golang, tool: aptTool("go", "golang-go")}
	found := &app{}
	switch {
	case f.files["go.work"]:
		content, err := f.read("go.work")
		if err != nil {
			return err
		}
		found.members = goWorkModules(content)
		i.steps = []string{temporary, `ln -s "$PWD"/* "$tmp"`, `cd "$tmp"`, "rm -f go.work.sum", "go mod download"}
	case f.files["go.mod"] && f.workspace(golang) == nil:
		i.steps = []string{temporary, `cp go.mod "$tmp"`, `{ test ! -e go.sum || cp go.sum "$tmp"; }`, `GOWORK=off go mod download -modfile="$tmp/go.mod"`}
	default:
		return nil
	}
	f.apps[golang] = found
	d.installs = append(d.installs, i)
	return nil
}

var goWorkUse = text.LazyRegexp(`(?m)^\s*use\s*(?:\(([^)]*)\)|(.*))`)

// goWorkModules lists the folders in the use directives of a go.work.
func goWorkModules(content string) (folders []string) {
	var code strings.Builder
	for line := range strings.Lines(content) {
		line, _, _ = strings.Cut(line, "//")
		code.WriteString(line + "\n")
	}
	for _, match := range goWorkUse().FindAllStringSubmatch(code.String(), -1) {
		for line := range strings.Lines(match[1] + match[2]) {
			line = strings.TrimSpace(line)
			if unquoted, err := strconv.Unquote(line); err == nil {
				line = unquoted
			}
			folders = append(folders, line)
		}
	}
	return folders
}

func (d *draft) rust(f *folder) error {
	// A crate with no lock file of its own belongs to the workspace or the crate around it.
	if !f.files["Cargo.toml"] || !f.files["Cargo.lock"] && f.workspace(rust) != nil {
		return nil
	}
	var manifest struct {
		Workspace struct {
			Exclude []string `toml:"exclude"`
		} `toml:"workspace"`
	}
	if err := f.decodeTOML("Cargo.toml", &manifest); err != nil {
		return err
	}
	found := &app{members: []string{"**"}}
	for _, folder := range manifest.Workspace.Exclude {
		found.members = append(found.members, "!"+folder+"/**")
	}
	f.apps[rust] = found
	i := install{folder: f, language: rust, tool: aptTool("cargo", "cargo"), steps: []string{discarding("Cargo.lock"), "cargo fetch"}}
	if f.files["Cargo.lock"] {
		i.steps = []string{"cargo fetch --locked"}
	}
	d.installs = append(d.installs, i)
	return nil
}

var linuxPlatform = text.LazyRegexp(`(?m)^PLATFORMS\n(?:  .*\n)*  (?:ruby|\S*linux\S*)$`)

func (d *draft) ruby(f *folder) error {
	if !f.files["Gemfile"] || f.insideApp(ruby) && !f.files["Gemfile.lock"] {
		return nil
	}
	i := install{folder: f, language: ruby, tool: aptTool("bundle", "ruby-full bundler")}
	if f.files["Gemfile.lock"] && linuxPlatform().MatchString(f.peek("Gemfile.lock")) {
		i.env = map[string]any{"BUNDLE_FROZEN": true}
	} else {
		// Every command of Bundler would write the lock file, so it gets a Gemfile in a folder that git does not see.
		const private = ".bundle/agentbox"
		i.env = map[string]any{"BUNDLE_GEMFILE": private + "/Gemfile"}
		i.hide(private)
		i.steps = append(i.steps, `echo 'eval_gemfile "../../Gemfile"' >`+private+"/Gemfile", "{ test ! -e Gemfile.lock || cp Gemfile.lock "+private+"; }")
	}
	i.steps = append(i.steps, "bundle config set --global path ~/.bundle/gems", "bundle install")
	maps.Copy(f.env, i.env)
	f.apps[ruby] = &app{}
	d.installs = append(d.installs, i)
	if f.isFile("bin/rails") {
		d.serve(server{folder: f, language: ruby, command: "bin/rails server", port: 3000, portFormat: " -p %d"})
	}
	return nil
}
