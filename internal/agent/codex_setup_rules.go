package agent

import (
	"fmt"
	"strings"

	"agentbox/internal/text"
)

var (
	// starlarkToken matches a string, a comment or any other character of a file of rules.
	starlarkToken = text.LazyRegexp(`(?s)""".*?"""|'''.*?'''|"(\\.|[^"\\\n])*"|'(\\.|[^'\\\n])*'|#[^\n]*|\\\n|.`)
	// codexDecision takes the value of a rule's decision. A rule with none allows.
	codexDecision = text.LazyRegexp(`^\s*decision\s*=\s*(.*?)\s*$`)
	codexPattern  = text.LazyRegexp(`(?s)^\s*(?:pattern\s*=\s*)?\[(.*)\]\s*$`)
	codexRuleCall = text.LazyRegexp(`(?s)^([ \t]*)prefix_rule\s*\((.*)\)\s*$`)
	// starlarkPunctuation turns a list of words into a command line, in which the scan knows an option's value.
	starlarkPunctuation = strings.NewReplacer(`"`, "", `'`, "", ",", " ", "[", " ", "]", " ")
)

// splitStarlark splits code at each separator that is outside strings and brackets. It drops comments.
func splitStarlark(code, separator string) (parts []string) {
	var part strings.Builder
	depth := 0
	for _, token := range starlarkToken().FindAllString(code, -1) {
		switch {
		case token[0] == '#':
			continue
		case token == "(" || token == "[" || token == "{":
			depth++
		case token == ")" || token == "]" || token == "}":
			depth--
		case token == separator && depth == 0:
			parts = append(parts, part.String())
			part.Reset()
			continue
		}
		part.WriteString(token)
	}
	return append(parts, part.String())
}

// codexRule is a call of prefix_rule. Its fields hold code.
type codexRule struct {
	indent, decision string
	// words is nil unless the pattern is written out as a list.
	words []string
}

func parseCodexRule(statement string) (rule codexRule, isRule bool) {
	call := codexRuleCall().FindStringSubmatch(statement)
	if call == nil {
		return rule, false
	}
	rule = codexRule{indent: call[1], decision: `"allow"`}
	for i, argument := range splitStarlark(call[2], ",") {
		if match := codexDecision().FindStringSubmatch(argument); match != nil {
			rule.decision = strings.ReplaceAll(match[1], "'", `"`)
		} else if match := codexPattern().FindStringSubmatch(argument); match != nil {
			rule.words = splitStarlark(match[1], ",")
		} else if i == 1 && !strings.Contains(argument, "=") && strings.TrimSpace(argument) != "" {
			rule.decision = strings.ReplaceAll(strings.TrimSpace(argument), "'", `"`)
		}
	}
	return rule, true
}

func starlarkHasSecret(s *Setup, code string) bool {
	_, hasSecret := maskCommand(s.Scanner, strings.Join(strings.Fields(starlarkPunctuation.Replace(code)), " "))
	return hasSecret || strings.Contains(code, "=") && containsSecret(s.Scanner, code)
}

// filterCodexRules filters a file of rules, one statement at a time. Codex obeys them even with its approvals off.
func filterCodexRules(s *Setup, file settingsFile) []byte {
	code := withBoxPaths(s.Host, strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(file.content)))
	var kept []string
	for _, statement := range splitStarlark(code, "\n") {
		rule, isRule := parseCodexRule(statement)
		canRun := isRule && (rule.decision == `"allow"` || rule.decision == `"prompt"`)
		switch {
		case strings.TrimSpace(statement) == "":
			continue
		case file.onlyBlocking && canRun:
			dropOnce(s, "the allow and prompt rules of "+file.source, "a box has its own permission mode")
			statement = ""
		case starlarkHasSecret(s, statement):
			statement = shortenCodexRule(s, file.source, rule)
		}
		if statement != "" {
			kept = append(kept, statement)
		} else if rule.indent != "" {
			// A loop or a function must not be left with no body.
			kept = append(kept, rule.indent+"pass")
		}
	}
	if len(kept) == 0 {
		return nil
	}
	return []byte(strings.Join(kept, "\n") + "\n")
}

// shortenCodexRule ends the pattern of a blocking rule before its secret, so that it blocks at least as much.
// For any other statement it returns "".
func shortenCodexRule(s *Setup, source string, rule codexRule) string {
	if rule.decision == `"allow"` {
		s.drop("an allow rule of "+source, holdsSecret)
		return ""
	}
	for n := len(rule.words); n > 0; n-- {
		pattern := strings.Join(rule.words[:n], ",")
		shorter := fmt.Sprintf("prefix_rule(pattern=[%s], decision=%s)", strings.TrimSpace(pattern), rule.decision)
		if !starlarkHasSecret(s, shorter) {
			s.drop("a secret in "+source, "in the box the rule is "+strings.Join(strings.Fields(shorter), " "))
			return rule.indent + shorter
		}
	}
	s.drop("a statement of "+source, holdsSecret+". What it blocks on the host is not blocked in the box")
	return ""
}
