package work

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"syscall"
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
	path := os.Getenv("PATH")
	os.Clearenv()
	err = errors.Join(os.Setenv("HOME", home), os.Setenv("PATH", path), os.Setenv("GIT_CONFIG_NOSYSTEM", "1"),
		os.WriteFile(home+"/.gitconfig", []byte("[user]\nname = Test User\nemail = test@example.com\n"), 0o600))
	if err != nil {
		panic(err)
	}
	m.Run()
}

const shellFunctions = `
save() { git add -A; git commit -qm "${1:-save}"; }
work() { echo "$1" >>"$1.txt"; git add "$1.txt"; git commit -qm "$1"; }
`

const firstCommit = `git init -q; mkdir src; seq 30 >long; echo one >a; echo two >b; echo code >src/c; echo '*.log' >.gitignore; save first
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
	world := rig.NewWorld(t)
	f := startIn(t, world.Home, world.Home.Mkdir("app"), firstCommit+onHost)
	f.inBox(inBox)
	return f
}

// startIn keeps agentbox's state in home.
func startIn(t *testing.T, home, host rig.Dir, onHost string) *fixture {
	t.Helper()
	f := &fixture{t: t, host: host, box: rig.NewWorld(t).Home.Mkdir("workspace")}
	f.writer = Writer{Store: store.At(home.Join("state")), Notice: func(format string, args ...any) {
		f.notices = append(f.notices, fmt.Sprintf(format, args...))
	}}
	f.onHost(onHost)
	ctx := t.Context()
	project, err := teleport.Locate(ctx, host.Path)
	want.OK(t, err)
	capture, err := teleport.Scan(ctx, f.writer.Store, project, teleport.Options{Name: "x", TipFirstAbove: 1 << 30})
	want.OK(t, err)
	f.fetcher = &landing.Fetcher{Client: serve(t, workspace.Workspace{Dir: f.box.Path, StateDir: f.box.Mkdir("../state").Path}), Quota: 1 << 30}
	want.OK(t, errors.Join(capture.Claim(ctx), capture.Pack(ctx, f.box.Join("../packs"))))
	want.OK(t, capture.Send(ctx, f.fetcher.Client, func(_, _ int64) {}))
	f.record = store.Box{ID: "0123456789ab", Name: "x", Project: host.Path, Repos: capture.Repos()}
	want.OK(t, FetchBases(ctx, f.fetcher, f.record, f.dir()))
	return f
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
	return f.host.Sh(shellFunctions + script)
}

func (f *fixture) inBox(script string) string {
	f.t.Helper()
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
	result, err := Look(f.t.Context(), f.fetcher, f.record, f.dir(), true)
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

// run does as the command of that name does. "finish" is the inbox's merge.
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
			if err := errors.Join(f.land(), result.Landed(ctx)); err != nil {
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

func (f *fixture) undo(skip uint) (undone Undoing, err error) {
	err = f.writer.Undo(f.t.Context(), f.host.Path, UndoOptions{Skip: skip, Confirm: func(u Undoing) (bool, error) {
		undone = u
		return true, nil
	}})
	return undone, err
}

func (f *fixture) must(commands ...string) {
	f.t.Helper()
	for _, command := range commands {
		if err := f.run(command); err != nil {
			f.t.Fatalf("%s: %v", command, err)
		}
	}
}

// refuses requires that a command fails with those words, and changes nothing.
func (f *fixture) refuses(command string, phrases ...string) {
	f.t.Helper()
	before := f.state()
	want.Says(f.t, f.run(command), phrases...)
	f.expectState(before)
}

// stateScript prints HEAD, the index and every file and folder, of each repository in a checkout.
const stateScript = `export GIT_OPTIONAL_LOCKS=0 LC_ALL=C
for repo in $(find . -name .git -prune -printf '%h\n' | sort); do (cd $repo
	git symbolic-ref -q HEAD || true; git rev-parse -q --verify HEAD || true
	git ls-files --stage -v; git status --porcelain=v2 --untracked-files=all
	find "$(git rev-parse --git-dir)" -name '*.lock' -o -name 'index.*'
) done
find . -name .git -prune -o -printf '%p %y %m %l\n' | sort
find . -name .git -prune -o -type f -print0 | sort -z | xargs -0r sha1sum`

func (f *fixture) state() string {
	f.t.Helper()
	return f.host.Sh(stateScript)
}

func (f *fixture) expectState(before string) {
	f.t.Helper()
	if now := f.state(); now != before {
		f.t.Fatalf("the checkout was\n%s\nand is\n%s", before, now)
	}
}

// expect compares what a script prints on the host, with each line break as a space.
func (f *fixture) expect(script, wanted string) {
	f.t.Helper()
	if got := strings.Join(strings.Fields(f.onHost(script)), " "); got != wanted {
		f.t.Errorf("%s gives %q, want %q", script, got, wanted)
	}
}

// answer has the writer ask, and returns the questions so far.
func (f *fixture) answer(yes bool, meanwhile string) *[]string {
	var asked []string
	f.writer.Ask = func(_ context.Context, question string) (bool, error) {
		asked = append(asked, question)
		f.onHost(meanwhile)
		return yes, nil
	}
	return &asked
}

// failAt runs a command whose nth change finds the disk full.
func (f *fixture) failAt(n int, command string) error {
	f.writer.beforeChange = func() error {
		n--
		if n == -1 {
			return syscall.ENOSPC
		}
		return nil
	}
	defer func() { f.writer.beforeChange = nil }()
	return f.run(command)
}

var errKilled = errors.New("killed")

// killAt runs a command, and ends it with no clean-up before its nth change. It reports whether it got that far.
func (f *fixture) killAt(n int, command string) (killed bool, err error) {
	f.writer.beforeChange = func() error {
		n--
		if n < 0 {
			panic(errKilled)
		}
		return nil
	}
	defer func() {
		f.writer.beforeChange = nil
		if cause := recover(); cause != nil && cause != any(errKilled) {
			panic(cause)
		} else if cause != nil {
			killed = true
		}
	}()
	if command == "recover" {
		return false, f.writer.Recover(f.t.Context())
	}
	return false, f.run(command)
}

func (f *fixture) recover() {
	f.t.Helper()
	want.OK(f.t, f.writer.Recover(f.t.Context()))
	if left, _ := os.ReadDir(f.writer.Store.Path("writing")); len(left) > 0 {
		f.t.Fatalf("a write is still pending: %q", f.notices)
	}
}
