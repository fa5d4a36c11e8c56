package teleport

import (
	"io/fs"
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/want"
	"agentbox/internal/store"
)

// useTestHome gives the git that runs in this process an empty home folder, and returns that.
func useTestHome(t *testing.T) rig.Dir {
	home := rig.NewWorld(t).Home
	t.Setenv("HOME", home.Path)
	t.Setenv("XDG_CONFIG_HOME", home.Join(".config"))
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	return home
}

// diverge makes a repository whose branch "other" conflicts with main.
const diverge = `diverge() {
	git init -qb main; echo one >a; git add a; git commit -qm first; git checkout -qb other
	echo theirs >a; git commit -qam theirs; git checkout -q main; echo ours >a; git commit -qam ours
}
`

func TestScanRefusesWithoutChangingTheProject(t *testing.T) {
	home := useTestHome(t)
	const files = `find . -type f -size -1000k -printf '%p %m\n' -exec cksum {} + | sort`
	for name, c := range map[string]struct {
		setup   string
		options Options
		says    string
	}{
		"rebase by patches":  {setup: `diverge; ! git rebase --apply other`, says: "git rebase --abort"},
		"nested rebase":      {setup: `git init -q; mkdir inner; cd inner; diverge; ! git rebase other`, says: "in inner: a git rebase"},
		"am":                 {setup: `diverge; ! git format-patch -1 --stdout other | git am`, says: "git am --abort"},
		"unknown revision":   {setup: `diverge`, options: Options{From: "nowhere"}, says: "no branch, tag or commit nowhere"},
		"tag as branch":      {setup: `diverge; git tag v1`, options: Options{Use: "v1"}, says: "v1 is not a branch"},
		"revision as branch": {setup: `diverge`, options: Options{Use: "main~"}, says: "main~ is not a branch"},
		"blocked branch":     {setup: `diverge; git branch agentbox`, says: "beside your branch agentbox"},
		"refs of that name":  {setup: `diverge; git update-ref refs/agentbox/box/start HEAD`, says: "agentbox prune"},
		"many large files":   {setup: `git init -q; truncate -s 90M {a..l}.dump`, says: "--allow-large-files"},
		"nested large file":  {setup: `git init -q; git init -q inner; truncate -s 101M inner/dump`, says: "inner/dump"},
		"borrow with depth":  {setup: `diverge`, options: Options{Borrow: true, Depth: 1}, says: "leave one out"},
		"borrow from a borrower": {
			setup:   `git init -q ../lender; git clone -q --shared ../lender .`,
			options: Options{Borrow: true}, says: "borrows objects itself",
		},
	} {
		t.Run(name, func(t *testing.T) {
			app := home.Mkdir(name)
			app.Sh(diverge + c.setup)
			before := app.Sh(files)
			project, err := Locate(t.Context(), app.Path)
			want.OK(t, err)
			c.options.Name = "box"
			_, err = Scan(t.Context(), store.At(home.Join("state")), project, c.options)
			want.Says(t, err, c.says)
			want.Equal(t, app.Sh(files), before)
		})
	}
}

func TestLocateRefusesWhatIsNotAProject(t *testing.T) {
	home := useTestHome(t)
	home.Sh("git init -q; git init -q app; git init -q --bare bare")
	for dir, says := range map[string]string{
		home.Path:                  "not a project",
		home.Join(".."):            "not a project",
		home.Join("bare"):          "no work tree",
		home.Join("app/.git/refs"): "no work tree",
	} {
		_, err := Locate(t.Context(), dir)
		want.Says(t, err, says)
	}
}

func TestUsualUmaskFitsTheMostFiles(t *testing.T) {
	for _, c := range []struct {
		modes []fs.FileMode
		umask fs.FileMode
	}{
		{umask: 0o022},
		{modes: []fs.FileMode{0o644, 0o755, 0o600}, umask: 0o022},
		{modes: []fs.FileMode{0o600, 0o700, 0o644}, umask: 0o077},
		{modes: []fs.FileMode{0o664, fs.ModeSymlink | 0o777, fs.ModeSymlink | 0o777}, umask: 0o002},
	} {
		var files []cleanFile
		for _, mode := range c.modes {
			files = append(files, cleanFile{stat: mode})
		}
		want.Equal(t, usualUmask(files), c.umask)
	}
}
