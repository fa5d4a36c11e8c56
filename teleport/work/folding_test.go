//go:build full

package work

import (
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/foldfs"
	"agentbox/e2e/rig/want"
)

func TestRenamesOnADiskThatIgnoresCase(t *testing.T) {
	t.Parallel()
	const composed = "caf\u00e9"
	const decomposed = "cafe\u0301"
	const listing = "find * -type f | LC_ALL=C sort | xargs grep ''"
	for _, command := range []string{"apply", "download", "merge"} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			home := rig.NewWorld(t).Home
			f := startIn(t, home, foldfs.Mount(t, home, "disk").Mkdir("app"),
				"git init -q; mkdir Src Lib; echo 1 >Readme.md; echo 2 >Src/a; echo 3 >Lib/b; echo 4 >"+composed+"; echo 5 >Doc; echo '*.log' >.gitignore; save; echo 6 >Lib/x.log")
			f.inBox("git mv Readme.md README.md; git mv Src src; git mv Lib lib; echo more >>src/a; git mv " + composed + " " + decomposed + "; rm Doc; mkdir doc; echo 7 >doc/c; save")
			before := f.state()
			for point := 0; ; point += 3 {
				killed, err := f.killAt(point, command)
				want.OK(t, err)
				f.recover()
				if !killed || f.state() != before {
					break
				}
			}
			// A folder that keeps a file of the user's keeps its spelling too, as with git.
			f.expect(listing, "Lib/b:3 Lib/x.log:6 README.md:1 "+decomposed+":4 doc/c:7 src/a:2 src/a:more")
			f.must("undo")
			f.expectState(before)

			f.must(command)
			f.inBox("echo again >>lib/b; save")
			f.must(command)
			f.expect("cat Lib/b", "3 again")

			f.inBox("echo first >twin; echo second >TWIN; save")
			f.refuses(command, "cannot tell apart")
			f.inBox("git rm -q twin TWIN; echo other >readme.md; save")
			before = f.state()
			_ = f.run(command) // Download leaves the file, and the others refuse.
			f.expectState(before)
		})
	}
}
