package schema

import (
	"agentbox/internal/text"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// The limits on Replace: how much longer a text may grow, how many groups one rule may match
// in it (a whole match is a group), and the length of an expression.
const (
	maxGrowth     = 16 * mib
	maxGroups     = 2_000_000
	maxExpression = 4096
)

var (
	errTooLong = errors.New("the replacements add more than the limit of 16 MiB")

	placeholderPattern = text.LazyRegexp(`\{\{ *(AGENTBOX_[A-Za-z0-9_:-]+) *\}\}`)
	referencePattern   = text.LazyRegexp("\\$([$&`']|[0-9]{1,2}|<[^>]*>)")
	// dialectPattern finds what JavaScript spells differently.
	// It matches every escape, so that the others are skipped whole.
	dialectPattern = text.LazyRegexp(`\\u[0-9a-fA-F]{4}|\\u\{[0-9a-fA-F]+\}|\\.|\[\^\]`)
)

// Replace expands the placeholders that the map names, by keys such as AGENTBOX_BOX_NAME, and then applies the rules.
func Replace(content string, placeholders map[string]string, rules []Rule) (string, error) {
	content, err := expand(content, placeholders, nil)
	if err != nil {
		return "", err
	}
	return ApplyRules(content, placeholders, rules)
}

// ApplyRules is Replace for a text whose own placeholders stay: only those in the rules' To are expanded.
func ApplyRules(content string, placeholders map[string]string, rules []Rule) (string, error) {
	limit := len(content) + maxGrowth
	for _, rule := range rules {
		var err error
		if content, err = rule.apply(content, placeholders, limit); err != nil {
			return "", fmt.Errorf("replace %.60q: %w", rule.From, err)
		}
	}
	return content, nil
}

// expand passes each value through escape, if there is one.
func expand(content string, placeholders map[string]string, escape *strings.Replacer) (string, error) {
	growth := 0
	content = placeholderPattern().ReplaceAllStringFunc(content, func(written string) string {
		value, known := placeholders[strings.Trim(written, "{ }")]
		if !known || growth > maxGrowth {
			return written
		}
		if escape != nil {
			value = escape.Replace(value)
		}
		growth += len(value) - len(written)
		return value
	})
	if growth > maxGrowth {
		return "", errTooLong
	}
	return content, nil
}

func (r Rule) apply(content string, placeholders map[string]string, limit int) (string, error) {
	if r.From == "" {
		return "", errors.New("the text to find is empty")
	}
	if r.Regex {
		to, err := expand(r.To, placeholders, strings.NewReplacer("$", "$$"))
		if err != nil {
			return "", err
		}
		return replaceMatches(content, r.From, cmp.Or(r.Flags, "g"), to, limit)
	}
	to, err := expand(r.To, placeholders, nil)
	if err != nil {
		return "", err
	}
	if len(content)+strings.Count(content, r.From)*(len(to)-len(r.From)) > limit {
		return "", errTooLong
	}
	return strings.ReplaceAll(content, r.From, to), nil
}

func replaceMatches(content, from, flags, to string, limit int) (string, error) {
	expression, err := compile(from, flags)
	if err != nil {
		return "", err
	}
	references := referencePattern().FindAllStringIndex(to, -1)
	most := maxGroups / (1 + expression.NumSubexp() + len(references))
	wanted := 1
	if strings.Contains(flags, "g") {
		wanted = most + 1
	}
	matches := expression.FindAllStringSubmatchIndex(content, wanted)
	if len(matches) > most {
		return "", fmt.Errorf("it matches more than the limit of %d times", most)
	}
	var out strings.Builder
	done := 0
	for _, match := range matches {
		if match[0] != done && strings.Contains(flags, "y") {
			break
		}
		out.WriteString(content[done:match[0]])
		written := 0
		for _, at := range references {
			out.WriteString(to[written:at[0]])
			out.WriteString(expandReference(to[at[0]:at[1]], expression, content, match))
			written = at[1]
			if out.Len() > limit {
				return "", errTooLong
			}
		}
		out.WriteString(to[written:])
		done = match[1]
		if out.Len() > limit {
			return "", errTooLong
		}
	}
	if out.Len()+len(content)-done > limit {
		return "", errTooLong
	}
	return out.String() + content[done:], nil
}

// expandReference expands a reference such as $1 as JavaScript does. One that names no group stays as text.
func expandReference(reference string, expression *regexp.Regexp, content string, match []int) string {
	group := func(i int) string {
		if i < 0 || match[2*i] < 0 {
			return ""
		}
		return content[match[2*i]:match[2*i+1]]
	}
	switch reference[1] {
	case '$':
		return "$"
	case '&':
		return group(0)
	case '`':
		return content[:match[0]]
	case '\'':
		return content[match[1]:]
	case '<':
		if cmp.Or(expression.SubexpNames()...) == "" {
			return reference
		}
		return group(expression.SubexpIndex(reference[2 : len(reference)-1]))
	}
	// With fewer than twelve groups, $12 is the first, then a 2.
	for end := len(reference); end > 1; end-- {
		if i, err := strconv.Atoi(reference[1:end]); err == nil && i >= 1 && i <= expression.NumSubexp() {
			return group(i) + reference[end:]
		}
	}
	return reference
}

func checkFlags(flags string) error {
	for i, flag := range flags {
		if !strings.ContainsRune("dgimsuvy", flag) || strings.ContainsRune(flags[:i], flag) {
			return fmt.Errorf("%.20q are not flags: use each of g, i, m, s, u and y at most once", flags)
		}
	}
	return nil
}

// compile compiles a JavaScript regular expression, as far as RE2 supports it.
func compile(source, flags string) (*regexp.Regexp, error) {
	if err := checkFlags(flags); err != nil {
		return nil, err
	}
	if len(source) > maxExpression {
		return nil, fmt.Errorf("the expression is longer than the limit of %d bytes", maxExpression)
	}
	source = dialectPattern().ReplaceAllStringFunc(source, func(token string) string {
		switch {
		case token == "[^]":
			return `[\s\S]`
		case len(token) > 2 && token[1] == 'u':
			return `\x{` + strings.Trim(token[2:], "{}") + `}`
		}
		return token
	})
	for _, flag := range flags {
		if strings.ContainsRune("ims", flag) {
			source = "(?" + string(flag) + ")" + source
		}
	}
	expression, err := regexp.Compile(source)
	if err != nil {
		return nil, fmt.Errorf("%w (the syntax is RE2: it has no lookahead, lookbehind or \\1)", err)
	}
	return expression, nil
}
