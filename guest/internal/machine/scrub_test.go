package machine

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestScrubFollowsNoLinkAndKeepsTimes(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	for _, file := range []string{"kept/file", "private/deep/key", "odd\nname"} {
		path := filepath.Join(dir, file)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, nil, 0o600))
	}
	then := time.Unix(1_000_000_000, 0)
	err = errors.Join(err, os.Symlink("kept", dir+"/link"), os.Symlink("loop", dir+"/loop"), os.Chtimes(dir, then, then))
	if err != nil {
		t.Fatal(err)
	}

	var list strings.Builder
	for _, name := range []string{"link/file", "link/", "private/", "odd\nname", "absent/file", "kept/file/below", "loop/file"} {
		list.WriteString(dir + "/" + name + "\x00")
	}
	if err := Scrub(strings.NewReader(list.String())); err != nil {
		t.Fatal(err)
	}
	if Scrub(strings.NewReader(dir+"/kept")) == nil {
		t.Error("a list that was cut short passed")
	}

	var left []string
	err = fs.WalkDir(os.DirFS(dir), ".", func(path string, _ fs.DirEntry, err error) error {
		left = append(left, path)
		return err
	})
	if want := []string{".", "kept", "kept/file", "loop"}; err != nil || !slices.Equal(left, want) {
		t.Errorf("%q is left, want %q: %v", left, want, err)
	}
	if info, err := os.Stat(dir); err != nil || !info.ModTime().Equal(then) {
		t.Errorf("the folder's time has changed: %v", err)
	}
}
