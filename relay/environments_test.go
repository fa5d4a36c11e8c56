package relay

import (
	"slices"
	"strings"
	"testing"

	"agentbox/internal/environ"
	"agentbox/internal/store"
)

func TestCloudVariablesStayTogetherUntilALogin(t *testing.T) {
	logins := [][]string{{"A_TOKEN", "A_URL"}, {"B_TOKEN"}}
	c := RestoreCredentials(store.At(t.TempDir()), logins, nil, func(string, []string) {})
	for _, step := range []struct {
		apply     func(string, environ.List)
		env, want string
	}{
		{c.updateEnv, "A_TOKEN=1 B_TOKEN=2 X=1", "A_TOKEN=1 B_TOKEN=2 X=1"},
		{c.updateEnv, "X=2", "A_TOKEN=1 B_TOKEN=2 X=2"},
		{c.updateEnv, "A_URL=elsewhere X=2", "A_URL=elsewhere B_TOKEN=2 X=2"},
		{c.replaceLogins, "X=3", "X=2"},
	} {
		step.apply("box", strings.Fields(step.env))
		if got := strings.Join(slices.Sorted(slices.Values(c.commandEnv("box"))), " "); got != step.want {
			t.Fatalf("after %q the box has %q, want %q", step.env, got, step.want)
		}
	}
}
