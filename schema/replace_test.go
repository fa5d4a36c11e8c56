package schema

import (
	"strings"
	"testing"
)

func TestReplace(t *testing.T) {
	names := map[string]string{"AGENTBOX_BOX_NAME": "$1"}
	for _, c := range []struct {
		content string
		rule    Rule
		want    string
	}{
		{"a.a {{AGENTBOX_BOX_NAME}} {{AGENTBOX_X}}", Rule{".", "$&", false, ""}, "a$&a $1 {{AGENTBOX_X}}"},
		{"aA a", Rule{"(a)", "$1x$12$2$$$&", true, ""}, "axa2$2$aA axa2$2$a"},
		{"Aa", Rule{"a", "-", true, "i"}, "-a"},
		{"a\na", Rule{"^a", "-", true, "gm"}, "-\n-"},
		{"aaba", Rule{"a", "-", true, "gy"}, "--ba"},
		{"xéz", Rule{`(?<e>\u00e9)`, "[$`$<e>$']", true, ""}, "x[xéz]z"},
		{"a", Rule{"(a)", "{{AGENTBOX_BOX_NAME}}", true, ""}, "$1"},
	} {
		same(t, must(Replace(c.content, names, []Rule{c.rule})), c.want)
	}
	for _, regex := range []bool{false, true} {
		_, err := Replace(strings.Repeat("a", 5000), nil, []Rule{{From: "a", To: strings.Repeat("b", 5000), Regex: regex}})
		fails(t, err, "limit of 16 MiB")
	}
}
