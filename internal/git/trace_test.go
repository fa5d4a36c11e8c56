package git

import (
	"strings"
	"testing"
)

func TestTracedArgumentsHoldNoTextAndNoSecret(t *testing.T) {
	id := strings.Repeat("ab", 20)
	for args, shown := range map[string]string{
		"rev-parse|--verify|HEAD^{tree}":                 "rev-parse --verify HEAD^{tree}",
		"commit-tree|" + id + "|-m|hunter2":              "commit-tree abababababab -m ...",
		"diff-tree|-m|--root":                            "diff-tree -m --root",
		"ls-remote|https://me:hunter2@example.com/a.git": "ls-remote ...",
		"ls-remote|https://example.com/a.git?t=hunter2":  "ls-remote ...",
		"ls-remote|https://example.com/hunter2/a.git":    "ls-remote ...",
		"ls-remote|me:hunter2@example.com:a.git":         "ls-remote ...",
		"push|--push-option=hunter2|origin|+a:b":         "push --push-option=... origin +a:b",
		"config|--add|http.extraHeader|hunter2":          "config --add ... ...",
		"log|fix the login":                              "log ...",
		"add" + strings.Repeat("|a", 14):                 "add a a a a a a a a a a a and 3 more",
	} {
		if got := describeArgs(strings.Split(args, "|")); got != shown {
			t.Errorf("%s is shown as %q, want %q", args, got, shown)
		}
	}
}
