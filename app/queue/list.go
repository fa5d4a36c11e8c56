package queue

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"agentbox/internal/text"
)

// Limits on a list of tasks.
const (
	maxListSize  = 4 << 20
	maxListItems = 200
)

var (
	// marker is a bullet or a number, a checkbox, or both.
	marker  = text.LazyRegexp(`^(?:(?:[-*+•◦▪‣·–—]|\(?\d{1,4}[.)])(?:\s+|$))?(?:(\[[ xX]?\]|[☐☑✅])\s*)?`)
	heading = text.LazyRegexp(`^(#+(\s|$)|[-=_*]{3,}$)`)
	spaces  = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ")
)

// List is the tasks in a list as people write or paste it.
type List struct {
	Prompts []string
	// Skipped holds the titles and the ticked items.
	Skipped []string
}

type listLine struct {
	number, indent int
	// text has no indentation.
	text string
	// body is the text without its marker, followed by the lines that belong to it.
	body           []string
	marked, ticked bool
}

// ReadList takes each bulleted or numbered item for a task, or each line if there are none.
// What is indented under an item, or fenced as code, belongs to it.
func ReadList(r io.Reader) (list List, err error) {
	data, err := text.Read(r, maxListSize)
	if err != nil {
		return list, err
	}
	items := splitItems(spaces.Replace(ansi.Strip(string(data))))
	hasMarkers := slices.ContainsFunc(items, func(item *listLine) bool { return item.marked })
	begun := false
	for _, item := range items {
		prompt := strings.TrimSpace(strings.Join(item.body, "\n"))
		isTitle := hasMarkers && !item.marked
		endsInColon := strings.HasSuffix(strings.TrimRight(item.text, "*_"), ":")
		switch {
		case prompt == "":
		case item.ticked, isTitle && (!begun || endsInColon):
			list.Skipped = append(list.Skipped, firstLine(prompt))
		case isTitle:
			return List{}, fmt.Errorf("line %d is not an item of the list: indent it to continue the one above, or start it with \"- \"", item.number)
		default:
			if err := CheckMessage(prompt); err != nil {
				return List{}, fmt.Errorf("line %d: %w", item.number, err)
			}
			list.Prompts = append(list.Prompts, prompt)
		}
		begun = begun || item.marked
	}
	if len(list.Prompts) > maxListItems {
		return List{}, fmt.Errorf("it has %d tasks, and a list may have %d", len(list.Prompts), maxListItems)
	} else if len(list.Prompts) == 0 {
		return List{}, errors.New("it has no task that is still to do")
	}
	return list, nil
}

// splitItems returns the outermost lines, each with those that belong to it added to its body.
func splitItems(content string) (items []*listLine) {
	// open is the item that the next line may continue.
	var open *listLine
	fenced := false
	for i, raw := range strings.Split(content, "\n") {
		line := readLine(i+1, raw)
		fence := strings.HasPrefix(line.text, "```")
		switch {
		case line.text == "" && !fenced:
		case open != nil && (fence || fenced || line.continues(*open)):
			open.body = append(open.body, strings.TrimRight(raw, " \t"))
			fenced = fenced != fence
		case fence || heading().MatchString(line.text):
			open = nil
		default:
			open = &line
			items = append(items, open)
		}
	}
	return items
}

// continues is true of an indented line, unless it is an item under a title such as "To do:".
func (l listLine) continues(above listLine) bool {
	underTitle := l.marked && !above.marked && strings.HasSuffix(above.text, ":")
	return l.indent > above.indent+1 && !underTitle
}

func readLine(number int, raw string) listLine {
	line := listLine{number: number, text: strings.TrimSpace(raw)}
	margin := raw[:len(raw)-len(strings.TrimLeft(raw, " \t"))]
	line.indent = len(margin) + 3*strings.Count(margin, "\t")
	found := marker().FindStringSubmatch(line.text)
	line.body = []string{line.text[len(found[0]):]}
	line.marked = found[0] != ""
	line.ticked = strings.ContainsAny(found[1], "xX☑✅")
	return line
}
