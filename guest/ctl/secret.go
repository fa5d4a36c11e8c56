package ctl

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"

	"github.com/gofrs/flock"

	"agentbox/guest/internal/files"
	"agentbox/internal/link"
	"agentbox/internal/text"
)

const (
	secretsFile = link.StateDir + "/secrets.json"
	secretSize  = 32
)

var secretPlaceholder = text.LazyRegexp(`\{\{\s*AGENTBOX_AUTO_SECRET(?::([\w.-]+))?\s*\}\}`)

// expandSecrets replaces each secret placeholder with a random value. A named secret is stored, and keeps its value for
// the life of the box.
func expandSecrets(content string) (string, error) {
	if !secretPlaceholder().MatchString(content) {
		return content, nil
	}
	lock := flock.New(secretsFile + ".lock")
	if err := lock.Lock(); err != nil {
		return "", fmt.Errorf("lock the box's secrets: %w", err)
	}
	defer lock.Close()
	saved := map[string]string{}
	if err := files.ChownToUser(lock.Path()); err != nil {
		return "", err
	}
	if err := files.ReadJSON(secretsFile, &saved); err != nil {
		return "", err
	}
	content = secretPlaceholder().ReplaceAllStringFunc(content, func(placeholder string) string {
		name := secretPlaceholder().FindStringSubmatch(placeholder)[1]
		if name == "" {
			return newSecret()
		}
		if saved[name] == "" {
			saved[name] = newSecret()
		}
		return saved[name]
	})
	if err := files.WriteJSON(secretsFile, saved); err != nil {
		return "", err
	}
	return content, files.ChownToUser(secretsFile)
}

func newSecret() string {
	secret := make([]byte, secretSize)
	_, _ = rand.Read(secret) // It never fails.
	return base64.RawURLEncoding.EncodeToString(secret)
}
