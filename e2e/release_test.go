//go:build full

package e2e

import (
	"os"
	"runtime"
	"strings"
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/want"
)

const userStory = `git config --global user.name User; git config --global user.email user@example.com
	git init -q --bare origin; git clone -q origin app; cd app; git commit -q --allow-empty -m Start; echo work >notes
	trap 'agentbox destroy -y x >&2; agentbox relay stop' EXIT
	agentbox local claude -y -n x -- -p '@@sh git add -A && git commit -m Finish && git push @@say Pushed.'
	git show agentbox/x:notes; git -C ../origin log -1 --format=%s agentbox/x; agentbox --version
	agentbox web --no-open >url & until [ -s url ]; do sleep 0.1; done
	curl -sS -H "Authorization: Bearer $(cut -d= -f2 url)" "$(cut -d'?' -f1 url)boxes/x/terminal" | grep -o -m1 -e xterm.css -e 'has no terminal'; kill $!`

// withTools runs a script in the checkout with the Go caches of whoever runs the tests, and no npm registry.
func withTools(t *testing.T, script string, args ...string) {
	t.Helper()
	cmd := rig.Go(t)
	cmd.Path = "/bin/bash"
	cmd.Args = append([]string{"bash", "-ec", script}, args...)
	cmd.Env = append(cmd.Env, "npm_config_offline=true", "npm_config_cache="+t.TempDir(), "MAKEFLAGS=")
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
}

// asOrdinaryUser installs with a script that runs in their home, and then has them run the main story.
func asOrdinaryUser(t *testing.T, prepare func(home rig.Dir), install string) string {
	rig.Bubblewrap(t)
	w := rig.NewWorld(t)
	w.InstallAgents()
	w.ServeModel()
	w.AddPath(w.Home.Join(".local/bin"))
	prepare(w.Home)
	argv := []string{"bash", "-ec", install + "\n" + userStory}
	if os.Getuid() == 0 {
		w.Root.Sh("chown -R nobody .")
		argv = append([]string{"setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"}, argv...)
	}
	return w.Home.Run(argv[0], argv[1:]...)
}

func TestInstallFromARelease(t *testing.T) {
	t.Parallel()
	said := asOrdinaryUser(t, func(home rig.Dir) {
		withTools(t, `make release VERSION=v1.2.3 DIST="$0"`, home.Join("dist"))
		want.Equal(t, strings.Count(home.Sh("cd dist; sha256sum -c SHA256SUMS"), "OK"), 6)
		expect(t, home.Sh("tar -tf dist/*darwin-arm64.tar.gz"), "agentbox-linux-amd64", "agentbox-linux-arm64", "man1/agentbox-queue-add.1", "_agentbox", "agentbox.fish")
		want.Equal(t, home.Sh("dpkg-deb -x dist/*_"+runtime.GOARCH+".deb deb; deb/usr/bin/agentbox --version"), "agentbox v1.2.3")
	}, "mkdir .local; tar -xzf dist/*-linux-"+runtime.GOARCH+".tar.gz -C .local --strip-components=1")
	want.Equal(t, said, "Pushed.\nwork\nFinish\nagentbox v1.2.3\nxterm.css")
}

// The build runs with no privilege, but under a mapped id, so that it can use the caches.
func TestInstallFromAClone(t *testing.T) {
	t.Parallel()
	said := asOrdinaryUser(t, func(home rig.Dir) {
		withTools(t, `git init -q --bare "$0/source"; export GIT_DIR=$0/source GIT_WORK_TREE=$PWD
			git add -A; git -c user.name=User -c user.email=user@example.com commit -qm Source; unset GIT_DIR GIT_WORK_TREE
			cd "$0"; git clone -q "file://$0/source" agentbox
			unshare --map-user=1000 --map-group=1000 make -C agentbox install PREFIX="$0/.local"; rm -rf agentbox`, home.Path)
	}, "")
	expect(t, said, "Pushed.\nwork\nFinish\n", "has no terminal")
}
