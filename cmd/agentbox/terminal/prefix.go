package terminal

import (
	"fmt"
	"strings"

	"agentbox/internal/text"
)

// Prefix is the control key that addresses the host rather than the box, as the byte that a terminal sends for it.
// The zero value is no prefix: every key goes to the box.
type Prefix byte

const controlBits = 0x1f

var prefixSyntax = text.LazyRegexp(`^(?:(?:ctrl|control|c)[+-]|\^)([a-z\[\\\]^_])$`)

// aliases are the control keys that a terminal sends as the same byte as an essential key.
var aliases = map[Prefix]string{'\b': "Backspace", '\t': "Tab", '\n': "a newline", '\r': "Enter", esc: "Esc"}

// ParsePrefix reads a key written as "ctrl+a", "Ctrl-A", "C-a" or "^a". Both "none" and "" mean no prefix.
func ParsePrefix(s string) (Prefix, error) {
	name := strings.ToLower(strings.TrimSpace(s))
	if name == "" || name == "none" {
		return 0, nil
	}
	match := prefixSyntax().FindStringSubmatch(name)
	if match == nil {
		return 0, fmt.Errorf("%q cannot be the prefix: use a control key such as ctrl+a or ctrl+], or none", s)
	}
	prefix := Prefix(match[1][0] & controlBits)
	if alias, ok := aliases[prefix]; ok {
		return 0, fmt.Errorf("%s cannot be the prefix, because terminals send it as %s: use another, such as ctrl+b", prefix, alias)
	}
	return prefix, nil
}

// String gives the key as "Ctrl+a", or "none".
func (p Prefix) String() string {
	if p == 0 {
		return "none"
	}
	return "Ctrl+" + strings.ToLower(string('@'+rune(p)))
}
