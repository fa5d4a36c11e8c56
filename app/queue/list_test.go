package queue

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"agentbox/e2e/rig/want"
)

func TestListsAsPeoplePasteThem(t *testing.T) {
	for list, prompts := range map[string]string{
		"one\ntwo":                       "one|two",
		"\ufeffone\r\n\r\n\r\ntwo  \r\n": "one|two",
		"\xff\xfe-\x00 \x00a\x00":        "a",
		"\x1b[32m- é\x1b[0m\n- two":      "é|two",
		"one\rtwo\r":                     "one|two",
		"- one\n* two\n+ three\n•\tfour\n–\u00a0five":  "one|two|three|four|five",
		" 9. one\n10) two\n(11) three":                 "one|two|three",
		"- [ ] one\n- [x] two\n- [X] three\n[ ] four":  "one|four",
		"# Week\n\nMy list\n- one\n---\nLater:\n- two": "one|two",
		"To do:\n    - one\n    - two":                 "one|two",
		"- one\n  more\n\n  - sub\n- two":              "one\n  more\n  - sub|two",
		"- [x] one\n  - [ ] sub\n- two":                "two",
		"1. Run\n```\n- x\n\n# y\n```\n2. two":         "Run\n```\n- x\n\n# y\n```|two",
		"#123 is broken\n-v is ignored\n1.5 is out":    "#123 is broken|-v is ignored|1.5 is out",
		"- one\n-\n- one":                              "one|one",
	} {
		got, err := ReadList(strings.NewReader(list))
		if err != nil || strings.Join(got.Prompts, "|") != prompts {
			t.Errorf("%q gave %q, %v", list, got.Prompts, err)
		}
	}
}

func TestListsThatAreRefused(t *testing.T) {
	for list, cause := range map[string]string{
		"":                                    "no task",
		"- [x] one":                           "no task",
		"- one\n\nor is this two\n- three":    "line 3 is not an item",
		"one\nt\x00o":                         "line 2: the prompt is not text",
		strings.Repeat("x\n", maxListItems+1): "201 tasks",
		strings.Repeat("x", 200<<10):          "line 1: the prompt is longer",
		strings.Repeat("\n", maxListSize+1):   "larger than 4 MiB",
	} {
		_, err := ReadList(strings.NewReader(list))
		want.Says(t, err, cause)
	}
}

func TestAnyStyleOfListGivesItsItems(t *testing.T) {
	random := rand.New(rand.NewPCG(8, 8))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	for range 500 {
		mark := pick("", "- ", "*\t", "7. ", "- [ ] ", "• ")
		margin := pick("", "  ", "\t")
		end := pick("\n", "\r\n", "\r", " \n\n")
		list := pick("", "\ufeff", end, "## Tasks"+end)
		items := []string(nil)
		for i := range 1 + random.IntN(8) {
			items = append(items, fmt.Sprint(pick("Fix", "Prüfe", "`go` -", "$(x)"), " ", i, pick("", ":", "?", " - now")))
			list += margin + mark + items[i] + end
		}
		got, err := ReadList(strings.NewReader(list))
		want.OK(t, err)
		want.Equal(t, got.Prompts, items)
	}
}
