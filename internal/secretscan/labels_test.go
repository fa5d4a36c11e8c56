package secretscan

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"agentbox/e2e/rig/want"
)

func madeUpHex(seed uint64) string { return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, seed))) }

func madeUpUUID(seed uint64) string {
	hex := madeUpHex(seed)
	return strings.Join([]string{hex[:8], hex[8:12], hex[12:16], hex[16:20], hex[20:32]}, "-")
}

func TestALabelIsSeenWhereverItIs(t *testing.T) {
	s := New("")
	for name, places := range map[string][]string{
		"notes.md": {
			"**Password:** %s", "- **API key**: %s\r\n", "- **Token**: `%s`", "| Password | %s |", "__Secret__: *%s*", "*Token:* %s (staging)",
			"1. **Password for the database** — %s.", "<b>Token:</b><code>%s</code>", "<tr><td>API key</td><td>%s</td></tr>", "`API_KEY` = **%s**",
			"| Service | Token | Owner |\n|---|:-:|---|\n| ledger | `%s` | me |", "| **Client secret** | prod | %s |", "**Token** %s",
			"## API key\n\n```text\n%s\n```\n", "Password:\n  %s", "Cookie: theme=dark; SID=%s",
		},
		".token": {"%s", "%s\n"}, "api_key.txt": {"%s\r\n", "# Staging\n%s\n"}, "tokens/forge": {"%s"}, "db-password": {"%s"},
		"state.json": {
			`{"cookies": [{"name": "SID", "value": "%s"}]}`, `[{"value": "%s", "domain": "example.com", "name": "li"}]`, `{"cookies": {"a": "%s"}}`,
			`{"localStorage": [{"name": "authToken", "value": "%s"}]}`,
		},
		"jar":        {".example.com\tTRUE\t/\tTRUE\t0\tli\t%s\n"},
		"pod.yaml":   {"- name: API_TOKEN\n  value: %s\n"},
		"app.config": {`<add key="ApiKey" value="%s"/>`},
	} {
		for _, place := range places {
			for seed := range uint64(10) {
				for _, secret := range []string{noise(rand.New(rand.NewPCG(seed, 1)), 28), madeUpHex(seed)[:32]} {
					content := fmt.Sprintf(place, secret)
					spans, err := s.File(name, []byte(content))
					if got := found(t, content, spans, err); got != secret {
						t.Errorf("in %s with %q found %q", name, content, got)
					}
				}
			}
		}
	}
}

func TestAShortPasswordInMarkdown(t *testing.T) {
	for _, content := range []string{"**Password:** walrus7!", "| Password | walrus7! |", "- Password: `walrus7!` on staging"} {
		want.Equal(t, foundInFile(t, New(""), content), "walrus7!")
	}
}

func TestHarmlessValuesAreNoSecrets(t *testing.T) {
	s := New("")
	for seed := range uint64(10) {
		sum := sha256.Sum256([]byte(madeUpHex(seed)))
		fill := strings.NewReplacer("COMMIT", madeUpHex(seed)[:40], "UUID", madeUpUUID(seed), "SUM", base64.StdEncoding.EncodeToString(sum[:])).Replace
		for name, contents := range map[string][]string{
			"notes.md": {
				"**Password:** ask the team lead", "- **Password**: required", "**Token**: `$FORGE_TOKEN`", "**Password:** `DB_PASSWORD`", "**API key:** <your key>",
				"| Password | Description |\n|---|---|\n| password | string |", "**Commit:** COMMIT", "| Fix the auth check | COMMIT |", "**Request id**: `UUID`",
				"## API changes\nCOMMIT", "The token bug was fixed in COMMIT.", "**Token**: getEncodedValueOfHeader", "| Token limit | 200000 |",
			},
			"VERSION": {"COMMIT\n"}, "api-docs.sha256": {"COMMIT"}, "install_id": {"UUID"}, "password.md": {"# Passwords\n\nNever\nshare one.\n"},
			"cookies/index.js": {"// See https://example.com/blob/COMMIT/x"}, "ssh.py": {"def f(\n    private_key: ed25519.Ed25519PrivateKey,\n)"},
			"go.sum": {"example.com/token v1.0.0 h1:SUM\n"},
			"package-lock.json": {
				`{"dependencies": {"cookie": {"integrity": "sha256-SUM"}, "cookies": {"integrity": "sha256-SUM"}, "js-tokens": {"integrity": "sha256-SUM"}}}`,
			},
			"yarn.lock":  {"cookie@^1.0.0:\n  resolved \"https://example.com/cookie.tgz#COMMIT\"\n  integrity sha256-SUM\n"},
			"build.json": {`[{"name": "revision", "value": "COMMIT"}, {"name": "id", "value": "UUID"}]`},
		} {
			for _, content := range contents {
				content = fill(content)
				spans, err := s.File(name, []byte(content))
				if got := found(t, content, spans, err); got != "" {
					t.Errorf("in %s with %q found %q", name, content, got)
				}
			}
		}
	}
}

func TestEveryLongOpaqueRunInACommandIsASecret(t *testing.T) {
	s := New("")
	secrets := []string{strings.Repeat("ab12", 8), strings.Repeat("q", 32), strings.Repeat("7", 32), madeUpUUID(1)}
	for seed := range uint64(100) {
		secrets = append(secrets, madeUpHex(seed)[:32], noise(rand.New(rand.NewPCG(seed, 1)), 32))
	}
	for _, secret := range secrets {
		line := "curl https://ping.example/" + secret
		spans, err := s.Command(line)
		want.Equal(t, found(t, line, spans, err), secret)
	}
	for _, line := range []string{"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 run", "mcp__tracker__getJiraProjectIssueTypesMetadata"} {
		spans, err := s.Command(line)
		want.Equal(t, found(t, line, spans, err), "")
	}
}
