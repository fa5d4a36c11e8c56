package wizard

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"agentbox/e2e/rig/want"
	"agentbox/schema"
)

const (
	vite    = `{"scripts": {"start": "node .", "dev": "vite"}}`
	express = `{"scripts": {"dev": "nodemon index.js"}}`
)

type files = map[string]string

// ignoredByName stands for git: it ignores what has "ignored" in its path, and each name in ignore.txt.
func ignoredByName(project files) IgnoreFilter {
	return func(names []string) ([]string, error) {
		listed := strings.Fields(project["ignore.txt"])
		return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
			return !strings.Contains(name, "ignored") && !slices.Contains(listed, name)
		}), nil
	}
}

func writeProject(t *testing.T, project files) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range project {
		want.OK(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		want.OK(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o755))
	}
	return dir
}

func draftOf(t *testing.T, project files) (*schema.File, Result) {
	t.Helper()
	result, err := Draft(writeProject(t, project), ignoredByName(project))
	want.OK(t, err)
	file, err := schema.Parse(schema.FileName, result.YAML)
	if err != nil {
		t.Fatalf("%v in\n%s", err, result.YAML)
	}
	return file, result
}

// outline describes each install task and service in a line. A * marks the exposed service.
func outline(file *schema.File) (lines []string) {
	for _, name := range slices.Sorted(maps.Keys(file.Tasks)) {
		if strings.HasPrefix(name, "install") {
			lines = append(lines, fmt.Sprintf("%s in %s", name, path.Clean(file.Tasks[name].Cwd)))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(file.Services)) {
		service := file.Services[name]
		command := strings.TrimPrefix(service.Command[2], "npx --yes corepack ")
		line := fmt.Sprintf("%s in %s after %v: %s on %s", name, path.Clean(service.Cwd), service.Needs, command, service.Env["PORT"])
		if service.Expose != nil {
			line += "*"
		}
		lines = append(lines, line)
	}
	return lines
}

func TestInstallsLeaveLockFilesAlone(t *testing.T) {
	const berryLock = "# generated\r\n\r\n__metadata:\r\n  version: 6\r\n"
	for command, project := range map[string]files{
		"npm ci":                          {"package.json": vite, "package-lock.json": ""},
		"cp npm-shrinkwrap.json":          {"package.json": vite, "npm-shrinkwrap.json": ""},
		"npm install --no-package-lock":   {"package.json": vite, "package-lock.json": "", "ignore.txt": "package-lock.json"},
		"npm install --no-package-lock &": {"package.json": `{"packageManager": "yarn@4.1.0"}`},
		"pnpm install --frozen-lockfile":  {"package.json": vite, "pnpm-lock.yaml": ""},
		"pnpm install --no-lockfile":      {"package.json": `{"packageManager": "pnpm@10.0.0"}`, "package-lock.json": ""},
		"yarn install --frozen-lockfile":  {"package.json": vite, "yarn.lock": ""},
		"yarn install --no-lockfile":      {"package.json": `{"packageManager": "yarn@1.22.22"}`},
		"yarn install --immutable":        {"package.json": `{"packageManager": "yarn@4.1.0"}`, "yarn.lock": ""},
		"yarn@3 install --immutable":      {"package.json": vite, "yarn.lock": berryLock},
		"bun install --frozen-lockfile":   {"package.json": "{}", "bun.lockb": ""},
		"bun install --no-save":           {"package.json": `{"packageManager": "bun@1.2.0"}`},
		"go mod download -modfile":        {"go.mod": ""},
		"rm -f go.work.sum":               {"go.mod": "", "go.work": "use ."},
		"uv sync --frozen":                {"pyproject.toml": "", "uv.lock": ""},
		"rm -f uv.lock":                   {"pyproject.toml": "[tool.uv.workspace]\nmembers = ['a']"},
		"poetry install":                  {"pyproject.toml": "", "poetry.lock": ""},
		"rm -f poetry.lock":               {"pyproject.toml": "[tool.poetry]\nname = 'a'"},
		"pipenv sync":                     {"Pipfile": "", "Pipfile.lock": ""},
		"rm -f Pipfile.lock":              {"Pipfile": ""},
		"pip install -r":                  {"requirements.txt": ""},
		"pip install -e":                  {"pyproject.toml": "\ufeff[project]\r\nname = 'a'\r\n"},
		"cargo fetch --locked":            {"Cargo.toml": "", "Cargo.lock": ""},
		"rm -f Cargo.lock":                {"Cargo.toml": ""},
		"BUNDLE_FROZEN":                   {"Gemfile": "", "Gemfile.lock": "PLATFORMS\r\n  arm64-darwin\r\n  x86_64-linux\r\n"},
		"BUNDLE_GEMFILE":                  {"Gemfile": "", "Gemfile.lock": "PLATFORMS\n  arm64-darwin\n\nDEPENDENCIES\n  ruby\n"},
	} {
		file, result := draftOf(t, project)
		if task := file.Tasks["install"]; !strings.Contains(fmt.Sprint(task.Command, task.Env), command) {
			t.Errorf("want %q in\n%s", command, result.YAML)
		}
	}
}

func TestAppsAreFound(t *testing.T) {
	for name, c := range map[string]struct {
		project files
		want    []string
	}{
		"saved on Windows": {files{"package.json": "\ufeff" + vite + "\r\n"}, []string{"install in .", "dev in . after [install]: npm run dev -- --port 5173 on 5173*"}},
		"rails":            {files{"Gemfile": "", "bin/rails": ""}, []string{"install in .", "dev in . after [install]: bin/rails server -p 3000 on 3000*"}},
		"procfile": {
			files{"package.json": vite, "go.mod": "", "Procfile": "\ufeffweb: ./serve: \"#1\"\r\n\r\n# note\r\nrelease: migrate\r\n"},
			[]string{"install in .", "install-go in .", `web in . after [install install-go]: export PATH="$PWD/node_modules/.bin:$PATH"; ./serve: "#1" on 5000*`},
		},
		"procfile with a virtualenv": {
			files{"requirements.txt": "gunicorn", "Procfile": "web: gunicorn app:app"},
			[]string{"install in .", `web in . after [install]: export PATH="$PWD/.venv/bin:$PATH"; gunicorn app:app on 5000*`},
		},
		"django below its requirements": {
			files{"backend/Pipfile": "", "backend/mysite/manage.py": ""},
			[]string{"install-backend in backend", "mysite in backend/mysite after [install-backend]: ../.venv/bin/python manage.py runserver 8000 on 8000*"},
		},
		"front end and back end": {
			files{
				"package.json": `{"scripts": {"dev": "concurrently a b"}}`, "frontend/package.json": vite,
				"backend/requirements.txt": "fastapi[standard]", "backend/app/main.py": "api = FastAPI()", "pyproject.toml": "[tool.ruff]",
			},
			[]string{
				"install in .", "install-backend in backend", "install-frontend in frontend",
				"backend in backend after [install-backend]: .venv/bin/python -m uvicorn app.main:api --reload --port 8000 on 8000",
				"frontend in frontend after [install install-frontend]: npm run dev -- --port 5173 on 5173*",
			},
		},
		"npm workspaces": {
			files{
				"package.json":            `{"workspaces": {"packages": ["./apps/*", "packages/**"]}, "scripts": {"dev": "turbo dev"}}`,
				"apps/admin/package.json": vite, "apps/web/package.json": vite, "packages/ui/package.json": `{"scripts": {"dev": "tsc --watch"}}`,
			},
			[]string{
				"install in .",
				"admin in apps/admin after [install]: npm run dev -- --port 5173 on 5173",
				"web in apps/web after [install]: npm run dev -- --port 5174 on 5174*",
			},
		},
		"pnpm workspace": {
			files{"pnpm-workspace.yaml": "packages: ['*', '!own']", "api/package.json": express, "own/package.json": `{"scripts": {"dev": "next -p 3000"}}`},
			[]string{
				"install in .", "install-own in own",
				"api in api after [install]: pnpm run dev on 3001",
				"own in own after [install install-own]: npm run dev on 3000*",
			},
		},
		"other workspaces": {
			files{
				"go.work": "use (\r\n\t./g/a // one (1)\r\n\t\"./g/b\"\r\n)\r\n", "g/a/go.mod": "", "g/b/go.mod": "", "g/own/go.mod": "",
				"Cargo.toml": "[workspace]\nexclude = ['r/apart']", "r/a/Cargo.toml": "", "r/apart/Cargo.toml": "",
				"pyproject.toml": "[tool.uv.workspace]\nmembers = ['p/*']", "p/site/pyproject.toml": "", "p/site/manage.py": "",
			},
			[]string{
				"install in .", "install-apart in r/apart", "install-go in .", "install-own in g/own", "install-rust in .",
				"site in p/site after [install]: ../../.venv/bin/python manage.py runserver 8000 on 8000*",
			},
		},
		"equal names": {
			files{"a/api/go.mod": "", "b/api/go.mod": "", "install-api/package.json": express},
			[]string{
				"install-api in a/api", "install-b-api in b/api", "install-install-api in install-api",
				"install-api-node in install-api after [install-install-api]: npm run dev on 3000*",
			},
		},
		"not apps": {
			files{
				"examples/a/package.json": vite, "src/Tests/fixtures/go.mod": "", "vendor/a/go.mod": "", "ignored/package.json": vite,
				"node_modules/a/package.json": vite, ".github/a/package.json": vite, "docs/requirements.txt": "", "esm/package.json": `{"type": "module"}`,
				"a/b/c/d/e/go.mod": "",
			},
			nil,
		},
	} {
		t.Run(name, func(t *testing.T) {
			file, _ := draftOf(t, c.project)
			want.Equal(t, outline(file), c.want)
		})
	}
}

func TestTheDraftSaysWhatItLeavesOut(t *testing.T) {
	many := files{}
	for n := range maxUnits + 1 {
		many[fmt.Sprintf("app%02d/package.json", n)] = vite
	}
	fixed := `{"scripts": {"dev": "PORT=4000 node ."}}`
	for note, project := range map[string]files{
		"Found no app":                  nil,
		"Found no dev server":           {"go.mod": ""},
		"web/package.json is not valid": {"web/package.json": "{", "api/go.mod": ""},
		"api/Cargo.toml is not valid":   {"api/Cargo.toml": "["},
		"is larger than":                {"web/package.json": strings.Repeat(" ", maxProjectFile+1)},
		"leaves out some of app20":      many,
		"no service for b":              {"a/package.json": fixed, "b/package.json": fixed},
		"not plain text":                {"a\x1b[2J/go.mod": ""},
	} {
		_, result := draftOf(t, project)
		if notes := strings.Join(result.Notes, "\n"); !strings.Contains(notes, note) || strings.Contains(notes, "\x1b") {
			t.Errorf("want %q in %q", note, notes)
		}
	}
}

func TestBrokenManifestIsNamed(t *testing.T) {
	_, err := Draft(writeProject(t, files{"package.json": "{\r\n\"a\": 1,\r\n}"}), ignoredByName(nil))
	want.Says(t, err, "package.json is not valid at line 3")
}

func TestInstallsLeaveGitStatusClean(t *testing.T) {
	project := files{
		"package.json": `{"workspaces": ["a b"]}`, "a b/package.json": "{}", "api/setup.py": "", "api/Cargo.toml": "",
		// Each stand-in leaves the files that the real program does.
		"bin/npm":     "#!/bin/sh\nmkdir -p node_modules 'a b/node_modules'; touch node_modules/x 'a b/node_modules/x'",
		"bin/python3": "#!/bin/sh\nmkdir -p .venv/bin src/a.egg-info; touch src/a.egg-info/x; echo '#!/bin/sh' >.venv/bin/pip; chmod +x .venv/bin/pip",
		"bin/cargo":   "#!/bin/sh\ntouch Cargo.lock",
	}
	file, _ := draftOf(t, project)
	dir := writeProject(t, project)
	run := func(cwd, script string) string {
		cmd := exec.Command("sh", "-c", script)
		cmd.Dir = filepath.Join(dir, cwd)
		cmd.Env = []string{"PATH=" + dir + "/bin:" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", script, err, out)
		}
		return string(out)
	}
	run(".", "git init -q && git add -A")
	for _, name := range []string{"install", "install-api", "install-api-rust"} {
		run(file.Tasks[name].Cwd, file.Tasks[name].Command[2])
	}
	want.Equal(t, run(".", "git ls-files --others --exclude-standard"), "")
}

func TestAnyFolderNamesGiveAValidDraft(t *testing.T) {
	want.OK(t, flag.Set("rapid.seed", "1"))
	odd := []string{"web", "Web", "install", "get-go", "a b", "$(x)", "'", "- a: #", "~", "123", "true", "é", "*", strings.Repeat("n", 120)}
	manifests := [][2]string{{"package.json", vite}, {"package.json", express}, {"go.mod", ""}, {"Procfile", "web: a\nget-go: b"}}
	rapid.Check(t, func(r *rapid.T) {
		project := files{}
		for range rapid.IntRange(1, 5).Draw(r, "apps") {
			folders := rapid.SliceOfN(rapid.SampledFrom(odd), 0, 2).Draw(r, "folders")
			manifest := rapid.SampledFrom(manifests).Draw(r, "manifest")
			project[path.Join(append(folders, manifest[0])...)] = manifest[1]
		}
		file, result := draftOf(t, project)
		ports := map[string]bool{}
		for _, service := range file.Services {
			port := service.Env["PORT"]
			hasApp := project[path.Join(service.Cwd, "package.json")]+project[path.Join(service.Cwd, "Procfile")] != ""
			if !hasApp || port != "" && ports[port] {
				r.Fatalf("a service has a wrong folder or port in\n%s", result.YAML)
			}
			ports[port] = true
		}
	})
}
