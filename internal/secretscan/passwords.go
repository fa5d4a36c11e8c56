package secretscan

import (
	"strings"

	"agentbox/internal/text"
)

// literalValue matches a word, quoted or not, that is neither a variable nor the wildcard of a permission rule.
const literalValue = `("[^"$*][^"]*"|'[^'*][^']*'|[^\s"'$*:()<\\-]\S*)`

// passwordPlace matches the places in a command that are meant for a password. Exactly one group takes it.
var passwordPlace = text.LazyRegexp(strings.Join([]string{
	`\b[A-Z0-9_]*(?:PASSWORD|PASSWD|_PASS|_PWD|SECRET|TOKEN|API_KEY)=` + literalValue,
	`://[^/\s:@]*:([^/\s$*@][^/\s]*)@`,
	`\b(?:mysql|mariadb)[\w-]*(?: [^|;&\n]*?)? -p` + literalValue,
	`\bsshpass -p ?` + literalValue,
	`\bredis-cli(?: [^|;&\n]*?)? -a ` + literalValue,
}, "|"))

// findPasswords finds the values in those places, even if they look like words.
func findPasswords(line string) (spans []Span) {
	for _, match := range passwordPlace().FindAllStringSubmatchIndex(line, -1) {
		for group := 2; group < len(match); group += 2 {
			if start := match[group]; start >= 0 {
				// The end of a permission rule is not part of the value.
				value := strings.TrimSuffix(strings.TrimSuffix(line[start:match[group+1]], ")"), ":*")
				spans = append(spans, Span{start, start + len(value)})
			}
		}
	}
	return spans
}
