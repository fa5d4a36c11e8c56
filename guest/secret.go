package guest

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"

	"github.com/gofrs/flock"

	"agentbox/internal/link"
)

const (
	secretsFile = link.StateDir + "/secrets.json"
	secretSize  = 32
)

var secretPlaceholder = regexp.MustCompile(`\{\{\s*AGENTBOX_AUTO_SECRET(?::([\w.-]+))?\s*\}\}`)

// expandSecrets makes a new secret for each placeholder, but only once in a box's life for one that has a name.
func expandSecrets(content string) (string, error) {
	if !secretPlaceholder.MatchString(content) {
		return content, nil
	}
	lock := flock.New(secretsFile + ".lock")
	if err := lock.Lock(); err != nil {
		return "", fmt.Errorf("lock the box's secrets: %w", err)
	}
	defer lock.Close()
	kept := map[string]string{}
	if err := errors.Join(leaveToUser(lock.Path()), readJSON(secretsFile, &kept)); err != nil {
		return "", err
	}
	content = secretPlaceholder.ReplaceAllStringFunc(content, func(placeholder string) string {
		name := secretPlaceholder.FindStringSubmatch(placeholder)[1]
		if name == "" {
			return newSecret()
		}
		if kept[name] == "" {
			kept[name] = newSecret()
		}
		return kept[name]
	})
	data, err := json.Marshal(kept)
	if err != nil {
		return "", err
	}
	return content, errors.Join(replaceFile(secretsFile, data), leaveToUser(secretsFile))
}

func newSecret() string {
	secret := make([]byte, secretSize)
	_, _ = rand.Read(secret) // It never fails.
	return base64.RawURLEncoding.EncodeToString(secret)
}

// leaveToUser keeps a render under sudo from shutting the box's user out of the state that it writes.
func leaveToUser(path string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	return os.Lchown(path, link.UID, link.UID)
}
