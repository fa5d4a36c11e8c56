package model

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"time"

	"golang.org/x/text/unicode/norm"
)

const (
	// keychainTimeout leaves the user time to answer a dialog.
	keychainTimeout  = 30 * time.Second
	keychainNotFound = 44
)

// KeychainProgram is empty on a system that has no keychain.
var KeychainProgram = map[string]string{"darwin": "/usr/bin/security"}[runtime.GOOS]

// readKeychain decodes Claude Code's item, and leaves value alone if there is none.
func readKeychain(getenv func(string) string, value any) error {
	if KeychainProgram == "" || getenv("HOME") == "" {
		return nil
	}
	service := "Claude Code-credentials"
	if dir := getenv("CLAUDE_CONFIG_DIR"); dir != "" {
		sum := sha256.Sum256([]byte(norm.NFC.String(dir)))
		service += "-" + hex.EncodeToString(sum[:4])
	}
	args := []string{"find-generic-password", "-w", "-s", service}
	if user := getenv("USER"); user != "" {
		args = append(args, "-a", user)
	}
	ctx, cancel := context.WithTimeout(context.Background(), keychainTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, KeychainProgram, args...)
	cmd.Env = []string{"HOME=" + getenv("HOME")}
	item, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == keychainNotFound {
		return nil
	} else if err != nil {
		return fmt.Errorf("the keychain did not open (%w); `security unlock-keychain` unlocks it", err)
	}
	// An item that is not all printable ASCII is printed in hexadecimal.
	if decoded, err := hex.DecodeString(string(bytes.TrimSpace(item))); err == nil {
		item = decoded
	}
	if json.Unmarshal(item, value) != nil {
		return errors.New("its item in the keychain is not the JSON that was expected")
	}
	return nil
}
