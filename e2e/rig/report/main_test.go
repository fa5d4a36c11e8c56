package main

import (
	"strings"
	"testing"
)

func TestReport(t *testing.T) {
	const (
		passed = `{"Action":"output","Test":"A","Output":"chatter"} {"Action":"pass","Test":"A"}`
		began  = `{"Action":"output","Test":"B","Output":"the reason"}`
	)
	for name, test := range map[string]struct {
		events, shows string
		passes        bool
	}{
		"pass":          {passed + `{"Action":"skip","Package":"without tests"}`, "1 passed, 0 failed, 0 skipped", true},
		"failure":       {passed + began + `{"Action":"fail","Test":"B"}`, "the reason", false},
		"skip":          {passed + began + `{"Action":"skip","Test":"B"}`, "the reason", false},
		"crash":         {passed + began + `{"Action":"fail"}`, "the reason", false},
		"compile error": {passed + `{"Action":"build-output","Output":"undefined"} {"Action":"fail"}`, "undefined", false},
		"nothing":       {"", "0 passed", false},
	} {
		t.Run(name, func(t *testing.T) {
			var out strings.Builder
			err := report(strings.NewReader(test.events), &out, false)
			if (err == nil) != test.passes || !strings.Contains(out.String(), test.shows) || strings.Contains(out.String(), "chatter") {
				t.Errorf("got error %v and output %q", err, out.String())
			}
		})
	}
}
