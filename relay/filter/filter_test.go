package filter

import (
	"strings"
	"testing"

	"agentbox/internal/git"
	"agentbox/internal/guestapi"
)

func TestBoxNamesOnlyAPathInTheRepositoryToAFilter(t *testing.T) {
	t.Parallel()
	for path, allowed := range map[string]bool{
		"a": true, "a/b c.nb": true, "-n": true, "\xff\n": true, "..a": true, ".gitignore": true,
		"": false, ".": false, "..": false, "../a": false, "a/../../b": false, "/etc/a": false, "a//b": false, "./a": false, "a/": false,
		".git/config": false, "lib/.GIT/a": false, "a\x00b": false, strings.Repeat("a", maxFilteredPath+1): false,
	} {
		err := checkRequest(guestapi.FilterRequest{Path: path, Filter: "crypt", Direction: git.Clean})
		if allowed != (err == nil) {
			t.Errorf("%.50q: got %v", path, err)
		}
	}
	for _, request := range []guestapi.FilterRequest{{Path: "a", Filter: "crypt", Direction: "diff"}, {Path: "a", Filter: git.LFSFilter, Direction: git.Smudge}} {
		if checkRequest(request) == nil {
			t.Errorf("%v is allowed", request)
		}
	}
}
