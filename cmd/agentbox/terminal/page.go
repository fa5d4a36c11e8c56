package terminal

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

const (
	saveCursor    = "\x1b7"
	restoreCursor = "\x1b8"

	// openPage switches to a blank screen with legible text and plain keys. It resets more than the recorded modes,
	// since a terminal may have parsed the box's output differently than parser did.
	openPage = "\x18" + stringTerminator + // out of any sequence
		csi + "4i" + "\x1b<" + stringTerminator + // out of printer and VT52 modes
		csi + "?1049h" +
		"\x0f" + resetCharset + resetAttributes + resetHyperlink + resetInsert + csi + "2l" + csi + "20l" +
		csi + "?5;6;69;2026l" + csi + "r" + // no reverse video, margins or frozen output
		csi + "?9;1000;1002;1003;1004;2031;2048l" + resetOtherKeys + // no reports
		csi + "?25l" + csi + "?2004h" + // pastes are marked
		csi + "H" + csi + "2J"

	// frameRows counts the rows of a page that do not scroll: the heading, the position, the keys and the prompt.
	frameRows = 4
)

// page is a full screen that the host draws: a scrolling body between fixed lines.
type page struct {
	heading      string
	body         []string
	keys, prompt string
	// top is the first row of the body that shows.
	top int
}

// render returns the output that draws the page. It also clamps top to the body.
func (p *page) render(columns, rows int) string {
	var body []string
	for _, line := range p.body {
		body = append(body, wrap(line, columns)...)
	}
	height := bodyHeight(rows)
	p.top = max(min(p.top, len(body)-height), 0)
	end := min(p.top+height, len(body))

	var position string
	if end < len(body) {
		position = bar(fmt.Sprintf("MORE BELOW: lines %d-%d of %d. Space and the arrows scroll.", p.top+1, end, len(body)), columns)
	} else if p.top > 0 {
		position = bar(fmt.Sprintf("The end: lines %d-%d of %d. The arrows scroll.", p.top+1, end, len(body)), columns)
	}
	lines := append([]string{bar(p.heading, columns)}, body[p.top:end]...)
	lines = append(lines, make([]string, height-(end-p.top))...)
	lines = append(lines, position, bar(p.keys, columns), wrap(p.prompt, columns)[0])

	var out strings.Builder
	for i, line := range lines[:min(len(lines), rows)] {
		fmt.Fprintf(&out, "%s%dH%[1]s2K%[3]s", csi, i+1, line)
	}
	return out.String()
}

func bodyHeight(rows int) int { return max(rows-frameRows, 1) }

// bar formats one row of the host's text in reverse video.
func bar(words string, columns int) string {
	return csi + "0;7m" + fmt.Sprintf("%-*s", columns, wrap(" "+words, columns)[0]) + resetAttributes
}

// wrap breaks a line into rows. Terminals disagree on the width of all but ASCII,
// so every other character is given two columns: a row may be short, but never overflows.
func wrap(line string, columns int) (rows []string) {
	var start, used int
	for i, r := range line {
		width := 1
		if r >= utf8.RuneSelf {
			width = 2
		}
		if used+width > columns && used > 0 {
			rows = append(rows, line[start:i])
			start = i
			used = 0
		}
		used += width
	}
	return append(rows, line[start:])
}
