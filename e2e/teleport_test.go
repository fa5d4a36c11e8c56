//go:build e2e

package e2e

import (
	_ "embed"
	"slices"
	"strings"
	"testing"

	"agentbox/e2e/rig"
)

var (
	//go:embed testdata/teleport/prelude.sh
	checkoutPrelude string
	//go:embed testdata/teleport/state.sh
	checkoutState string
)

// usersFiles lists every file in HOME, including git's. It leaves out what a box may add, and the
// temporary files that git-lfs leaves after any `git status`.
const usersFiles = `find . \( -name objects -o -name '*agentbox*' -o -path '*/lfs/tmp' \) \
	 -prune -o -type l -printf '%p %l\n' -o -type f -printf '%p %m\n' -exec sha1sum {} + | sort`

// checkout is one test case. Its scripts may use the functions in prelude.sh.
type checkout struct {
	// setup starts in an empty folder, and ends in the one to make the box from.
	setup string
	flags string
	// like builds what the box must equal, if that is not the host's checkout. It starts where setup ends.
	like string
	// says is text that create must print. refused is set if create must fail.
	says    string
	refused bool
	// then is a script that must succeed in the box. lands is the path of a repository whose HEAD must then land.
	then, lands string
}

type checkouts map[string]checkout

func (cases checkouts) run(t *testing.T, provider string) {
	t.Parallel()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c.teleport(t, rig.NewWorldOn(t, provider))
		})
	}
}

// teleport checks that the box matches the host, and that the host is unchanged.
func (c checkout) teleport(t rig.T, w *rig.World) {
	if strings.Contains(c.setup, "lfs") {
		rig.Need(t, "git-lfs")
	}
	start := buildCheckout(w, w.Home.Mkdir("app"), c.setup)
	model := start
	if c.like != "" {
		model = buildCheckout(w, start, c.like)
	}
	var want string
	if !c.refused {
		want = model.Sh(checkoutState)
	}
	before := w.Home.Sh(usersFiles)
	created := start.TryAgentbox(append([]string{"create", "-y", "-n", "box", "--provider", w.Provider}, strings.Fields(c.flags)...)...)
	expectSameLines(t, "the host", w.Home.Sh(usersFiles), before)
	if c.refused {
		created.Fails(1, c.says)
		if boxes := w.Boxes(); len(boxes) > 0 {
			t.Errorf("boxes are left: %v", boxes)
		}
		return
	}
	created.Fails(0, c.says)

	box := w.Box("box")
	expectSameLines(t, "the box", box.Sh(checkoutState), want)
	if c.then != "" {
		box.Sh(checkoutPrelude + c.then)
	}
	if c.lands != "" {
		start.Sub(c.lands).AwaitRef("agentbox/box", box.Sh("git -C "+c.lands+" rev-parse HEAD"))
	}
}

// buildCheckout runs a script, and returns the folder in which it ends.
func buildCheckout(w *rig.World, dir rig.Dir, script string) rig.Dir {
	end := dir.Sh(checkoutPrelude + "{\n" + script + "\n} >&2\npwd")
	return w.Root.Sub(strings.TrimPrefix(end, w.Root.Path))
}

func expectSameLines(t rig.T, what, got, want string) {
	t.Helper()
	if got == want {
		return
	}
	only := func(in, notIn string) string {
		others := strings.Split(notIn, "\n")
		return strings.Join(slices.DeleteFunc(strings.Split(in, "\n"), func(line string) bool { return slices.Contains(others, line) }), "\n")
	}
	t.Errorf("%s lacks\n%s\nand instead has\n%s", what, only(want, got), only(got, want))
}

var everydayCheckouts = checkouts{
	"clean":               {setup: `seed`},
	"staged and unstaged": {setup: `seed; echo s >>a.txt; git add a.txt; echo u >>a.txt; echo new >new.txt`},
	"intent to add":       {setup: `seed; echo n >new.txt; git add -N new.txt; echo u >>a.txt`},
	"deleted and renamed": {setup: `seed; rm a.txt; git rm -q --cached b.txt; git mv src/c.txt src/d.txt`},
	"modes and links":     {setup: `seed; chmod +x a.txt; ln -s a.txt link; ln -s /nowhere dangling`},
	"file becomes folder": {setup: `seed; rm -r a.txt src; mkdir a.txt; echo x >a.txt/x; echo y >src`},
	"odd names":           {setup: `seed; echo 1 >'two words'; echo 2 >'naïve 日本語'; echo 3 >'star*'; git add 'two words'`},
	"ignored is not sent": {setup: `seed; echo secret >debug.log`, then: `test ! -e debug.log`},
	"private excludes": {
		setup: `seed; echo '*.tmp' >>.git/info/exclude; echo '*.swp' >../ignore; git config --global core.excludesFile $PWD/../ignore`,
		then:  `touch x.tmp x.swp; is "$(git status --porcelain)" ""`,
	},
	"autocrlf": {setup: `seed; git config --global core.autocrlf true; rm *.txt; git checkout -q .; printf 'x\r\n' >>a.txt`},
	"merge conflict": {
		setup: `diverge; fails git merge other; echo unrelated >>b.txt`,
		then:  `git commit -qam merged; git rev-parse --verify HEAD^2`, lands: ".",
	},
	"no commits":        {setup: `git init -q -b master; echo a >a.txt; git add a.txt; echo b >b.txt`, then: `commit first`, lands: "."},
	"detached":          {setup: `seed; git checkout -q HEAD~; echo u >>a.txt`},
	"linked worktree":   {setup: `seed; git worktree add -q ../side HEAD~; cd ../side; echo u >>b.txt`},
	"from a subfolder":  {setup: `seed; echo u >>a.txt; cd src`},
	"shallow":           {setup: `origin --depth 1; echo u >>a.txt`, then: `commit work; git fsck`, lands: "."},
	"sparse":            {setup: `seed; mkdir far; echo f >far/f; commit far; git sparse-checkout set src`},
	"sha256":            {setup: `seed --object-format=sha256; echo u >>a.txt`, then: `commit work`, lands: "."},
	"dirty submodule":   {setup: `library ../lib; seed; submodule add ../lib lib; commit lib; echo u >>lib/a.txt`},
	"nested repository": {setup: `seed; library inner; echo u >>inner/a.txt`, then: `cd inner; commit work`, lands: "inner"},
	"signing on": {
		setup: `seed; git config --global commit.gpgsign true; git config tag.gpgsign true; git config --global gpg.program false; echo u >>a.txt`,
		then:  `commit unsigned; git tag -am unsigned v1`,
	},
	"dotted folder": {setup: `mkdir '../.my app.v2'; cd '../.my app.v2'; seed`},
	"lfs":           {setup: `lfs`},
}

func TestTeleportEverydayCheckouts(t *testing.T) {
	t.Parallel()
	for _, provider := range rig.Providers {
		t.Run(provider, func(t *testing.T) { everydayCheckouts.run(t, provider) })
	}
}
