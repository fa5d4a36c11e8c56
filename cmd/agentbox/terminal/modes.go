package terminal

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// privateModes are the DEC private modes that are restored, with whether each is normally set.
var privateModes = map[int]bool{
	1: false, 66: false, 7727: false, // application cursor keys, keypad and Esc
	5: false, 7: true, 69: false, // reverse video, wrapping, side margins
	12: false, 25: true, // blinking and visible cursor
	9: false, 1000: false, 1001: false, 1002: false, 1003: false, // mouse events
	1005: false, 1006: false, 1015: false, 1016: false, // mouse encodings
	1004: false, 2031: false, 2048: false, // reports of focus, theme and size
	2004: false, 2026: false, // bracketed paste, synchronised output
}

var alternateScreens = []int{47, 1047, 1049}

// Sequences that each reset one setting.
const (
	resetAttributes  = csi + "m"
	resetInsert      = csi + "4l"
	resetCursorShape = csi + "0 q"
	resetOtherKeys   = csi + ">4m"
	resetKeypad      = "\x1b>"
	resetCharset     = "\x1b(B"
	resetHyperlink   = "\x1b]8;;" + stringTerminator

	// Setting the region moves the cursor to the corner, so it is saved around that.
	resetScrollRegion = "\x1b7" + csi + "r" + "\x1b8"
)

// modes is the set of lasting changes that output has made to a terminal.
// Only those are undone, since a blanket reset would clear the screen or move the cursor.
type modes struct {
	// resets holds the sequence that undoes each change.
	resets map[string]bool
	// alternate is the sequence that leaves the alternate screen, while that is showing.
	alternate string
	// Each of the two screens has its own kitty keyboard flags.
	mainFlags, alternateFlags keyboardFlags
}

// undo returns the sequences that restore the terminal. It is empty if nothing was left changed.
func (m *modes) undo() string {
	var undo string
	if m.alternate != "" {
		undo = m.alternateFlags.undo() + m.alternate
	}
	return undo + m.mainFlags.undo() + strings.Join(slices.Sorted(maps.Keys(m.resets)), "")
}

// record stores whether the setting that reset restores is now changed.
func (m *modes) record(reset string, changed bool) {
	if !changed {
		delete(m.resets, reset)
		return
	}
	if m.resets == nil {
		m.resets = map[string]bool{}
	}
	m.resets[reset] = true
}

func (m *modes) escape(intermediates string, final byte) {
	switch {
	case intermediates == "(":
		m.record(resetCharset, final != 'B')
	case intermediates != "":
	case final == '=' || final == '>':
		m.record(resetKeypad, final == '=')
	case final == 'c':
		*m = modes{}
	}
}

func (m *modes) csi(body string, final byte) {
	const digits = "0123456789;:"
	numbers := strings.TrimLeft(body, "<=>?")
	marker := body[:len(body)-len(numbers)]
	intermediates := strings.TrimLeft(numbers, digits)
	numbers = strings.TrimSuffix(numbers, intermediates)
	params := parameters(strings.Split(numbers, ";"))

	switch kind := marker + intermediates + string(rune(final)); kind {
	case "m":
		m.record(resetAttributes, strings.Trim(numbers, "0;") != "")
	case "r":
		m.record(resetScrollRegion, params.at(0, 0) > 1 || params.at(1, 0) > 0)
	case " q":
		m.record(resetCursorShape, params.at(0, 0) != 0)
	case "h", "l":
		if slices.Contains(params, "4") {
			m.record(resetInsert, kind == "h")
		}
	case "?h", "?l":
		for i := range params {
			m.private(params.at(i, 0), kind == "?h")
		}
	case ">m", ">n":
		if params.at(0, 0) == 4 {
			m.record(resetOtherKeys, params.at(1, 0) != 0)
		}
	case ">u", "<u", "=u":
		m.flags().apply(marker, params.at(0, 0))
	}
}

func (m *modes) private(mode int, set bool) {
	normallySet, known := privateModes[mode]
	switch {
	case known && normallySet:
		m.record(fmt.Sprintf("%s?%dh", csi, mode), !set)
	case known:
		m.record(fmt.Sprintf("%s?%dl", csi, mode), set)
	case slices.Contains(alternateScreens, mode) && set:
		m.alternate = fmt.Sprintf("%s?%dl", csi, mode)
	case slices.Contains(alternateScreens, mode):
		m.alternate = ""
	}
}

func (m *modes) osc(body string) {
	code, argument, _ := strings.Cut(body, ";")
	switch code {
	case "8":
		_, target, _ := strings.Cut(argument, ";")
		m.record(resetHyperlink, target != "")
	case "4": // the palette, as pairs of an index and a colour or a query
		if strings.Count(argument, ";") != 2*strings.Count(argument, ";?")-1 || len(body) >= maxSequence {
			m.record("\x1b]104"+stringTerminator, true)
		}
	case "10", "11", "12": // the foreground, background and cursor colours; further arguments set those that follow
		colours := []string{"10", "11", "12"}
		colours = colours[slices.Index(colours, code):]
		for i, colour := range strings.SplitN(argument, ";", len(colours)) {
			if colour != "?" {
				m.record("\x1b]1"+colours[i]+stringTerminator, true)
			}
		}
	case "104", "110", "111", "112":
		if argument == "" {
			m.record("\x1b]"+code+stringTerminator, false)
		}
	}
}

func (m *modes) flags() *keyboardFlags {
	if m.alternate != "" {
		return &m.alternateFlags
	}
	return &m.mainFlags
}

// keyboardFlags tracks the stack of flags in the kitty keyboard protocol.
type keyboardFlags struct {
	pushed int
	// overwritten tells whether flags were set in the entry that was on top at the start.
	overwritten bool
}

func (k *keyboardFlags) apply(marker string, n int) {
	switch {
	case marker == ">":
		k.pushed++
	case marker == "<":
		k.pushed = max(k.pushed-max(n, 1), 0)
	case k.pushed == 0:
		k.overwritten = n != 0
	}
}

func (k *keyboardFlags) undo() string {
	var undo string
	if k.pushed > 0 {
		undo = fmt.Sprintf("%s<%du", csi, k.pushed)
	}
	if k.overwritten {
		undo += csi + "=0u"
	}
	return undo
}
