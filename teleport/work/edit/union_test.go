package edit

import (
	"flag"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"agentbox/e2e/rig/want"
)

func TestUnion(t *testing.T) {
	for _, c := range []struct{ base, ours, theirs, merged string }{
		{base: "a", ours: "ab", theirs: "ac", merged: "abc"},
		{base: "abc", ours: "axc", theirs: "ayc", merged: "axyc"},
		{base: "abc", ours: "abcd", theirs: "ac", merged: "acd"},
		{base: "abc", ours: "axc", theirs: "ac", merged: "axc"},
		{base: "", ours: "abc", theirs: "axc", merged: "abxc"},
	} {
		merged := Union(strings.Split(c.base, ""), strings.Split(c.ours, ""), strings.Split(c.theirs, ""))
		want.Equal(t, strings.Join(merged, ""), c.merged)
	}
}

func TestUnionLosesNoNewLine(t *testing.T) {
	want.OK(t, flag.Set("rapid.seed", "1"))
	texts := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "c", "d", "e", ""}), 0, 8)
	rapid.Check(t, func(t *rapid.T) {
		base := texts.Draw(t, "base")
		ours := texts.Draw(t, "ours")
		theirs := texts.Draw(t, "theirs")
		merged := Union(base, ours, theirs)
		for _, line := range slices.Concat(ours, theirs) {
			if !slices.Contains(base, line) && !slices.Contains(merged, line) {
				t.Fatalf("%q lacks %q", merged, line)
			}
		}
		for _, same := range [][]string{Union(base, ours, base), Union(base, base, ours), Union(base, ours, ours)} {
			if !slices.Equal(same, ours) {
				t.Fatalf("one change gives %q", same)
			}
		}
	})
}
