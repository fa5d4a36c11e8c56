package pathset

import (
	"testing"

	"agentbox/e2e/rig/want"
)

func TestASetCoversItsPathsAndWhatIsBelowThem(t *testing.T) {
	omitted, err := Omitted([]string{"/workspace/private/", "/home/../tmp"})
	want.OK(t, err)
	for name, covered := range map[string]bool{
		"/workspace/private": true, "/workspace/private/a/b": true, "/tmp": true,
		"/workspace": false, "/workspace/private2": false, "/home": false, "/": false,
	} {
		if omitted.Covers(name) != covered {
			t.Errorf("covers %s: %t, want %t", name, !covered, covered)
		}
	}
	_, err = Omitted([]string{"relative"})
	want.Says(t, err, "not an absolute path")
}
