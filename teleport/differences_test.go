package teleport

import "testing"

// The status records that a box reports are untrusted, and may be malformed.
func FuzzStatusFromABox(f *testing.F) {
	f.Add([]byte("1 .M N... 100644 100644 100644 abc abc a b.txt"))
	f.Add([]byte("u UU N... 100644 100644 100644 100644 a b c file"))
	f.Add([]byte("1 "))
	f.Add([]byte("1        x"))
	f.Fuzz(func(t *testing.T, record []byte) {
		changes := byPath([][]byte{record})
		if len(changes) != 1 {
			t.Fatalf("the difference was lost: %v", changes)
		}
		for name, c := range changes {
			if clean := c.WithoutEdit(); clean != "" && clean.Path() != name {
				t.Errorf("%q became %q", c, clean)
			}
		}
	})
}
