package agent

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"agentbox/e2e/rig/want"
	"agentbox/internal/secretscan"
)

// hostVariables is the environment of the host in these tests.
var hostVariables = map[string]string{"FORGE_LOGIN": "from-the-environment"}

func gather(t *testing.T, a Agent, home string, allowedServers ...string) *Setup {
	t.Helper()
	s, err := a.GatherSetup(t.Context(), Host{
		Home:           home,
		Project:        filepath.Join(home, "app"),
		AllowedServers: allowedServers,
		Getenv:         func(name string) string { return hostVariables[name] },
		Scanner:        secretscan.New(""),
	})
	want.OK(t, err)
	return s
}

func TestCopyFollowsLinksAndDropsSecrets(t *testing.T) {
	home := t.TempDir()
	script := exec.Command("sh", "-ec", `mkdir -p dotfiles/skills/review/node_modules dotfiles/skills/agentbox; ln -s dotfiles/skills skills; cd dotfiles
		echo x | tee id_rsa skills/agentbox/SKILL.md; cd skills/review; echo x | tee SKILL.md credentials.md run .env node_modules/x
		chmod +x run; ln -s .. loop; ln -s ../../id_rsa innocent; ln -s nowhere dangling; mkfifo pipe`)
	script.Dir = home
	script.Env = []string{"PATH=" + os.Getenv("PATH")}
	if out, err := script.CombinedOutput(); err != nil {
		t.Fatal(err, string(out))
	}
	s := gather(t, Agent{CollectSetup: func(s *Setup) {
		s.copyPath(home+"/skills", "skills")
		s.copyPath(home+"/absent", "absent")
	}}, home)
	var got []string
	for _, file := range s.Files {
		got = append(got, file.Path+map[bool]string{true: "*"}[file.Executable])
	}
	if want := []string{"skills/review/SKILL.md", "skills/review/credentials.md", "skills/review/run*"}; !slices.Equal(got, want) || len(s.Dropped) != 2 {
		t.Errorf("copied %v, and dropped %q", got, s.Dropped)
	}
}

func TestWhichServersAreCopied(t *testing.T) {
	for server, why := range map[string]string{
		`{"command": "npx", "args": ["-y", "@playwright/mcp@latest", "--browser=firefox"], "env": {}, "timeout": 5}`: "",
		`{"command": "uvx", "args": ["--from", "git+ssh://git@forge.example/tool#subdirectory=mcp"]}`:                "",
		`{"command": "server", "env": {"DATA": "${CLAUDE_PLUGIN_ROOT}/data"}}`:                                       "",
		`{"type": "remote", "url": "https://docs.example.com/mcp", "oauth": false}`:                                  "",
		`{"command": "server", "env": {"LOG": "debug"}}`:                                                             "its env",
		`{"command": "server", "env": {"PIN": 1234}}`:                                                                "its env",
		`{"command": "server", "env": ["A=b"]}`:                                                                      "its env",
		`{"command": ["server"], "environment": {"A": "b"}}`:                                                         "its environment",
		`{"url": "https://example.com", "headers": {"X-Tenant": "x"}}`:                                               "its headers",
		`{"url": "https://example.com", "http_headers": {"X-Tenant": "x"}}`:                                          "its http_headers",
		`{"url": "https://example.com", "bearer_token": "x"}`:                                                        "its bearer_token",
		`{"url": "https://example.com", "oauth": {"clientSecret": "x"}}`:                                             "its oauth",
		`{"url": "https://example.com", "headersHelper": "echo x"}`:                                                  "its headersHelper",
		`{"url": "https://example.com/mcp?x"}`:                                                                       "its URL",
		`{"url": "${BASE}/mcp?sig=%zz"}`:                                                                             "its URL",
		`{"url": "https://x@example.com/mcp"}`:                                                                       "its URL",
		`{"url": "https://example.com/mcp#x"}`:                                                                       "its URL",
		`{"command": "proxy", "args": ["https://example.com/mcp?sig=x"]}`:                                            "its arguments",
		`{"command": "proxy", "args": ["--header", "X-Tenant: x"]}`:                                                  "its arguments",
		`{"command": "docker", "args": ["run", "-e", "login=x", "image"]}`:                                           "its arguments",
		`{"command": "sh", "args": ["-c", "LOGIN=x server"]}`:                                                        "its arguments",
		`{"command": "server", "args": ["--api-key", "heron"]}`:                                                      "its arguments",
		`{"command": "server", "args": ["--max-tokens", "100"]}`:                                                     "",
		`{"command": "server", "args": ["postgres://me:pw@db.example/app"]}`:                                         "its arguments",
		`{"command": "server", "args": ["--password", "walrus-tusk"]}`:                                               "it holds a secret",
		`{"command": ["server", "{file:~/login}"]}`:                                                                  "reads a file",
		`{"command": "node", "args": ["/Users/me/server.js"]}`:                                                       "only the host",
		`{"command": "~/bin/notify"}`:                                                                                "only the host",
		`{"command": "/data/me/bin/x"}`:                                                                              "only the host",
		`{"url": "http://localhost:3845/mcp"}`:                                                                       "on the host",
		`{"url": "http://[::1]/mcp"}`:                                                                                "on the host",
		`{"url": ["https://example.com/?x"]}`:                                                                        "not in the form",
	} {
		var value any
		want.OK(t, json.Unmarshal([]byte(server), &value))
		s := Setup{Host: Host{Home: "/data/me", Scanner: secretscan.New("")}}
		if kept := s.keepServer("it", "it", value); kept != (why == "") || !strings.Contains(strings.Join(s.Dropped, ""), why) {
			t.Errorf("%s: got %q, want %q", server, s.Dropped, why)
		}
	}
}
