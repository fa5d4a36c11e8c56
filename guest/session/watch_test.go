package session

import (
	"testing"

	"agentbox/e2e/rig/want"
)

func TestWhichKillsForMemoryExplainAnExit(t *testing.T) {
	type look struct {
		count   int64
		exiting bool
	}
	for name, c := range map[string]struct {
		looks    []look
		code     int
		count    int64
		explains bool
	}{
		"a plain SIGKILL":              {looks: []look{{}}, code: 137},
		"a kill since the last look":   {looks: []look{{}}, code: 137, count: 1, explains: true},
		"a kill just before that look": {looks: []look{{count: 1}}, code: 137, count: 1, explains: true},
		"a child's, long before":       {looks: []look{{count: 1}, {count: 1}}, code: 137, count: 1},
		"a child's, and then its own":  {looks: []look{{count: 1}, {count: 1}}, code: 137, count: 2, explains: true},
		"a child's, and a plain exit":  {code: 1, count: 1},
		"a slow death behind a wrapper": {
			looks: []look{{count: 1, exiting: true}, {count: 1, exiting: true}, {count: 1}}, code: 137, count: 1, explains: true,
		},
	} {
		var kills killCounter
		for _, l := range c.looks {
			kills.observe(l.count, l.exiting)
		}
		if got := kills.explains(c.code, c.count); got != c.explains {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestAKillElsewhereOnTheMachineIsNotASmallPrograms(t *testing.T) {
	want.Equal(t, mayBeVictim(true, 4<<10), true)
	want.Equal(t, mayBeVictim(false, 4<<10), false)
	want.Equal(t, mayBeVictim(false, 300<<10), true)
}
