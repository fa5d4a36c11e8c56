package git

import (
	"strings"
	"testing"
)

func TestLFSPointers(t *testing.T) {
	pointer := LFSPointer{ID: strings.Repeat("ab", 32), Size: 12}
	blob := pointer.String()
	for name, test := range map[string]struct {
		content string
		found   int
		exact   bool
	}{
		"one pointer":       {content: blob, found: 1, exact: true},
		"two pointers":      {content: blob + blob, found: 2},
		"with an extension": {content: strings.Replace(blob, "oid", "ext-0-x sha256:0\noid", 1), found: 1},
		"text after it":     {content: blob + "more\n", found: 1},
		"a short id":        {content: strings.Replace(blob, "abab", "", 1)},
		"empty":             {},
	} {
		if found := FindLFSPointers(test.content); len(found) != test.found {
			t.Errorf("%s: found %v", name, found)
		}
		if got, ok := ParseLFSPointer(test.content); ok != test.exact || ok && got != pointer {
			t.Errorf("%s: parsed as %v, %v", name, got, ok)
		}
	}
}
