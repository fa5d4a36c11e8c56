package agent

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	maxLoginFile    = 1 << 20
	maxSettingsFile = 64 << 20
	// rewritePause is how long an agent is given to finish rewriting its login.
	rewritePause = 50 * time.Millisecond

	littleEndianBOM = "\xff\xfe"
	bigEndianBOM    = "\xfe\xff"
)

// claudeCodeLogin finds no Secret if the user is not logged in with a subscription.
//
// The agents' stores are only ever read, and their refresh tokens never decoded: one is good for
// a single use, so spending it would log the user's own agent out.
func claudeCodeLogin(getenv func(string) string) (Credential, error) {
	c := Credential{
		Kind: claudeLogin, Source: "Claude Code's login", Login: hostFile(getenv, "CLAUDE_CONFIG_DIR", ".claude", ".credentials.json"),
		Remedy: "On the host, run `claude` to renew it. For a token that lasts, run `agentbox claude login` and start the agent again",
	}
	var stored struct {
		Login struct {
			AccessToken      string
			ExpiresAt        float64
			Scopes           []string
			SubscriptionType string
		} `json:"claudeAiOauth"`
	}
	err := readKeychain(getenv, &stored)
	if stored.Login.AccessToken == "" {
		// Claude Code too turns to the file when the keychain is locked.
		err = errors.Join(err, readLogin(c.Login, &stored))
	}
	if stored.Login.AccessToken == "" {
		return c, c.unreadable(err)
	}
	// A Console login leaves a token that cannot call a model.
	if len(stored.Login.Scopes) > 0 && !slices.Contains(stored.Login.Scopes, "user:inference") {
		return c, nil
	}
	c.Secret = stored.Login.AccessToken
	c.plan = stored.Login.SubscriptionType
	if stored.Login.ExpiresAt > 0 {
		c.expires = time.UnixMilli(int64(stored.Login.ExpiresAt))
	}
	return c, nil
}

// codexLogin finds a key or a ChatGPT login, or no Secret.
func codexLogin(getenv func(string) string) (Credential, error) {
	c := Credential{Kind: openAIKey, Source: "Codex's stored key", Remedy: "On the host, run `codex login` and start the agent again"}
	var stored struct {
		Mode   string `json:"auth_mode"`
		Key    string `json:"OPENAI_API_KEY"`
		Tokens struct {
			Access  string `json:"access_token"`
			Account string `json:"account_id"`
		}
	}
	file := codexFile(getenv, "auth.json")
	if err := readLogin(file, &stored); err != nil {
		c.Source = "Codex's login"
		return c, c.unreadable(err)
	}
	switch mode := strings.ToLower(stored.Mode); {
	case mode == "apikey", mode == "" && stored.Key != "":
		c.Secret = strings.TrimSpace(stored.Key)
		return c, nil
	case mode != "" && !strings.HasPrefix(mode, "chatgpt"):
		return c, unsupported(fmt.Sprintf("a login of the kind %.40q", stored.Mode), "Run `codex login` with ChatGPT or an API key")
	}
	claims := readClaims(stored.Tokens.Access)
	c = Credential{
		Kind: chatGPTLogin, Secret: stored.Tokens.Access, Login: file, Owner: cmp.Or(stored.Tokens.Account, claims.Auth.Account),
		Source: "Codex's login", Remedy: "On the host, run `codex` to renew it, or `codex login`",
	}
	if claims.Exp > 0 {
		c.expires = time.Unix(int64(claims.Exp), 0)
	}
	return c, nil
}

// unreadable is nil if the cause is.
func (c Credential) unreadable(cause error) error {
	if cause == nil {
		return nil
	}
	return fmt.Errorf("%s cannot be read: %w\n%s", c.Source, cause, c.Remedy)
}

// fromVariable finds no Secret if the variable is not set.
func fromVariable(getenv func(string) string, kind Kind, name string) Credential {
	return Credential{Kind: kind, Secret: strings.TrimSpace(getenv(name)), Source: name}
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
func readLogin(path string, value any) error { return readHostJSON(path, maxLoginFile, value) }

func readHostJSON(path string, limit int64, value any) error {
	for range 2 {
		data, err := readHostFile(path, limit)
		if err != nil || data == nil || json.Unmarshal(data, value) == nil {
			return err
		}
		time.Sleep(rewritePause)
	}
	return fmt.Errorf("%s is not the JSON that was expected", path)
}

// readHostFile returns a file's content without any BOM, or nil if there is no such file.
// It refuses UTF-16, which the agents read only in Claude Code's settings.
func readHostFile(path string, limit int64) ([]byte, error) {
	data, err := readHostBytes(path, limit)
	if bytes.HasPrefix(data, []byte(littleEndianBOM)) || bytes.HasPrefix(data, []byte(bigEndianBOM)) {
		return nil, fmt.Errorf("%s is saved as UTF-16, and must be UTF-8", path)
	}
	return bytes.TrimPrefix(data, []byte("\ufeff")), err
}

func readHostBytes(path string, limit int64) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		return nil, nil
	case err != nil:
		return nil, err
	case info.Mode()&fs.ModeNamedPipe != 0:
		return nil, fmt.Errorf("%s is a pipe, and must be a plain file", path)
	case !info.Mode().IsRegular():
		return nil, nil
	case info.Size() > limit:
		return nil, fmt.Errorf("%s is larger than %d MiB", path, limit>>20)
	}
	return os.ReadFile(path)
}
