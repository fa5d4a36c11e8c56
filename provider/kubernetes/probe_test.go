package kubernetes

import (
	"fmt"
	"strings"
	"testing"

	"agentbox/e2e/rig/want"
	"agentbox/provider"
)

func TestOnlyAForbiddenAnswerShowsThatAPolicyIsIgnored(t *testing.T) {
	for probed, expected := range map[string]provider.Firewall{
		"nameserver 10.96.0.10":     provider.FirewallEnforced,
		"reached 198.51.100.1 443":  provider.FirewallEnforced,
		"reached 10.0.0.5 443":      provider.FirewallEnforced,
		"reached 10.96.0.1 443":     provider.FirewallIgnored,
		"reached 203.0.113.4 10250": provider.FirewallIgnored,
		"reached 2001:db8::1 10250": provider.FirewallIgnored,
	} {
		t.Run(probed, func(t *testing.T) {
			t.Parallel()
			var message strings.Builder
			c := scripted(t, fmt.Sprintf("echo %q", probed))
			c.config.Dir = t.TempDir()
			c.config.Progress = &message
			want.OK(t, c.checkPolicy(t.Context(), provider.Spec{ID: "id", Endpoints: []string{"10.0.0.5"}}, "203.0.113.4"))
			got, err := c.Firewall("id")
			want.OK(t, err)
			want.Equal(t, got, expected)
			want.Equal(t, strings.Contains(message.String(), "ignores"), expected == provider.FirewallIgnored)
		})
	}
}
