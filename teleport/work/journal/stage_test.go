package journal

import (
	"io/fs"
	"testing"
)

func TestKeepPermissions(t *testing.T) {
	for _, c := range []struct{ old, fresh, want fs.FileMode }{
		{old: 0o640, fresh: 0o644, want: 0o640},
		{old: 0o640, fresh: 0o755, want: 0o750},
		{old: 0o750, fresh: 0o644, want: 0o640},
		{old: 0o700, fresh: 0o755, want: 0o700},
	} {
		if got := keepPermissions(c.old, c.fresh); got != c.want {
			t.Errorf("%v replaced by %v: got %v, want %v", c.old, c.fresh, got, c.want)
		}
	}
}
