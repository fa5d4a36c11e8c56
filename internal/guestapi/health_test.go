package guestapi

import (
	"strings"
	"testing"
)

func TestDescribeAnExit(t *testing.T) {
	for described, exit := range map[string]Exit{
		"a exited with code 0.":                              {Output: "bye"},
		"a exited with code 1.":                              {Code: 1, Output: "\n \n"},
		"a exited with code 1: no":                           {Code: 1, Output: "no\n\n"},
		"a exited with code 1: two\none\ntwo":                {Code: 1, Output: "one\n\ntwo"},
		"a exited with code 2: Error: bad\nError: bad\nhelp": {Code: 2, Output: "Error: bad\nhelp"},
		"a exited with code 1: it printed its usage, so check its arguments\nOptions:\n--log ERROR": {Code: 1, Output: "Options:\n--log ERROR"},
		"a was killed by SIGKILL (exit code 137).":                                                  {Code: 137, Output: "a prompt"},
		"a was killed by SIGABRT (exit code 134).\nheap":                                            {Code: 134, Output: "heap"},
	} {
		exit.Agent = "a"
		if got := exit.Describe("box"); got != described {
			t.Errorf("got %q, want %q", got, described)
		}
	}
}

func TestALackOfMemoryComesWithItsRemedy(t *testing.T) {
	for limit, remedy := range map[int64]string{512 << 20: "`agentbox restore box --memory 1024m`", 0: "--size"} {
		got := Exit{Agent: "a", Code: KilledCode, OutOfMemory: true, MemoryLimit: limit}.Describe("box")
		if !strings.Contains(got, "out of memory") || !strings.Contains(got, remedy) {
			t.Errorf("got %q, want %q in it", got, remedy)
		}
	}
}
