package work

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"sync"
	"testing"

	"golang.org/x/crypto/ssh"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/foldfs"
	"agentbox/e2e/rig/want"
	"agentbox/guest/workspace"
	"agentbox/internal/link"
	"agentbox/internal/ondisk"
	"agentbox/internal/store"
	"agentbox/teleport"
	"agentbox/teleport/landing"
)

// TestMain gives the git that runs in this process a HOME and an environment of its own.
func TestMain(m *testing.M) {
	foldfs.ServeIfAsked()
	home, err := os.MkdirTemp("", "work-home")
	if err != nil {
		panic(err)
	}
	defer ondisk.Discard(home)
	templatesDir = home
	path := os.Getenv("PATH")
	os.Clearenv()
	err = errors.Join(os.Setenv("HOME", home), os.Setenv("PATH", path), os.Setenv("GIT_CONFIG_NOSYSTEM", "1"),
		os.WriteFile(home+"/.gitconfig", []byte("[user]\nname = Test User\nemail = test@example.com\n"), 0o600))
	if err != nil {
		panic(err)
	}
	m.Run()
}

// shellFunctions starts every script. Automatic maintenance would add a process to each commit.
const shellFunctions = `
export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=maintenance.auto GIT_CONFIG_VALUE_0=false
save() { git add -A; git commit -qm "${1:-save}"; }
work() { echo "$1" >>"$1.txt"; git add "$1.txt"; git commit -qm "$1"; }
`

const firstCommit = `git init -q --template=; mkdir src .git/info; seq 30 >long; echo one >a; echo two >b; echo code >src/c; echo '*.log' >.gitignore; save first
`

// fixture is a checkout and a box's workspace in two folders, with the guest's operations served in this process.
type fixture struct {
	t         *testing.T
	host, box rig.Dir
	record    store.Box
	fetcher   *landing.Fetcher
	writer    Writer
	notices   []string
}

// start runs a script in a small repository, teleports it, and runs another in the box.
func start(t *testing.T, onHost, inBox string) *fixture {
	t.Helper()
	home := rig.NewWorld(t).Home
	f := newFixture(t, home, home.Mkdir("app"))
	// A repository beside the checkout is named by its absolute path, so such a teleport cannot be copied.
	if strings.Contains(onHost, "../") {
		f.teleport(firstCommit + onHost)
	} else {
		f.teleportOnce(firstCommit + onHost)
	}
	f.inBox(inBox)
	return f
}

// startIn keeps agentbox's state in home.
func startIn(t *testing.T, home, host rig.Dir, onHost string) *fixture {
	t.Helper()
	f := newFixture(t, home, host)
	f.teleport(onHost)
	return f
}

func newFixture(t *testing.T, home, host rig.Dir) *fixture {
	f := &fixture{t: t, host: host, box: rig.NewWorld(t).Home.Mkdir("workspace")}
	f.writer = Writer{Store: store.At(home.Join("state")), Notice: func(format string, args ...any) {
		f.notices = append(f.notices, fmt.Sprintf(format, args...))
	}}
	f.record = store.Box{ID: "0123456789ab", Name: "x", Project: host.Path}
	return f
}

func (f *fixture) connect() {
	box := workspace.Workspace{Dir: f.box.Path, StateDir: f.box.Mkdir("../state").Path}
	f.fetcher = &landing.Fetcher{Client: serve(f.t, box), Quota: 1 << 30}
}

// teleport runs a script on the host, and teleports the checkout into the box.
func (f *fixture) teleport(onHost string) {
	t := f.t
	t.Helper()
	f.onHost(onHost)
	ctx := t.Context()
	project, err := teleport.Locate(ctx, f.host.Path)
	want.OK(t, err)
	capture, err := teleport.Scan(ctx, f.writer.Store, project, teleport.Options{Name: "x", TipFirstAbove: 1 << 30})
	want.OK(t, err)
	f.connect()
	want.OK(t, errors.Join(capture.Claim(ctx), capture.Pack(ctx, f.box.Join("../packs"))))
	want.OK(t, capture.Send(ctx, f.fetcher.Client, func(_, _ int64) {}))
	f.record.Repos = capture.Repos()
	want.OK(t, FetchBases(ctx, f.fetcher, f.record, f.dir()))
}

// template is a copy of the host's and the box's folders just after a teleport.
type template struct {
	once sync.Once
	// dir holds the copies, and boxPath is where the box was.
	dir, boxPath string
	repo         store.Repo
}

var (
	// templates maps a script for the host to its *template.
	templates    sync.Map
	templatesDir string
)

// teleportOnce is like teleport for the first test with this script. Later tests copy its result, which takes far fewer processes.
func (f *fixture) teleportOnce(onHost string) {
	f.t.Helper()
	stored, _ := templates.LoadOrStore(onHost, &template{})
	saved := stored.(*template)
	saved.once.Do(func() {
		f.teleport(onHost)
		dir, err := os.MkdirTemp(templatesDir, "template")
		want.OK(f.t, err)
		f.inBox("cp -a $host/.. " + dir + "/host; mkdir " + dir + "/box; cp -a ../workspace ../state " + dir + "/box")
		saved.dir = dir
		saved.boxPath = f.box.Path
		saved.repo = f.record.Repos[0]
	})
	if f.fetcher != nil {
		return
	} else if saved.dir == "" {
		f.t.Fatal("the same teleport failed in another test")
	}
	// The guest's record has the box's path. The copies have new inodes, so each index needs a refresh.
	f.inBox("cp -a " + saved.dir + "/host/. $host/..; cp -a " + saved.dir + "/box/. ..\n" +
		"sed -i 's|" + saved.boxPath + "|" + f.box.Path + "|g' ../state/repositories.json\n" +
		"git update-index -q --refresh; git -C $host update-index -q --refresh")
	repo := saved.repo
	repo.WorkTree = f.host.Path
	repo.GitDir = f.host.Join(".git")
	repo.CommonDir = repo.GitDir
	f.record.Repos = []store.Repo{repo}
	f.connect()
}

