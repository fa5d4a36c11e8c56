package wizard

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"agentbox/internal/text"
)

const node = "node"

// nodeManager is a package manager.
type nodeManager struct {
	name  string
	locks []string
	// run is the command that runs it. locked and unlocked are its arguments for an install with and without a lock file.
	run, locked, unlocked string
	// after are steps that hide its own files from git after an install.
	after []string
	// env is for each of its commands.
	env map[string]any
	// fetched is the package that npx fetches to run it.
	fetched string
}

var (
	npm = nodeManager{
		name: "npm", locks: []string{"npm-shrinkwrap.json", "package-lock.json"},
		run: "npm", locked: "ci", unlocked: "install --no-package-lock",
	}
	// Corepack would add packageManager to package.json, and before a script pnpm would write its version and what it
	// installs to the lock file.
	pnpm = nodeManager{
		name: "pnpm", locks: []string{"pnpm-lock.yaml"},
		run: "npx --yes corepack pnpm", locked: "install --frozen-lockfile", unlocked: "install --no-lockfile",
		env:     map[string]any{"COREPACK_ENABLE_AUTO_PIN": 0, "pnpm_config_verify_deps_before_run": false, "pnpm_config_pm_on_fail": "ignore"},
		fetched: "corepack",
	}
	yarn = nodeManager{
		name: "yarn", locks: []string{"yarn.lock"},
		run: "npx --yes corepack yarn", locked: "install --frozen-lockfile", unlocked: "install --no-lockfile",
		env: map[string]any{"COREPACK_ENABLE_AUTO_PIN": 0}, fetched: "corepack",
	}
	bun = nodeManager{
		name: "bun", locks: []string{"bun.lock", "bun.lockb"},
		run: "npx --yes bun", locked: "install --frozen-lockfile", unlocked: "install --no-save", fetched: "bun",
	}
)

type packageJSON struct {
	PackageManager  string         `json:"packageManager"`
	Scripts         map[string]any `json:"scripts"`
	Dependencies    any            `json:"dependencies"`
	DevDependencies any            `json:"devDependencies"`
	Workspaces      workspaceList  `json:"workspaces"`
}

// workspaceList is a list of patterns, which Yarn also takes under the key packages.
type workspaceList []string

func (l *workspaceList) UnmarshalJSON(data []byte) error {
	var object struct{ Packages []string }
	if json.Unmarshal(data, &object) == nil {
		*l = object.Packages
		return nil
	}
	return json.Unmarshal(data, (*[]string)(l))
}

func (d *draft) node(f *folder) error {
	if f.first("package.json", "pnpm-workspace.yaml") == "" {
		return nil
	}
	var manifest packageJSON
	var pnpmWorkspace struct{ Packages []string }
	if err := cmp.Or(f.decode("package.json", json.Unmarshal, &manifest), f.decode("pnpm-workspace.yaml", yaml.Unmarshal, &pnpmWorkspace)); err != nil {
		return err
	}
	if top := f.workspace(node); top != nil {
		d.serveNode(f, manifest, top.apps[node].manager)
		return nil
	}
	manager := d.chooseNodeManager(f, manifest.PackageManager)
	members := []string(manifest.Workspaces)
	if manager.name == pnpm.name {
		members = pnpmWorkspace.Packages
	}
	lock := f.first(manager.locks...)
	isBlank := len(manifest.Scripts)+len(members) == 0 && manifest.Dependencies == nil && manifest.DevDependencies == nil
	if f.parent != nil && lock == "" && (isBlank || f.insideApp(node)) {
		return nil
	}
	f.apps[node] = &app{members: members, manager: manager}
	d.installs = append(d.installs, nodeInstall(f, manager, lock, len(members) > 0))
	d.serveNode(f, manifest, manager)
	return nil
}

// chooseNodeManager goes by the packageManager field, then by the folder's files.
func (d *draft) chooseNodeManager(f *folder, declared string) nodeManager {
	name, version, _ := strings.Cut(declared, "@")
	managers := []nodeManager{pnpm, yarn, bun, npm}
	i := slices.IndexFunc(managers, func(m nodeManager) bool { return m.name == name })
	if i < 0 {
		version = ""
		i = slices.IndexFunc(managers, func(m nodeManager) bool { return f.first(m.locks...) != "" })
	}
	switch {
	case i >= 0 && managers[i].name == yarn.name:
		return d.chooseYarn(f, version)
	case i >= 0:
		return managers[i]
	case f.files["pnpm-workspace.yaml"]:
		return pnpm
	}
	return npm
}

var yarnLockVersion = text.LazyRegexp(`(?m)^__metadata:\n +version: (\d+)$`)

