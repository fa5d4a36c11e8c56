package savedwork

import (
	"slices"
	"testing"
)

func TestWorkRefs(t *testing.T) {
	for name, c := range map[string]struct {
		refs map[string]string
		want []string
	}{
		"only the start":      {refs: map[string]string{"HEAD": "start", "heads/x": "start", "about": "a", "tracking/remotes/origin/main": "b"}},
		"HEAD on a branch":    {refs: map[string]string{"HEAD": "a", "heads/x": "a"}, want: []string{"heads/x"}},
		"a detached HEAD":     {refs: map[string]string{"HEAD": "a", "heads/x": "b"}, want: []string{"HEAD", "heads/x"}},
		"a nested repository": {refs: map[string]string{"nested/1/HEAD": "a", "nested/1/heads/main": "a"}, want: []string{"nested/1/heads/main"}},
	} {
		if got := workRefs(c.refs, "start"); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