func serve(t *testing.T, box workspace.Workspace) *link.Client {
	ops := link.Ops{}
	_, err := box.Serve(ops)
	want.OK(t, err)
	_, key, err := ed25519.GenerateKey(nil)
	want.OK(t, err)
	signer, err := ssh.NewSignerFromKey(key)
	want.OK(t, err)
	config := &ssh.ServerConfig{NoClientAuth: true}
	config.AddHostKey(signer)
	listener, err := net.Listen("unix", box.StateDir+"/link")
	want.OK(t, err)
	defer listener.Close()
	ours, err := net.Dial("unix", listener.Addr().String())
	want.OK(t, err)
	theirs, err := listener.Accept()
	want.OK(t, err)
	go func() {
		_, channels, requests, err := ssh.NewServerConn(theirs, config)
		if err != nil {
			return
		}
		go ssh.DiscardRequests(requests)
		for request := range channels {
			go ops.Serve(t.Context(), request)
		}
	}()
	client, err := link.NewClient(t.Context(), ours)
	want.OK(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func (f *fixture) dir() string { return Dir(f.writer.Store, f.record.ID) }

func (f *fixture) onHost(script string) string {
	f.t.Helper()
	if script == "" {
		return ""
	}
	return f.host.Sh(shellFunctions + script)
}

func (f *fixture) inBox(script string) string {
	f.t.Helper()
	if script == "" {
		return ""
	}
	return f.box.Sh(shellFunctions + "host=" + f.host.Path + "\n" + script)
}

func (f *fixture) land() error {
	for _, repo := range f.record.Repos {
		if repo.Plain {
			continue
		}
		if _, err := f.fetcher.Land(f.t.Context(), repo); err != nil {
			return err
		}
	}
	return nil
}

// with lands the box's commits, and gives use its result.
func (f *fixture) with(use func(context.Context, *Result) error) error {
	if err := f.land(); err != nil {
		return err
	}
	result, err := Fetch(f.t.Context(), f.fetcher, f.record, f.dir(), true)
	if err != nil {
		return err
	}
	defer result.Close()
	return use(f.t.Context(), result)
}

// shown is a review as text.
type shown struct{ changes, teleported, committed, notes string }

func (f *fixture) review() (s shown) {
	f.t.Helper()
	want.OK(f.t, f.with(func(ctx context.Context, result *Result) error {
		review, err := result.Review(ctx, false)
		s.notes = strings.Join(review.Notes, "\n")
		texts := map[string]*string{"": &s.changes, "teleported": &s.teleported, "committed": &s.committed}
		for _, part := range append(review.Parts, review.Changes) {
			var patch strings.Builder
			err = errors.Join(err, part.Write(ctx, &patch, false))
			*texts[part.Kind] = changedLines(patch.String())
		}
		return err
	}))
	return s
}

// changedLines shortens a patch to its files and the lines that it adds and removes.
func changedLines(patch string) string {
	var lines []string
	for _, line := range strings.Split(patch, "\n") {
		if _, name, isHeader := strings.Cut(line, " b/"); isHeader && strings.HasPrefix(line, "diff ") {
			lines = append(lines, name+":")
		} else if strings.IndexAny(line, "+-") == 0 && !strings.HasPrefix(line, "+++ ") && !strings.HasPrefix(line, "--- ") {
			line, _, _ = strings.Cut(line, " commit ") // The id in a submodule's pointer differs from run to run.
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, " ")
}

// run runs the command of that name. "finish" is the inbox's merge, which commits first.
func (f *fixture) run(command string) error {
	switch command {
	case "undo":
		_, err := f.undo(0)
		return err
	case "checkout":
		if err := f.land(); err != nil {
			return err
		}
		return f.writer.Checkout(f.t.Context(), f.record, f.host.Join("../review"))
	}
	return f.with(func(ctx context.Context, result *Result) (err error) {
		if command == "commit" || command == "finish" {
			if _, err := result.Commit(ctx, f.fetcher.Client, "By agentbox"); err != nil {
				return err
			}
			if err := errors.Join(f.land(), result.VerifyLanded(ctx)); err != nil {
				return err
			}
		}
		switch command {
		case "apply":
			_, err = f.writer.Apply(ctx, result)
		case "download", "force":
			_, err = f.writer.Download(ctx, result, DownloadOptions{Force: command == "force", List: func([]Change) (bool, error) { return true, nil }})
		case "merge", "finish":
			_, err = f.writer.Merge(ctx, result, false)
		}
		return err
	})
}

func (f *fixture) undo(skip uint) (undone UndoPlan, err error) {
	err = f.writer.Undo(f.t.Context(), f.host.Path, UndoOptions{Skip: skip, Confirm: func(u UndoPlan) (bool, error) {
		undone = u
		return true, nil
	}})
	return undone, err
}
