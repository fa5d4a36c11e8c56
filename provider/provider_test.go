package provider

import (
	"strings"
	"testing"
)

func TestHostname(t *testing.T) {
	for name, want := range map[string]string{
		"shop-3f2a":                    "shop-3f2a",
		"_My.Shop__2_":                 "my-shop-2",
		"日本":                           "agentbox",
		"":                             "agentbox",
		strings.Repeat("a", 62) + "-b": strings.Repeat("a", 62),
	} {
		if got := (Spec{Name: name}).Hostname(); got != want {
			t.Errorf("the host name for %q is %q, want %q", name, got, want)
		}
	}
}
