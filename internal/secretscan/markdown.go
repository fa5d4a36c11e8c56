package secretscan

import (
	"agentbox/internal/text"
	"slices"
	"strings"
	"unicode"
)

// separators can stand between a label and its value.
const separators = ":=：→—–->"

// maxLabelWords is how many words before a value count as its label.
const maxLabelWords = 6

var (
	emphasis    = strings.NewReplacer("**", " ", "`", " ", "~~", " ", "：", ": ")
	formatTag   = text.LazyRegexp(`(?i)</?(?:b|i|u|p|em|strong|code|kbd|tt|pre|span|li|dt|dd|tr|td|th|br)(?: [^<>]*)?/?>`)
	cellEndTag  = text.LazyRegexp(`(?i)</(?:td|th|dt)>`)
	tableDashes = text.LazyRegexp(`^[\s|:]*-[\s|:-]*$`)
)

func withoutMarkup(line string) string {
	if strings.Contains(line, "<") {
		line = formatTag().ReplaceAllString(cellEndTag().ReplaceAllString(line, "|"), " ")
	}
	return emphasis.Replace(line)
}

func trimValue(word string) string {
	return strings.TrimRight(strings.TrimLeft(word, `*_"'“(`), `*_"'”).,;`)
}

func isOnlyLetters(word string) bool {
	return !strings.ContainsFunc(word, func(c rune) bool { return !unicode.IsLetter(c) && c != '-' })
}

// addMarkdown adds the values whose label is before them in the line, in the line above, or in a table's row or header.
func (a *assignments) addMarkdown(content string) {
	var above string
	var header []string
	for line := range strings.Lines(content) {
		line = strings.TrimSpace(line)
		if line == "" || strings.HasPrefix(line, "```") && !strings.Contains(line[3:], "`") {
			continue
		}
		plain := withoutMarkup(line)
		switch {
		case !strings.Contains(plain, "|"):
			header = nil
		case tableDashes().MatchString(plain):
			header = splitCells(above)
		default:
			a.addRow(header, splitCells(plain), strings.HasPrefix(line, "|"))
		}
		words := strings.Fields(plain)
		a.addWords(line, words)
		if value := trimValue(strings.Trim(plain, " \t->:")); isOpaque(value) && !isOpaque(above) {
			a.add(strings.Join(strings.Fields(above), " "), value)
		}
		above = plain
	}
}

func splitCells(row string) []string {
	cells := strings.Split(strings.Trim(strings.TrimSpace(row), "|"), "|")
	for i, cell := range cells {
		cells[i] = strings.TrimSpace(cell)
	}
	return cells
}

// addRow skips a cell that has an ordinary word, which is more often a heading or a type than a password.
func (a *assignments) addRow(header, cells []string, isTable bool) {
	for i, cell := range cells {
		first, rest, _ := strings.Cut(cell, " ")
		value := trimValue(first)
		if !isOpaque(value) && (!isTable || rest != "" || isOnlyLetters(value)) {
			continue
		}
		if i < len(header) {
			a.add(header[i], value)
		}
		if i > 0 {
			a.add(cells[i-1], value)
		}
		if i > 1 && isOpaque(value) {
			a.add(cells[0], value)
		}
	}
}

// addWords adds an opaque word after any label. It adds any other word only after a label with markup and a
// colon, where the word ends the line or is set as code.
func (a *assignments) addWords(line string, words []string) {
	hasMarkup := len(line) <= maxValueFileSize && slices.ContainsFunc([]string{"*:", ":*", "_:", ":_", "`:", ": `", ": *", ">:", ":<"},
		func(mark string) bool { return strings.Contains(line, mark) })
	for i := 1; i < len(words); i++ {
		value := trimValue(words[i])
		before := strings.TrimRight(words[i-1], `*_"'`)
		opaque := isOpaque(value)
		if !opaque && (!hasMarkup || !strings.HasSuffix(before, ":")) {
			continue
		}
		label := strings.Join(words[max(0, i-maxLabelWords):i], " ")
		isSeparated := strings.TrimRight(before, separators) != before
		isLast := i == len(words)-1 || strings.HasPrefix(words[i+1], "(")
		switch {
		case opaque && isSeparated:
		case opaque && !identifier().MatchString(value) && namesSecret(label):
		case opaque && namesSecret(words[i-1]):
		case !opaque && (isLast || strings.Contains(line, "`"+value+"`")):
		default:
			continue
		}
		a.add(label, value)
	}
}

func namesSecret(label string) bool {
	label = cleanLabel(label)
	return passwordLabel().MatchString(label) || secretLabel().MatchString(label)
}
