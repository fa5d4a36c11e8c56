package box

import (
	"strings"
	"testing"

	"agentbox/internal/git"
)

func TestRecursionIsReadAsGitReadsIt(t *testing.T) {
	for settings, want := range map[string]recursion{
		"":                                   recurseNo,
		"push.recursesubmodules=only":        recurseOnly,
		"push.recursesubmodules=Off":         recurseNo,
		"submodule.recurse=true user.name=x": recurseOnDemand,
		"submodule.recurse=true push.recursesubmodules=check":  recurseCheck,
		"push.recursesubmodules=check submodule.recurse=false": recurseNo,
		"push.recursesubmodules=true":                          "",
	} {
		var config git.Config
		for _, setting := range strings.Fields(settings) {
			key, value, _ := strings.Cut(setting, "=")
			config.Add(key, value)
		}
		if got, err := recursionIn(config); got != want || (err != nil) != (want == "") {
			t.Errorf("%s: got %q, %v; want %q", settings, got, err, want)
		}
	}
}
