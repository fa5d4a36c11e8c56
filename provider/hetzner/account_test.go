package hetzner

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agentbox/e2e/rig/want"
	"agentbox/provider"
	"agentbox/provider/internal/cloud"
)

const twoContexts = `active_context = "work"

[[contexts]]
  name = "home"
  token = "token-of-home"

[[contexts]]
  name = "work"
  token = "token-of-work"
`

func withCLI(t *testing.T, content string) *user {
	home := t.TempDir()
	want.OK(t, os.MkdirAll(filepath.Join(home, ".config", "hcloud"), 0o700))
	want.OK(t, os.WriteFile(filepath.Join(home, ".config", "hcloud", "cli.toml"), []byte(content), 0o600))
	return newUser(t, map[string]string{"HOME": home})
}

// uses checks the choice of a new command.
func (u *user) uses(token, source string) {
	u.t.Helper()
	u.open(u.driver.config)
	chosen, _, err := u.driver.tokens.choose()
	want.OK(u.t, err)
	want.Equal(u.t, chosen, credential{token, source})
}

func TestTheOrderOfLogins(t *testing.T) {
	u := withCLI(t, twoContexts)
	u.uses("token-of-work", `the hcloud context "work"`)
	want.OK(t, cloud.SaveLogin(u.driver.config, map[string]string{"token": "kept"}))
	u.uses("kept", cloud.LoginPath(u.driver.config))
	u.env[contextVariable] = "home"
	u.uses("token-of-home", `the hcloud context "home"`)
	u.env[tokenVariable] = " given\n"
	u.uses("given", tokenVariable)
}

func TestABoxKeepsTheContextThatMadeIt(t *testing.T) {
	u := withCLI(t, twoContexts)
	u.driver.config.Place = credential{token: "token-of-home"}.fingerprint()
	u.uses("token-of-home", `the hcloud context "home"`)
}

func TestTheCLIsFileAsEditorsSaveIt(t *testing.T) {
	for _, content := range []string{"\ufeff" + twoContexts, strings.ReplaceAll(twoContexts, "\n", "\r\n"), "\n\n" + strings.TrimSpace(twoContexts)} {
		withCLI(t, content).uses("token-of-work", `the hcloud context "work"`)
	}
}

func TestAnUnusableLoginNamesItsCause(t *testing.T) {
	for cause, content := range map[string]string{
		"there is no Hetzner token":             "",
		"line 9":                                strings.Replace(twoContexts, `"token-of-work"`, "token-of-work", 1),
		`no token for the hcloud context "old"`: strings.Replace(twoContexts, "work", "old", 1),
		"larger than 1 MiB":                     twoContexts + strings.Repeat("\n", 1<<20),
	} {
		_, err := withCLI(t, content).LoginSource()
		want.Says(t, err, cause, "agentbox hetzner login")
		if !errors.Is(err, provider.ErrUnavailable) || strings.Contains(err.Error(), "token-of") {
			t.Errorf("the error is not ErrUnavailable, or shows a token: %v", err)
		}
	}
}
