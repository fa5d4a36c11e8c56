package git

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agentbox/e2e/rig/want"
)

func TestFilesRunByAFilter(t *testing.T) {
	t.Parallel()
	home, err := filepath.EvalSymlinks(t.TempDir())
	want.OK(t, err)
	top := filepath.Join(home, "app")
	for _, name := range []string{"app/tools/strip.py", "app/my tool.sh", "app/package.json", "app/.venv/bin/nb", "app/.git/crypt/clean", "app/cmd/x/main.go", "bin/outside"} {
		want.OK(t, os.MkdirAll(filepath.Join(home, filepath.Dir(name)), 0o700))
		want.OK(t, os.WriteFile(filepath.Join(home, name), nil, 0o700))
	}
	want.OK(t, os.Symlink(filepath.Join(top, "tools/strip.py"), filepath.Join(home, "bin/linked")))
	repo := Repo{Dir: top, Environ: []string{"HOME=" + home, "PATH=" + home + "/bin:" + top + "/.venv/bin"}}
	for line, files := range map[string]string{
		`"git-crypt" clean`:                               "",
		`jq . | sed /^output/d /dev/stdin`:                "",
		`outside %f`:                                      "",
		`"$(git rev-parse --git-dir)"/crypt/clean %f`:     "",
		`.git/crypt/clean`:                                "",
		`./tools/strip.py`:                                "tools/strip.py",
		`cat|python3 tools/strip.py;true`:                 "tools/strip.py",
		`awk --file=tools/strip.py`:                       "tools/strip.py",
		`python3 -m tools.strip`:                          "tools/strip.py",
		`cd tools && python3 strip.py`:                    "tools/strip.py",
		`sh -c 'python3 tools/strip.py "$1"' - %f`:        "tools/strip.py",
		`$(git rev-parse --show-toplevel)/tools/strip.py`: "tools/strip.py",
		`~/app/tools/strip.py`:                            "tools/strip.py",
		`${PWD}/tools/strip.py`:                           "tools/strip.py",
		`linked`:                                          "tools/strip.py",
		`"$(git rev-parse --show-toplevel)/my tool.sh"`:   "my tool.sh",
		`sh my\ tool.sh`:                                  "my tool.sh",
		`npm run -s strip`:                                "package.json",
		`nb`:                                              ".venv/bin/nb",
		`go run ./cmd/x`:                                  "cmd/x/main.go",
	} {
		if got := strings.ReplaceAll(strings.Join(FilesRunBy(repo, Filter{Smudge: line}, top), ","), top+"/", ""); got != files {
			t.Errorf("%s runs %q, and not %q", line, files, got)
		}
	}
}

func TestFilterProtocolKeepsEveryByte(t *testing.T) {
	t.Parallel()
	requests, toServer := io.Pipe()
	answers, toClient := io.Pipe()
	served := make(chan error, 1)
	go func() {
		served <- ServeFilter(requests, toClient, func(direction Direction, path string, in io.Reader, out io.Writer) error {
			if direction == Smudge {
				return errors.New("refused, unread")
			}
			content, err := io.ReadAll(in)
			_, _ = out.Write(append([]byte(path), content...))
			return err
		})
	}()
	client := &FilterProcess{packets: newPackets(answers, toServer)}
	want.OK(t, client.handshake())

	random := rand.NewChaCha8([32]byte{1})
	for _, size := range []int{0, 1, maxPacket - 1, maxPacket, maxPacket + 1, 5 * maxPacket} {
		content := make([]byte, size)
		_, _ = random.Read(content)
		const path = "a=b \xff\n"
		want.Says(t, client.Convert(Smudge, path, bytes.NewReader(content), io.Discard), "status=error")
		var got bytes.Buffer
		want.OK(t, client.Convert(Clean, path, bytes.NewReader(content), &got))
		if got.String() != path+string(content) {
			t.Errorf("a file of %d bytes came back changed", size)
		}
	}
	want.OK(t, toServer.Close())
	want.OK(t, <-served)
}