// chooseYarn tells Yarn 1 from its successors, which have other flags. version is the declared one, if any.
func (d *draft) chooseYarn(f *folder, version string) nodeManager {
	lockVersion := yarnLockVersion().FindStringSubmatch(f.peek("yarn.lock"))
	if strings.HasPrefix(version, "1.") || version == "" && lockVersion == nil {
		return yarn
	}
	if !f.files["yarn.lock"] {
		d.note("The draft installs %s with npm, since Yarn 2 and later would create a yarn.lock there.", f.describe())
		return npm
	}
	manager := yarn
	manager.locked = "install --immutable"
	manager.after = []string{"mkdir -p .yarn", `{ test -e .yarn/.gitignore || printf '%s\n' .gitignore install-state.gz unplugged >.yarn/.gitignore; }`}
	// With no version named, Corepack would run Yarn 1.
	if version == "" && !strings.Contains(f.peek(".yarnrc.yml"), "yarnPath:") {
		manager.run += "@" + cmp.Or(map[string]string{"4": "2", "5": "3", "6": "3"}[lockVersion[1]], "4")
	}
	return manager
}

func nodeInstall(f *folder, manager nodeManager, lock string, isWorkspace bool) install {
	i := install{folder: f, language: node, env: manager.env, programs: "node_modules/.bin", steps: []string{manager.run + " " + manager.unlocked}}
	if lock != "" {
		i.steps = []string{manager.run + " " + manager.locked}
	}
	// Two npx commands that fetch the same package at once can both fail.
	if manager.fetched != "" {
		i.tool = &tool{name: manager.fetched, get: "npx --yes " + manager.fetched + " --version"}
	}
	i.steps = append(i.steps, manager.after...)
	i.hide("node_modules")
	if isWorkspace {
		i.hideAll("node_modules")
	}
	// Without a lock file, no one file shows that a workspace's dependencies have changed.
	if lock != "" || !isWorkspace && f.files["package.json"] {
		i.unlessInstalled(cmp.Or(lock, "package.json"), "node_modules")
	}
	return i
}

// pageServers are the dev servers of front ends, with their default ports. Each takes --port.
var pageServers = map[string]int{
	"vite": 5173, "astro": 4321, "ng": 4200, "gatsby": 8000, "parcel": 1234, "webpack": 8080, "webpack-dev-server": 8080,
	"vue-cli-service": 8080, "wrangler": 8787, "next": 3000, "nuxt": 3000, "nuxi": 3000, "docusaurus": 3000, "react-router": 5173,
}

var (
	// launcherScript matches a script that runs the scripts of other folders.
	launcherScript = text.LazyRegexp(`\b(turbo|nx|lerna|concurrently|npm-run-all|run-p|cd|workspaces?)\b|` +
		`\b(npm|pnpm|yarn|bun)\b.*\s(-r|-w|-ws|-F|-C|--(recursive|filter|prefix|dir|cwd|parallel))\b`)
	// buildScript matches a script that compiles, and runScript one that also runs a program.
	buildScript  = text.LazyRegexp(`\b(build|tsc|tsup|tsdown|unbuild|rollup|esbuild|babel|swc|vitest|jest|echo)\b`)
	runScript    = text.LazyRegexp(`\b(node|nodemon|tsx|serve|start|dev|preview)\b`)
	commandBreak = text.LazyRegexp(`[&|;"']`)
)

// serveNode adds the folder's dev script. In a subfolder it leaves out the script of a library, which only builds.
func (d *draft) serveNode(f *folder, manifest packageJSON, manager nodeManager) {
	maps.Copy(f.env, manager.env)
	for _, name := range []string{"dev", "develop", "start", "serve"} {
		script, _ := manifest.Scripts[name].(string)
		if script == "" {
			continue
		}
		s := server{folder: f, language: node, command: manager.run + " run " + name, launcher: launcherScript().MatchString(script)}
		defaultPort := 3000
		commands := commandBreak().Split(script, -1)
		for n, command := range commands {
			port := pagePort(command)
			if port == 0 {
				continue
			}
			defaultPort = port
			s.page = true
			// A package manager adds arguments to the end of the script.
			if n == len(commands)-1 {
				s.portFormat = manager.beforeArguments() + " --port %d"
			}
		}
		if onlyBuilds := !s.page && buildScript().MatchString(script) && !runScript().MatchString(script); onlyBuilds && f.parent != nil {
			continue
		}
		s.launcher = s.launcher && !s.page
		s.listenOn(script, defaultPort)
		s.fixedPort = s.fixedPort || s.page && s.portFormat == ""
		d.serve(s)
		return
	}
}

// pagePort returns the default port of the front end's server that a simple command starts, or 0.
func pagePort(command string) (port int) {
	words := strings.Fields(command)
	if slices.Contains(words, "build") || slices.Contains(words, "--watch") && slices.Contains(words, "webpack") {
		return 0
	}
	for _, word := range words {
		port = cmp.Or(port, pageServers[word])
	}
	return port
}

// beforeArguments separates a script's arguments from the package manager's own.
func (m nodeManager) beforeArguments() string {
	if m.name == npm.name {
		return " --"
	}
	return ""
}
