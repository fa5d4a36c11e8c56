package secretscan

import (
	"agentbox/internal/text"
	"encoding/json"
	"path"
	"slices"
	"strings"
)

const (
	// maxLabelLength is how much of the text before a value counts as its label.
	maxLabelLength = 60
	// The rule for passwords takes values of these lengths.
	minValueLength = 5
	maxValueLength = 200
	// maxValueFileSize is the size up to which a file's name labels each line that has only one word.
	maxValueFileSize = 4 << 10

	// labelEnd matches what may follow the noun of a label, as in "token (staging)" or "password for the database".
	labelEnd = `(?: ?\(.*\)?| (?:for|of) .*| is| value)?$`
)

var (
	passwordLabel = text.LazyRegexp(`(?i)(?:passw(?:or)?d|passphrase)` + labelEnd)
	// secretLabel says that a value is a secret. keyLabel does not: a key may be public, or that of a cache.
	secretLabel = text.LazyRegexp(`(?i)(?:(?:api|access|secret|private|auth) ?key|token|secret|credentials?|bearer|\b(?:pass|pwd?|pat|sid))` + labelEnd)
	keyLabel    = text.LazyRegexp(`(?i)key` + labelEnd)
	// description matches what documentation puts in a password's place: a remark, a variable, a path or an address.
	description = text.LazyRegexp(`^(?i:required|optional|empty|blank|unset|unchanged)$|^[A-Z]+(?:_[A-Z0-9]+)+$|^[~.]?/|://`)

	secretFolder = text.LazyRegexp(`(?i)^\.?(token|secret|password|key|cookie)s?$`)
	cookieFile   = text.LazyRegexp(`(?i)cookie(?:s| ?jar)?$`)
	// cookieLine matches the cookies of a header, and one in the file that curl and browsers export.
	cookieLine   = text.LazyRegexp(`(?im)cookie["'*]*:[ "'*\x60]*[\w.-]+=(.*)|\t(?:TRUE|FALSE)\t\d+\t[^\t\n]*\t(.*)`)
	nameAndValue = text.LazyRegexp(`(?i)\b(?:name|key)["']?\s*[:=]\s*["']?([\w.-]+)["']?[,\s]+["']?value["']?\s*[:=]\s*["']?([^\s"',]+)`)
)

// labelledView rewrites as assignments the values whose label the rules would not see: one in Markdown, in
// another field, or in the name of the file.
func labelledView(fileLabel, content string) string {
	var view assignments
	view.addFile(fileLabel, content)
	view.addMarkdown(content)
	lower := strings.ToLower(content)
	hasCookies := strings.Contains(lower, "cookie")
	hasValues := strings.Contains(lower, "value")
	if hasCookies || strings.Contains(lower, "\ttrue\t") || strings.Contains(lower, "\tfalse\t") {
		for _, match := range cookieLine().FindAllStringSubmatch(content, -1) {
			view.addCookies(match[1] + match[2])
		}
	}
	var document any
	if (hasCookies || hasValues) && json.Unmarshal([]byte(content), &document) == nil {
		view.addJSON(document, false)
	} else if hasValues {
		for _, match := range nameAndValue().FindAllStringSubmatch(content, -1) {
			view.add(match[1], match[2])
		}
	}
	return view.String()
}

// labelOfFile is a file's name, without an extension that says only its format. A folder such as tokens is a better one.
func labelOfFile(name string) string {
	label := path.Base(name)
	if slices.Contains([]string{".txt", ".md", ".json", ".dat", ".bak", ".sqlite"}, strings.ToLower(path.Ext(label))) {
		label = strings.TrimSuffix(label, path.Ext(label))
	}
	if match := secretFolder().FindStringSubmatch(path.Base(path.Dir(name))); match != nil && path.Ext(label) == "" {
		return match[1]
	}
	return label
}

type assignments struct{ strings.Builder }

func (a *assignments) assign(label, value string) {
	a.WriteString(label + ": `" + value[:min(len(value), maxValueLength)] + "`\n")
}

// add writes a value that is clearly labelled as a password, since the rule for keys skips any value that
// happens to contain a word. It leaves out an identifier whose label only mentions a key, as a commit's subject may.
func (a *assignments) add(label, value string) {
	if len(value) < minValueLength {
		return
	}
	label = cleanLabel(label)
	opaque := isOpaque(value)
	switch {
	case !opaque && description().MatchString(value):
	case passwordLabel().MatchString(label), opaque && secretLabel().MatchString(label):
		a.assign("password", value)
	case secretLabel().MatchString(label), keyLabel().MatchString(label), opaque && !identifier().MatchString(value):
		a.assign(label, value)
	}
}

var labelPunctuation = strings.NewReplacer("_", " ", "-", " ", ".", " ", "*", "", `\`, "", `"`, "", "'", "")

func cleanLabel(label string) string {
	label = labelPunctuation.Replace(label[max(0, len(label)-maxLabelLength):])
	return strings.Trim(label, " \t\r\n#"+separators)
}

func (a *assignments) addFile(label, content string) {
	if cookieFile().MatchString(label) {
		a.addCookies(content)
	}
	if len(content) > maxValueFileSize {
		return
	}
	isOneWord := len(strings.Fields(content)) == 1
	for line := range strings.Lines(content) {
		value := trimValue(strings.TrimSpace(strings.TrimPrefix(line, "\ufeff")))
		if !isOpaque(value) && (!isOneWord || strings.ContainsAny(value, "{[")) {
			continue
		}
		a.add(label, value)
		// The noun may come first, as in token_staging.
		if noun, _, ok := strings.Cut(cleanLabel(label), " "); ok && isOpaque(value) && !identifier().MatchString(value) {
			a.add(noun, value)
		}
	}
}

// addCookies treats each opaque value as a login, since a site can give its cookie any name.
func (a *assignments) addCookies(text string) {
	for _, token := range findTokens(text, "+/") {
		if value := text[token[0]:token[1]]; isOpaque(value) {
			a.assign("password", value)
		}
	}
}

// addJSON adds the cookies of a document, and its pairs of name and value.
func (a *assignments) addJSON(node any, inCookies bool) {
	switch node := node.(type) {
	case string:
		if inCookies {
			a.addCookies(node)
		}
	case []any:
		for _, item := range node {
			a.addJSON(item, inCookies)
		}
	case map[string]any:
		fields := map[string]string{}
		for key, item := range node {
			key = strings.ToLower(key)
			fields[key], _ = item.(string)
			// A lock file has a package named cookie, with its checksum.
			_, isText := item.(string)
			isCookies := key == "cookies" || key == "cookie" && isText
			a.addJSON(item, isCookies || inCookies && !slices.Contains([]string{"integrity", "resolved"}, key))
		}
		if fields["name"] != "" && fields["domain"] != "" {
			a.addCookies(fields["value"])
		}
		a.add(fields["name"], fields["value"])
		a.add(fields["key"], fields["value"])
	}
}
