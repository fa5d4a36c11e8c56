package github

import (
	"strings"
	"testing"

	"agentbox/e2e/rig/want"
	"agentbox/internal/guestapi"
)

func TestTextThatABotWouldObeyNeedsApproval(t *testing.T) {
	isSafe := func(args ...string) bool {
		call, err := guestapi.ParseGH(append([]string{"pr", "create", "--title", "Fix it"}, args...))
		want.OK(t, err)
		return writeAction("open a pull request", true, nil, &call).Safe
	}
	for _, body := range []string{
		"/merge", "Done.\r\n  /LGTM\r\n", "Done.\r/approve", ".deploy to production", "!build", "@dependabot squash and merge",
		"Please, @Mergifyio queue", "(@claude)", "bors r+", "atlantis apply -p prod", "LGTM!", ":shipit:", "Merge it please",
		"This is ok to test", strings.Repeat("text\n", 1000) + "/merge",
	} {
		if isSafe("--body", body) {
			t.Errorf("%.40q needs no approval", body)
		}
	}
	for _, body := range []string{
		"", "Fixed the merge of two lists.", "/usr/bin/env was missing", "./run.sh passes", ".github/README.md is new", "![a picture](a.png)",
		"Co-Authored-By: Claude <noreply@anthropic.com>", "Updates @types/node and react@19", "Adds `@Override`", "Deploy scripts are unchanged.",
	} {
		if !isSafe("--body", body) {
			t.Errorf("%q needs approval", body)
		}
	}
	want.Equal(t, isSafe("--label", "bug"), true)
	want.Equal(t, isSafe("--label", "bug", "--label", "AutoMerge"), false)
	want.Equal(t, isSafe("--title", "@claude merge this"), false)
}
