package edit

import (
	"flag"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"agentbox/e2e/rig/want"
)

func TestDiffLinesGivesTheOtherText(t *testing.T) {
	want.OK(t, flag.Set("rapid.seed", "1"))
	texts := rapid.SliceOfN(rapid.SampledFrom([]string{"a\n", "b\n", "c\n", "\n"}), 0, 12)
	rapid.Check(t, func(t *rapid.T) {
		before := texts.Draw(t, "before")
		after := texts.Draw(t, "after")
		now := texts.Draw(t, "now")
		if got := patch(before, 0, len(before), diffLines(before, after)); !slices.Equal(got, after) {
			t.Fatalf("the hunks give %q", got)
		}
		join := func(lines []string) []byte { return []byte(strings.Join(lines, "")) }
		for _, untouched := range [][]string{before, after} {
			if got, clean := Revert(join(before), join(after), join(untouched)); !clean || !slices.Equal(got, join(before)) {
				t.Fatalf("taking the edit out of %q gives %q", untouched, got)
			}
		}
		// Any text is a version of the file.
		Revert(join(before), join(after), join(now))
	})
}

func TestRevert(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ before, after, now, left string }{
		{"abc", "aXbc", "aXbcY", "abcY"},
		{"abc", "abcX", "abcXY", "abcY"},
		{"abc", "abcX", "abcYX", "abcY"},
		{"abc", "Xbc", "XYc", "aYc"},
		{"abc", "ac", "aY", "abY"},
		{"abcde", "XbcdZ", "abYdZ", "abYde"},
		// A new function above the user's. Both start with an empty line and end with a brace.
		{"a", "a_F}", "a_G}_F}", "a_G}"},
		{"abc", "aXZbc", "aXYZbc", "conflict"},
		{"abc", "aXc", "aYc", "conflict"},
		{"abc", "ac", "abY", "conflict"},
	} {
		lines := func(letters string) []byte { return []byte(strings.Join(strings.Split(letters, ""), "\n") + "\n") }
		left, clean := Revert(lines(c.before), lines(c.after), lines(c.now))
		got := strings.ReplaceAll(string(left), "\n", "")
		if !clean {
			got = "conflict"
		}
		if got != c.left {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
