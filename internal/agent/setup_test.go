package agent

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestCopyFollowsDotfilesAndLeavesSecrets(t *testing.T) {
	home := t.TempDir()
	script := exec.Command("sh", "-ec", `mkdir -p dotfiles/skills/review/node_modules dotfiles/skills/agentbox; ln -s dotfiles/skills skills; cd dotfiles
		echo x | tee id_rsa skills/agentbox/SKILL.md; cd skills/review; echo x | tee SKILL.md credentials.md run .env node_modules/x
		chmod +x run; ln -s .. loop; ln -s ../../id_rsa innocent; ln -s nowhere dangling; mkfifo pipe`)
	script.Dir, script.Env = home, []string{"PATH=" + os.Getenv("PATH")}
	if out, err := script.CombinedOutput(); err != nil {
		t.Fatal(err, string(out))
	}
	s := Setup{Home: home}
	s.bring(home+"/skills", "skills")
	s.bring(home+"/absent", "absent")
	var got []string
	for _, file := range s.Files {
		got = append(got, file.Path+map[bool]string{true: "*"}[file.Executable])
	}
	if want := []string{"skills/review/SKILL.md", "skills/review/credentials.md", "skills/review/run*"}; !slices.Equal(got, want) || len(s.Dropped) != 2 {
		t.Errorf("brought %v, and dropped %q", got, s.Dropped)
	}
}

func TestPortable(t *testing.T) {
	for _, c := range []struct {
		server serverSpec
		why    string
	}{
		{serverSpec{Command: []string{"npx", "-y", "@playwright/mcp@latest"}, Values: map[string]string{"LOG": "debug"}}, ""},
		{serverSpec{Command: []string{`jq -r .file | xargs "$CLAUDE_PROJECT_DIR"/format >/dev/null`}}, ""},
		{serverSpec{URL: "https://docs.example.com/mcp"}, ""},
		{serverSpec{Command: []string{"server"}, Values: map[string]string{"FORGE_TOKEN": "x"}}, "the secret FORGE_TOKEN"},
		{serverSpec{URL: "https://example.com", Values: map[string]string{"Authorization": "x"}}, "the secret Authorization"},
		{serverSpec{Command: []string{"server", "--api-key", "x"}}, "a secret"},
		{serverSpec{Command: []string{"server", "postgres://me:pw@db/app"}}, "a secret"},
		{serverSpec{URL: "https://example.com/mcp?apiKey=x"}, "a secret"},
		{serverSpec{URL: "https://example.com/s/" + strings.Repeat("a1", 20)}, "a secret"},
		{serverSpec{Command: []string{"node", "/Users/me/server.js"}}, "only the host"},
		{serverSpec{Command: []string{"~/bin/notify"}}, "only the host"},
		{serverSpec{Command: []string{"/data/me/bin/x"}}, "only the host"},
		{serverSpec{URL: "http://localhost:3845/mcp"}, "on the host"},
		{serverSpec{URL: "http://[::1]/mcp"}, "on the host"},
	} {
		s := Setup{Home: "/data/me"}
		if portable := s.portable("it", c.server); portable != (c.why == "") || !strings.Contains(strings.Join(s.Dropped, ""), c.why) {
			t.Errorf("%v: got %q, want %q", c.server, s.Dropped, c.why)
		}
	}
}
