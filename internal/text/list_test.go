package text

import (
	"maps"
	"slices"
	"testing"
)

func TestListHelpers(t *testing.T) {
	if got := Unique([]string{"b", "a", "b"}); !slices.Equal(got, []string{"a", "b"}) {
		t.Errorf("Unique gives %q", got)
	}
	if got := Prefixed("^", []string{"a", "b"}); !slices.Equal(got, []string{"^a", "^b"}) {
		t.Errorf("Prefixed gives %q", got)
	}
	if got := Under(map[string]int{"a/x": 1, "ab/y": 2}, "a/"); !maps.Equal(got, map[string]int{"x": 1}) {
		t.Errorf("Under gives %v", got)
	}
}
