//go:build e2e

package e2e

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"testing"

	"agentbox/e2e/rig"
)

// cloneURL turns a folder into a file:// URL, because git would look for a plain path on the box's own disk.
func cloneURL(remote string) string {
	if filepath.IsAbs(remote) {
		return "file://" + remote
	}
	return remote
}

func TestRecordedSubmodulesAreReadWithoutApproval(t *testing.T) {
	t.Parallel()
	for kind, serve := range gitServers {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			w := rig.NewWorldOn(t, "local")
			app := w.Project("app")
			forge := serve(w)
			forge.Publish(app, "app")
			forge.Publish(w.Project("lib"), "lib")
			app.Sh("git -c protocol.file.allow=always submodule -q add " + forge.URL + "/lib.git; git commit -qm lib; rm -rf lib .git/modules; mkdir lib")
			app.Agentbox("config", "set", "box.approvalTimeout", "1")
			box := app.Create("x")

			expect(t, box.Sh("git submodule -q update --init; cat lib/README.md; git -C lib remote -v"), "# Sample", "origin\t"+cloneURL(forge.URL)+"/lib.git")
			box.TrySh("git -C lib push origin HEAD:refs/heads/agentbox/x").Fails(128, "was not a remote")
			box.Sh("git clone -q " + cloneURL(forge.URL) + "/app.git ~/again; git -C ~/again pull -q")
		})
	}
}

func TestAnotherPrivateRepositoryAsksOnce(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"http", "ssh"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			w := rig.NewWorldOn(t, "local")
			app := w.Project("app")
			forge := gitServers[kind](w)
			forge.Publish(app, "app")
			forge.Publish(w.Project("lib"), "lib")
			box := app.Create("x")
			clone := "git clone -q " + forge.URL + "/lib.git ~/lib"

			expect(t, startAsking(t, app, clone).answer("deny", "--reason", "private"), "failed: ", "was not read: the user said no: private")
			question := startAsking(t, app, clone)
			expect(t, question.Title, "read "+forge.URL+"/lib.git")
			expect(t, question.answer("approve"), "ok: ")

			app.Agentbox("config", "set", "box.approvalTimeout", "1")
			box.Sh("git -C ~/lib fetch -q; git ls-remote " + forge.URL + "/lib")
			box.TrySh("git -C ~/lib push origin HEAD:refs/heads/agentbox/x").Fails(128, "was not a remote")
			box.TrySh("git ls-remote agentbox::"+forge.Dir.Path+"/lib.git").Fails(128, "only by a plain HTTP or SSH URL")
		})
	}
}

func TestBoxFetchesDirectlyWhatItCanReach(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	app := w.Project("app")
	w.ServeGitOverHTTP().Publish(app, "app")
	box := app.Create("x")
	// The server is on the box's own loopback, where the host could not reach it.
	rig.Need(t, "node")
	expect(t, box.Sh(`git clone -q --bare . ~/public.git; git -C ~/public.git update-server-info; cd
		mkfifo port
		node -e 'const s = http.createServer((q, a) => fs.readFile("." + q.url.split("?")[0], (e, d) => a.writeHead(e ? 404 : 200).end(d)))
			s.listen(0, "127.0.0.1", () => fs.writeFileSync("port", s.address().port + ""))' >/dev/null 2>&1 &
		git clone -q agentbox::http://127.0.0.1:$(cat port)/public.git web; kill $!
		git clone -q agentbox::$HOME/public.git folder; git -C folder push -q origin HEAD:refs/heads/new
		cat web/README.md; git -C public.git branch`), "# Sample", "new")
}

func TestFetchFromAServerWithoutProtocolVersion2(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	app := w.Project("app")
	forge := w.ServeGitOverHTTP()
	origin := forge.Publish(app, "app")
	target, err := url.Parse(forge.URL)
	if err != nil {
		t.Fatal(err)
	}
	proxy := httputil.NewSingleHostReverseProxy(target)
	old := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Header.Del("Git-Protocol")
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(old.Close)
	app.Sh("git remote set-url origin " + old.URL + "/app.git; git config credential.helper \"$(git config credential." + forge.URL + ".helper)\"")
	box := app.Create("x")

	theirs := origin.Sh("git branch theirs $(git commit-tree -p main -m theirs 'main^{tree}'); git rev-parse theirs")
	expect(t, box.Sh("git fetch -q; git rev-parse origin/theirs"), theirs)
	expect(t, box.Sh("git clone -q --depth 1 "+old.URL+"/app.git ~/again; git -C ~/again branch"), "* main")
	expectFetchAndPush(box, origin)
}
