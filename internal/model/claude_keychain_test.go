package model

import (
	"os"
	"path/filepath"
	"testing"

	"agentbox/e2e/rig/want"
	"agentbox/internal/environ"
)

func TestClaudesLoginInTheKeychain(t *testing.T) {
	home := t.TempDir()
	before := KeychainProgram
	t.Cleanup(func() { KeychainProgram = before })
	KeychainProgram = filepath.Join(home, "security")
	want.OK(t, os.WriteFile(KeychainProgram, []byte(`#!/bin/sh
		[ "$*" = "find-generic-password -w -s Claude Code-credentials-87169a1d -a u" ] || exit 44
		echo '{"claudeAiOauth": {"accessToken": "access", "refreshToken": "refresh", "expiresAt": 99999999999999}}'`), 0o700))
	env := environ.List{"HOME=" + home, "CLAUDE_CONFIG_DIR=/Users/u/.claude-work", "USER=u"}
	login, err := ReadClaudeLogin(env.Get)
	want.OK(t, err)
	want.Equal(t, login.Secret, "access")
}
