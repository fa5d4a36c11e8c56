package wizard

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/text"
)

const python = "python"

type pyproject struct {
	Project     map[string]any `toml:"project"`
	BuildSystem map[string]any `toml:"build-system"`
	Tool        struct {
		Poetry map[string]any `toml:"poetry"`
		UV     struct {
			Sources   map[string]any `toml:"sources"`
			Workspace struct {
				Members []string `toml:"members"`
				Exclude []string `toml:"exclude"`
			} `toml:"workspace"`
		} `toml:"uv"`
	} `toml:"tool"`
}

// pipTool installs a program in a virtualenv of its own.
func pipTool(name string) *tool {
	const get = "python3 -m venv ~/.%[1]s && ~/.%[1]s/bin/pip install %[1]s && mkdir -p ~/.local/bin && ln -sf ~/.%[1]s/bin/%[1]s ~/.local/bin/"
	return &tool{name: name, get: fmt.Sprintf(get, name), check: "command -v " + name}
}

func (d *draft) python(f *folder) error {
	if top := f.workspace(python); top != nil && f.files["pyproject.toml"] {
		d.servePython(f, top)
		return nil
	}
	if f.insideApp(python) && f.first("uv.lock", "poetry.lock", "Pipfile.lock") == "" {
		d.serveDjangoBelow(f)
		return nil
	}
	var manifest pyproject
	if err := f.decodeTOML("pyproject.toml", &manifest); err != nil {
		return err
	}
	i, found := pythonInstall(f, manifest)
	if !found {
		d.serveDjangoBelow(f)
		return nil
	}
	workspace := manifest.Tool.UV.Workspace
	f.apps[python] = &app{members: append(workspace.Members, text.Prefixed("!", workspace.Exclude)...)}
	d.installs = append(d.installs, i)
	d.servePython(f, f)
	return nil
}

// pythonInstall finds nothing in a folder whose pyproject.toml only configures tools.
func pythonInstall(f *folder, manifest pyproject) (i install, found bool) {
	i = install{folder: f, language: python, programs: ".venv/bin", env: map[string]any{"PYTHONDONTWRITEBYTECODE": 1}}
	isWorkspace := len(manifest.Tool.UV.Workspace.Members) > 0
	tracked := "pyproject.toml"
	switch {
	case f.files["uv.lock"]:
		i.tool = pipTool("uv")
		i.steps = []string{"uv sync --frozen"}
		if isWorkspace {
			i.steps[0] += " --all-packages"
		}
		tracked = "uv.lock"
	case isWorkspace || len(manifest.Tool.UV.Sources) > 0:
		i.tool = pipTool("uv")
		i.steps = []string{discarding("uv.lock"), "uv sync --all-packages"}
		tracked = ""
	case f.files["poetry.lock"]:
		i.tool = pipTool("poetry")
		i.steps = []string{"poetry install"}
		i.env["POETRY_VIRTUALENVS_IN_PROJECT"] = true
		i.hide(".venv")
		tracked = "poetry.lock"
	case f.files["requirements.txt"]:
		i.withPip("-r requirements.txt")
		tracked = "requirements.txt"
	case f.files["Pipfile"]:
		i.tool = pipTool("pipenv")
		i.steps = []string{discarding("Pipfile.lock"), "pipenv install --dev"}
		if f.files["Pipfile.lock"] {
			i.steps = []string{"pipenv sync --dev"}
		}
		i.env["PIPENV_VENV_IN_PROJECT"] = 1
		i.hide(".venv")
		tracked = f.first("Pipfile.lock", "Pipfile")
	case manifest.Tool.Poetry != nil:
		i.tool = pipTool("poetry")
		i.steps = []string{discarding("poetry.lock"), "poetry install"}
		i.hide(".venv")
		i.env["POETRY_VIRTUALENVS_IN_PROJECT"] = true
	case manifest.Project != nil || manifest.BuildSystem != nil || f.files["setup.py"]:
		i.withPip("-e .")
		tracked = f.first("pyproject.toml", "setup.py")
	default:
		return i, false
	}
	// Setuptools writes these beside the sources of a package.
	if isWorkspace || f.first("pyproject.toml", "setup.py") != "" {
		i.hideAll("*.egg-info")
	}
	if tracked != "" {
		i.unlessInstalled(tracked, ".venv")
	}
	return i, true
}

// withPip installs into a new virtualenv.
func (i *install) withPip(arguments string) {
	i.hide(".venv")
	i.steps = append(i.steps, "python3 -m venv .venv", ".venv/bin/pip install "+arguments)
}

var webApplication = text.LazyRegexp(`(?m)^(\w+)(?:: *\w+)? *= *(?:\w+\.)?(FastAPI|Flask)\(`)

// servePython adds the server of a Django, FastAPI or Flask app in f. The virtualenv is in top.
func (d *draft) servePython(f, top *folder) {
	f.env["PYTHONDONTWRITEBYTECODE"] = 1
	up, _ := filepath.Rel(f.path, top.path) // Both are relative to the same folder.
	interpreter := filepath.Join(up, ".venv/bin/python")
	if f.files["manage.py"] {
		d.serve(server{folder: f, language: python, command: interpreter + " manage.py runserver", port: 8000, portFormat: " %d"})
		return
	}
	for _, module := range []string{"main", "app", "server", "app.main", "src.main"} {
		match := webApplication().FindStringSubmatch(f.peek(strings.ReplaceAll(module, ".", "/") + ".py"))
		if match == nil || match[2] == "FastAPI" && !hasUvicorn(f) && !hasUvicorn(top) {
			continue
		}
		s := server{folder: f, language: python, portFormat: " --port %d"}
		if match[2] == "Flask" {
			s.command = fmt.Sprintf("%s -m flask --app %s:%s run", interpreter, module, match[1])
			s.port = 5000
		} else {
			s.command = fmt.Sprintf("%s -m uvicorn %s:%s --reload", interpreter, module, match[1])
			s.port = 8000
		}
		d.serve(s)
		return
	}
}

// serveDjangoBelow adds the server of a Django project whose dependencies are listed in the folder above it.
func (d *draft) serveDjangoBelow(f *folder) {
	if f.files["manage.py"] && f.parent != nil && f.parent.apps[python] != nil {
		d.servePython(f, f.parent)
	}
}

// hasUvicorn reports whether a folder's dependencies name FastAPI's server, or extras of FastAPI, which include it.
func hasUvicorn(f *folder) bool {
	return slices.ContainsFunc([]string{"requirements.txt", "pyproject.toml", "Pipfile", "uv.lock", "poetry.lock"}, func(name string) bool {
		dependencies := strings.ToLower(f.peek(name))
		return strings.Contains(dependencies, "uvicorn") || strings.Contains(dependencies, "fastapi[")
	})
}
