//go:build full

package e2e

import (
	"fmt"
	"net"
	"os"
	"strings"
	"testing"

	"agentbox/e2e/browser"
	"agentbox/e2e/rig"
	"agentbox/e2e/rig/want"
)

// cookieServer answers each request with the cookies that came with it and with all before it.
const cookieServer = `services: {web: {expose: {port: 3000}, command: [node, -e,
  'seen = ""; http.createServer((q, a) => a.end("cookies:[" + (seen += q.headers.cookie ?? "") + "]")).listen(3000)']}}`

// forwardedCookieServer starts that server in a box, and returns its preview's address and a port that is forwarded to it.
func forwardedCookieServer(t *testing.T, w *rig.World, app rig.Dir) (preview, port string) {
	rig.Need(t, "node", "curl")
	app.Write("agentbox.yaml", cookieServer)
	app.Create("web")
	preview = app.Agentbox("url", "--print")
	awaitPage(t, preview, 200, "cookies:")

	free, err := net.Listen("tcp", "127.0.0.1:0")
	want.OK(t, err)
	port = fmt.Sprint(free.Addr().(*net.TCPAddr).Port)
	want.OK(t, free.Close())
	app.Terminal(w.Binary(), "forward", port+":3000").Await("until Ctrl+C")
	return preview, port
}

func TestOtherUsersOpenNoPreviewAndNoForwardedPort(t *testing.T) {
	t.Parallel()
	rig.Need(t, "setpriv")
	if os.Geteuid() != 0 {
		rig.Lacking(t, "only root can act as another user")
	}
	w := rig.NewWorldOn(t, "local")
	app := w.Project("app")
	preview, port := forwardedCookieServer(t, w, app)
	const curl = "curl -q -sS --noproxy '*' "
	const asStranger = "cd /; setpriv --reuid 54321 --regid 54321 --clear-groups "

	expect(t, app.Sh(curl+preview), "cookies:")
	want.Equal(t, strings.SplitN(app.Sh(asStranger+curl+preview), "\n", 2)[0], "agentbox: The request was refused: it comes from another user of this machine.")
	expect(t, app.Sh(curl+"127.0.0.1:"+port), "cookies:")
	refused := app.TrySh(asStranger + curl + "127.0.0.1:" + port)
	// These are curl's codes for an empty answer and for a reset connection.
	if refused.Code != 52 && refused.Code != 56 {
		t.Errorf("the other user got %v", refused)
	}
}

func TestThePagesCookieReachesNoBox(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	app := w.Project("app")
	preview, port := forwardedCookieServer(t, w, app)
	tab := browser.Open(t, w, app)
	for _, address := range []string{"http://127.0.0.1:" + port, "http://localhost:" + port, preview} {
		// The browser comes from the page, as it does by a link, and the box's own script then asks again.
		tab.Go("/boxes")
		tab.Await("main", "web")
		tab.Eval(fmt.Sprintf("void setTimeout(() => location.assign(%q))", address))
		tab.Await("body", "cookies:[")
		want.Equal(t, tab.Eval("document.referrer"), "")
		want.Equal(t, tab.Eval(`fetch("/api/v1/boxes").then(r => r.text())`), "cookies:[]")
	}
}

func TestThePageAsksBeforeItPushesACIDefinition(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	app := w.Project("app")
	origin := w.ServeGitByPath().Publish(app, "app")
	tip := app.Create("x").Sh("touch Jenkinsfile; git add -A; git commit -qm ci; git rev-parse HEAD")
	tab := browser.Open(t, w, app)
	tab.Go("/boxes/x/changes")
	tab.Await("#diff", "Jenkinsfile")

	tab.Eval("void (confirm = (question) => !(window.asked = question).includes('Jenkinsfile'))")
	tab.Click("[data-post$=push]")
	tab.Await("#toast", "was not pushed")
	expect(t, tab.Eval("asked"), "CI DEFINITIONS")
	want.Equal(t, origin.Sh("git branch --list agentbox/x"), "")

	tab.Eval("void (confirm = () => true)")
	tab.Click("[data-post$=push]")
	origin.AwaitRef("agentbox/x", tip)
}
