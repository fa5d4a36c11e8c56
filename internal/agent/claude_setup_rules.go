package agent

import (
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/link"
	"agentbox/internal/ondisk"
	"agentbox/internal/text"
)

// claudePermissions keeps the named lists of rules. A rule may quote a whole command, token and all.
func claudePermissions(s *Setup, permissions object, lists ...string) object {
	kept := object{}
	for _, list := range slices.Sorted(maps.Keys(permissions)) {
		if !slices.Contains(lists, list) {
			s.drop("Claude Code's setting permissions."+list, "a box has its own folders and its own permission mode")
			continue
		}
		for _, value := range asList(permissions[list]) {
			written, isText := value.(string)
			if !isText {
				s.drop("one of Claude Code's "+list+" rules", "it is not in the form that Claude Code expects")
				continue
			}
			for _, inBox := range claudeRulesInBox(s.Host, list, written) {
				if rule, ok := claudeRule(s, list, inBox); ok && !slices.Contains(asList(kept[list]), any(rule)) {
					kept[list] = append(asList(kept[list]), rule)
				}
			}
		}
	}
	return kept
}

// maxRulePattern is the length of the longest path.
const maxRulePattern = 4096

// claudePathRule splits a rule about files into the tool, the start of an absolute path, and the rest of that path.
var claudePathRule = text.LazyRegexp(`^(Read|Edit|Write|MultiEdit|NotebookEdit|Glob|Grep)\((~/|//)(.*)\)$`)

// claudeRulesInBox returns the rules that mean in a box what rule means on the host, where the project has another path.
func claudeRulesInBox(h Host, list, rule string) []string {
	match := claudePathRule().FindStringSubmatch(rule)
	if match == nil {
		return []string{withBoxPaths(h, rule)}
	}
	tool := match[1]
	pattern := "/" + match[3]
	if match[2] == "~/" {
		pattern = h.Home + pattern
	}
	if inBox := withBoxPaths(h, pattern); inBox != pattern {
		return []string{tool + "(/" + inBox + ")"}
	}
	rules := []string{rule}
	if list != "allow" {
		for _, below := range patternsInProject(h.Project, pattern) {
			rules = append(rules, tool+"(/"+path.Join(link.Workspace, below)+")")
		}
	}
	return rules
}

// patternsInProject returns what an absolute pattern matches in the project, as patterns that are relative to it.
// The pattern may get there through wildcards, as ~/**/.env and ~/src/*/keys do, or through links.
func patternsInProject(project, pattern string) []string {
	// One that starts with ** matches in any folder as it is.
	if strings.HasPrefix(pattern, "/**") || len(pattern) > maxRulePattern {
		return nil
	}
	for dir := path.Clean(pattern); len(dir) > 1; dir = path.Dir(dir) {
		// A link in the project is the same in a box, so only the way to the project is resolved.
		if target, err := filepath.EvalSymlinks(dir); err == nil && ondisk.Within(target, project) {
			pattern = path.Join(target, strings.TrimPrefix(path.Clean(pattern), dir))
			break
		}
	}
	// Each item of rests is a way to go on after the folders so far.
	rests := []string{strings.Trim(pattern, "/")}
	for folder := range strings.SplitSeq(strings.Trim(project, "/"), "/") {
		var next []string
		for _, rest := range rests {
			next = append(next, afterFolder(rest, folder)...)
		}
		rests = text.Unique(next)
	}
	return rests
}

// afterFolder returns what is left of a pattern once it has matched a folder's name, for each way that it can.
func afterFolder(pattern, folder string) (rests []string) {
	// A pattern that has matched an outer folder covers all that is in it.
	if pattern == "" {
		return []string{""}
	}
	first, rest, _ := strings.Cut(pattern, "/")
	if first == "**" {
		rests = []string{pattern}
		first, rest, _ = strings.Cut(rest, "/")
	}
	if matches, _ := path.Match(first, folder); matches { // A pattern that is not well formed matches nothing.
		rests = append(rests, rest)
	}
	return rests
}

// claudeRuleEnd matches the wildcard at the end of a rule that also stands for no more arguments.
// Claude Code reads it that way only in a rule with no other wildcard.
var claudeRuleEnd = text.LazyRegexp(`\*?[ :]\*\)$`)

// claudeRule leaves out an allow rule that holds a secret. Any other gets a wildcard in its place, and so blocks at least as much.
func claudeRule(s *Setup, list, rule string) (string, bool) {
	masked, hasSecret := maskCommand(s.Scanner, rule)
	switch {
	case list != "allow" && hasSecret:
		masked = claudeRuleEnd().ReplaceAllString(masked, "*)")
		s.drop("a secret in one of Claude Code's "+list+" rules", "in the box the rule is "+masked)
		return masked, true
	case list != "allow":
		return rule, true
	case hasSecret:
		s.drop("Claude Code's allow rule "+masked, holdsSecret)
		return "", false
	case s.namesHostPath(rule):
		s.drop("one of Claude Code's allow rules", "it names a path that only the host has")
		return "", false
	}
	return rule, true
}

// projectClaudeDenyRules returns the project's deny rules that its own files may not bring into a box, so that they can
// join the user's. A file that git does not ignore arrives as it is: with the host's paths, and without the rules of the main checkout.
func projectClaudeDenyRules(h Host) (rules []any) {
	denied := func(dir, name string) []string {
		return allStrings(asObject(readClaudeProjectSettings(dir, name)["permissions"])["deny"])
	}
	for _, rule := range slices.Concat(denied(h.Project, ".claude/settings.json"), denied(h.Project, claudeLocalSettings)) {
		if !slices.Equal(claudeRulesInBox(h, "deny", rule), []string{rule}) {
			rules = append(rules, rule)
		}
	}
	if h.MainCheckout != "" && ondisk.Exists(path.Join(h.Project, claudeLocalSettings)) {
		for _, rule := range denied(h.MainCheckout, claudeLocalSettings) {
			rules = append(rules, rule)
		}
	}
	return rules
}

// readClaudeProjectSettings follows no link out of dir. A file that cannot be read has no settings.
func readClaudeProjectSettings(dir, name string) (keys object) {
	if !isRegularFile(path.Join(dir, name)) {
		return nil
	}
	content, err := text.ReadInRoot(dir, name, maxSetupFile)
	if err != nil || unmarshalJSONC([]byte(content), &keys) != nil {
		return nil
	}
	return keys
}
