package wizard

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agentbox/schema"
)

func draftOf(t *testing.T, files map[string]string) ([]byte, error) {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		if err := os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return Draft(dir)
}

func TestDraftsAreValidAndRight(t *testing.T) {
	const vite = `{"scripts": {"start": "node .", "dev": "vite"}}`
	for name, c := range map[string]struct {
		files          map[string]string
		install, serve string
	}{
		"nothing":  {nil, "", ""},
		"npm":      {map[string]string{"package.json": vite, "package-lock.json": ""}, "npm ci", "npm run dev on 5173"},
		"no lock":  {map[string]string{"package.json": `{"scripts": {"dev": "next dev -p 4000"}}`}, "npm install", "npm run dev on 4000"},
		"with BOM": {map[string]string{"package.json": "\ufeff" + vite + "\r\n"}, "npm install", "npm run dev on 5173"},
		"pnpm":     {map[string]string{"package.json": vite, "pnpm-lock.yaml": ""}, "pnpm install --frozen-lockfile", "pnpm run dev on 5173"},
		"declared": {map[string]string{"package.json": `{"packageManager": "yarn@4.1.0"}`, "package-lock.json": ""}, "yarn install", ""},
		"bun":      {map[string]string{"package.json": "{}", "bun.lockb": ""}, "cp bun.lockb", ""},
		"go":       {map[string]string{"go.mod": ""}, "go mod download", ""},
		"uv":       {map[string]string{"pyproject.toml": "", "uv.lock": ""}, "uv sync", ""},
		"poetry":   {map[string]string{"pyproject.toml": "", "poetry.lock": ""}, "poetry install", ""},
		"django":   {map[string]string{"requirements.txt": "", "manage.py": ""}, "pip install -r", "runserver 8000 on 8000"},
		"cargo":    {map[string]string{"Cargo.toml": ""}, "cargo fetch", ""},
		"rails":    {map[string]string{"Gemfile": "", "bin/rails": ""}, "bundle install", "server -p 3000 on 3000"},
		"procfile": {
			map[string]string{"package.json": vite, "go.mod": "", "Procfile": "\ufeffweb: ./serve: \"#1\"\r\n\r\n# note\r\nrelease: migrate\r\n"},
			"npm install", `./serve: "#1" on 5000`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			draft, err := draftOf(t, c.files)
			if err != nil {
				t.Fatal(err)
			}
			file, err := schema.Parse(schema.FileName, draft)
			if err != nil {
				t.Fatalf("%v in\n%s", err, draft)
			}
			install := strings.Join(file.Tasks["install"].Command, " ")
			serve := ""
			for _, service := range file.Services {
				serve += fmt.Sprint(service.Command[2], " on ", service.Expose.Port)
			}
			if !strings.Contains(install, c.install) || !strings.HasSuffix(serve, c.serve) || (install == "") != (c.install == "") || (serve == "") != (c.serve == "") {
				t.Errorf("installs with %q and serves %q:\n%s", install, serve, draft)
			}
		})
	}
}

func TestBrokenManifestIsNamed(t *testing.T) {
	if _, err := draftOf(t, map[string]string{"package.json": "{"}); err == nil || !strings.Contains(err.Error(), "package.json") {
		t.Errorf("got %v", err)
	}
}
