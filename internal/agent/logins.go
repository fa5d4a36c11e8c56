package agent

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const (
	maxLoginFile = 1 << 20
	// rewritePause is how long an agent is given to finish rewriting its login.
	rewritePause = 50 * time.Millisecond
)

// credentialStore reads one place on the host, and finds no Secret if it is empty. It fills in
// Source and Remedy even when it fails.
//
// The agents' stores are only ever read, and their refresh tokens never decoded: one is good for
// a single use, so spending it would log the user's own agent out.
type credentialStore func(getenv func(string) string) (Credential, error)

func claudeCodeLogin(getenv func(string) string) (Credential, error) {
	c := Credential{
		Kind: claudeLogin, Source: "Claude Code's login", shortLived: true,
		Remedy: "On the host, run `claude` to renew it, or `agentbox claude login` for a token that lasts",
	}
	var stored struct {
		Login struct {
			AccessToken string
			ExpiresAt   float64
		} `json:"claudeAiOauth"`
	}
	err := readKeychain(getenv, &stored)
	if stored.Login.AccessToken == "" {
		// Claude Code too turns to the file when the keychain is locked.
		err = errors.Join(err, readLogin(hostFile(getenv, "CLAUDE_CONFIG_DIR", ".claude", ".credentials.json"), &stored))
	}
	if c.Secret = stored.Login.AccessToken; c.Secret == "" {
		return c, err
	}
	if stored.Login.ExpiresAt > 0 {
		c.expires = time.UnixMilli(int64(stored.Login.ExpiresAt))
	}
	return c, nil
}

func codexLogin(getenv func(string) string) (Credential, error) {
	c := Credential{Source: "Codex's login", Remedy: "On the host, run `codex login`"}
	var stored struct {
		Mode   string `json:"auth_mode"`
		Key    string `json:"OPENAI_API_KEY"`
		Tokens struct {
			Access  string `json:"access_token"`
			Account string `json:"account_id"`
		}
	}
	if err := readLogin(hostFile(getenv, "CODEX_HOME", ".codex", "auth.json"), &stored); err != nil {
		return c, err
	}
	if stored.Key != "" && !strings.HasPrefix(stored.Mode, "chatgpt") {
		c.Kind, c.Secret = openAIKey, stored.Key
		return c, nil
	}
	claims := readClaims(stored.Tokens.Access)
	c.Kind, c.Secret, c.shortLived = chatGPTLogin, stored.Tokens.Access, true
	c.account = cmp.Or(stored.Tokens.Account, claims.Auth.Account)
	c.Remedy = "On the host, run `codex` to renew it, or `codex login`"
	if claims.Exp > 0 {
		c.expires = time.Unix(int64(claims.Exp), 0)
	}
	return c, nil
}

type tokenClaims struct {
	Exp  float64
	Auth struct {
		Account string `json:"chatgpt_account_id"`
	} `json:"https://api.openai.com/auth"`
}

// readClaims finds none in a token that is not a JWT, which is then for the server to judge.
func readClaims(token string) (claims tokenClaims) {
	_, rest, _ := strings.Cut(token, ".")
	encoded, _, _ := strings.Cut(rest, ".")
	payload, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil || json.Unmarshal(payload, &claims) != nil {
		return tokenClaims{}
	}
	return claims
}

// openCodeKey reads the API key that OpenCode keeps for a provider.
func openCodeKey(provider string, kind Kind) credentialStore {
	return func(getenv func(string) string) (Credential, error) {
		c := Credential{Kind: kind, Source: "OpenCode's key for " + provider, Remedy: "On the host, run `opencode auth login`"}
		var stored map[string]struct{ Type, Key string }
		err := readLogin(hostFile(getenv, "XDG_DATA_HOME", ".local/share", "opencode/auth.json"), &stored)
		if stored[provider].Type == "api" {
			c.Secret = stored[provider].Key
		}
		return c, err
	}
}

// hostFile is a file in the folder that a variable names, or else in one below HOME. It is empty
// without either. The environment may be that of another process, in another folder.
func hostFile(getenv func(string) string, variable, belowHome, name string) string {
	dir := getenv(variable)
	if dir == "" {
		if getenv("HOME") == "" {
			return ""
		}
		dir = filepath.Join(getenv("HOME"), belowHome)
	}
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(getenv("PWD"), dir)
	}
	return filepath.Join(dir, name)
}

// readLogin leaves value alone if there is no file. Its errors quote nothing of the file.
func readLogin(path string, value any) error {
	for range 2 {
		data, err := readSecretFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil || json.Unmarshal(data, value) == nil {
			return err
		}
		time.Sleep(rewritePause)
	}
	return fmt.Errorf("%s is not the JSON that was expected", path)
}

func readSecretFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxLoginFile+1))
	if len(data) > maxLoginFile {
		return nil, fmt.Errorf("%s is larger than %d MiB", path, maxLoginFile>>20)
	}
	return data, err
}
