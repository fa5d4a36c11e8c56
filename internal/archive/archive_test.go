package archive

import (
	"archive/tar"
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// stream makes what a box might send: "name/" is a folder, "name>target" a link, and any other a file.
func stream(entries ...string) *bytes.Buffer {
	var buffer bytes.Buffer
	archive := tar.NewWriter(&buffer)
	for _, entry := range append(entries, endMark) {
		header := &tar.Header{Name: entry, Mode: 0o4755, Typeflag: tar.TypeReg}
		if name, target, isLink := strings.Cut(entry, ">"); isLink {
			header.Name = name
			header.Linkname = target
			header.Typeflag = tar.TypeSymlink
		} else if name, isFolder := strings.CutSuffix(entry, "/"); isFolder {
			header.Name = name
			header.Typeflag = tar.TypeDir
		}
		if err := archive.WriteHeader(header); err != nil {
			panic(err)
		}
	}
	return &buffer
}

func files(t *testing.T, dir string) (names []string) {
	t.Helper()
	err := filepath.WalkDir(dir, func(file string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			names = append(names, strings.TrimPrefix(file, dir+"/"))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return names
}

func TestNothingIsWrittenWhereItShouldNotBe(t *testing.T) {
	for _, entries := range [][]string{
		{"../outside"}, {"a/../../outside"}, {"./.git/config"}, {".git/hooks/pre-commit"}, {"sub/.GIT/config"}, {".g\u200cit/config"},
		{".git./config"}, {"GIT~1/config"}, {"sub/.git"}, {"state/secrets"}, {"STATE/secrets"},
		{"up>..", "up/outside"}, {"in>.git", "in/config"}, {"existing/config"},
	} {
		world, _ := filepath.EvalSymlinks(t.TempDir())
		dest := filepath.Join(world, "dest")
		if err := errors.Join(os.MkdirAll(dest+"/.git", 0o755), os.Symlink(".git", dest+"/existing")); err != nil {
			t.Fatal(err)
		}
		skipped := false
		err := Unpack(stream(append([]string{"./"}, entries...)...),
			Destination{Path: dest, Source: "x/.", Guard: Guard{dest + "/state"}, Skipped: func(string, string) { skipped = true }})
		if written := files(t, world); len(written) > 0 || err == nil && !skipped {
			t.Errorf("%q: wrote %v, with error %v", entries, written, err)
		}
	}
}

func TestFileReplacesALinkAndLosesSetuid(t *testing.T) {
	dir := t.TempDir()
	if err := Unpack(stream("./", "a>b", "a"), Destination{Path: dir, Source: ".", Guard: Guard{}}); err != nil {
		t.Fatal(err)
	}
	if info, err := os.Lstat(dir + "/a"); err != nil || info.Mode() != 0o755 || !slices.Equal(files(t, dir), []string{"a"}) {
		t.Errorf("got %v, %v", files(t, dir), err)
	}
}

func TestDestinationsAreThoseOfDockerCp(t *testing.T) {
	for _, c := range []struct{ source, dest, want string }{
		{"src/f", "new", "new"}, {"src/f", "dir", "dir/f"}, {"src/f", "dir/", "dir/f"}, {"src/f", "new/", ""}, {"src/f", "no/new", ""},
		{"src", "new", "new/f"}, {"src", "dir", "dir/src/f"}, {"src/", "dir", "dir/src/f"}, {"src/.", "dir", "dir/f"},
	} {
		from := t.TempDir()
		to := t.TempDir()
		var packed bytes.Buffer
		err := errors.Join(os.Mkdir(from+"/src", 0o755), os.WriteFile(from+"/src/f", []byte("x"), 0o644), os.Mkdir(to+"/dir", 0o755),
			Pack(&packed, from+"/"+c.source, nil))
		if err != nil {
			t.Fatal(err)
		}
		err = Unpack(&packed, Destination{Path: to + "/" + c.dest, Source: c.source})
		if got := strings.Join(files(t, to), " "); got != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%s to %s: got %q, %v", c.source, c.dest, got, err)
		}
	}
}

func TestCutStreamIsAnError(t *testing.T) {
	cut := stream("./", "a")
	cut.Truncate(1024)
	if err := Unpack(cut, Destination{Path: t.TempDir(), Source: "."}); err == nil {
		t.Error("no error")
	}
}

func TestSparseFileIsRefused(t *testing.T) {
	// The writer leaves out the real keys, so they are put in afterwards.
	records := map[string]string{"GNU.SPARSE.size": "1048576", "GNU.SPARSE.numblocks": "1", "GNU.SPARSE.map": "0,0"}
	var buffer bytes.Buffer
	archive := tar.NewWriter(&buffer)
	if err := errors.Join(archive.WriteHeader(&tar.Header{Name: ".", PAXRecords: records}), archive.WriteHeader(&tar.Header{Name: endMark})); err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	err := Unpack(strings.NewReader(strings.ReplaceAll(buffer.String(), "SPARSE", "sparse")), Destination{Path: dir, Source: "holes", Guard: Guard{}})
	if written := files(t, dir); err == nil || len(written) > 0 {
		t.Errorf("wrote %v, with error %v", written, err)
	}
}

func FuzzUnpack(f *testing.F) {
	f.Add(stream("./", "a/", "a/b", "up>..", "up/x", ".git/config").Bytes())
	f.Fuzz(func(t *testing.T, data []byte) {
		world := t.TempDir()
		if err := os.MkdirAll(world+"/dest/.git", 0o755); err != nil {
			t.Fatal(err)
		}
		_ = Unpack(bytes.NewReader(data), Destination{Path: world + "/dest", Source: "asked", Guard: Guard{}})
		for _, name := range files(t, world) {
			if !strings.HasPrefix(name+"/", "dest/asked/") || strings.Contains(name+"/", "/.git/") {
				t.Errorf("wrote %s", name)
			}
		}
	})
}
