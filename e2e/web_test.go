//go:build full

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"agentbox/e2e/browser"
	"agentbox/e2e/rig"
	"agentbox/e2e/rig/want"
)

const markup = `<img src=x onerror=alert(1)>`

func TestWebInABrowser(t *testing.T) {
	t.Parallel()
	w, _, app := withAgents(t, "local")
	w.Timeout *= 3
	app.Write("agentbox.yaml", `services: {web: {command: [node, -e, 'http.createServer((q, a) => a.end("cookies: " + q.headers.cookie)).listen(3000, () => console.log("up"))'], expose: {port: 3000}}}`)
	origin := w.ServeGitOverHTTP().Publish(app, "app")
	tab := browser.Open(t, w, app)
	const row = "#rows.armed .selected"

	tab.Await("#rows", "Nothing needs you")
	tab.Click("[data-opens=task]")
	tab.Type("Greet @@sh echo '" + markup + "' >'<b>.txt' @@say Is " + markup + " right?")
	tab.Click("#task .primary")
	tab.Await(row, "Done", "Is "+markup+" right?")
	tab.Await("#beside", "<b>.txt", "+"+markup)
	want.Equal(t, tab.Eval(`document.querySelectorAll("main img, #beside b").length`), "0")

	tab.Type("1")
	tab.Await("#toast", "is urgent")
	tab.Await(row+" option[selected][value=urgent]", "Urgent")
	tab.Type("r@@sh git add -A; git commit -m Greet; git push origin HEAD:refs/heads/other; git push origin HEAD:main @@say Pushed.\r")
	tab.Await(row, "May it push other")
	tab.Eval(`(window.prompt = () => "not there", "")`)
	tab.Type("N")
	tab.Await(row, "May it push main", "Greet")
	tab.Type("y")
	tab.Await(row, "Pushed.")
	name := w.Boxes()[0].Name
	origin.AwaitRef("main", app.Sh("git rev-parse agentbox/"+name))

	tab.Type("a")
	tab.Await("#terminal", "Pushed.")
	tab.Type("@@say Typed it")
	tab.Await("#terminal", "Typed it")
	tab.Do(chromedp.Reload())
	tab.Await("#terminal", "Typed it")
	tab.Type("\r")
	tab.Await("#terminal", "● Typed it")

	tab.Resize(390, 800, "dark")
	visit := func(page, selector string, texts ...string) {
		t.Helper()
		tab.Go(strings.ReplaceAll(page, "BOX", "boxes/"+name))
		tab.Await(selector, texts...)
		want.Equal(t, page+" "+tab.Eval("document.documentElement.scrollWidth"), page+" 390")
	}
	visit("/BOX/conversation", "#talk", "Pushed.", "Bash git add", "Typed it")
	visit("/BOX/files", "#names", "README.md", "<b>.txt")
	tab.Do(chromedp.SetUploadFiles(chromedp.CSS("[data-upload]"), []string{w.Home.Write("a b.txt", "sent")}))
	tab.Await("#names", "a b.txt")
	want.Equal(t, tab.Eval(`fetch(document.querySelector("a[href$='b.txt']").href).then(r => r.text())`), "sent")
	for _, wrongType := range []string{"file?path=src", "files?path=README.md"} {
		address := tab.Root + "/api/v1/boxes/" + name + "/" + wrongType
		want.Equal(t, tab.Eval(fmt.Sprintf(`fetch(%q).then(r => String(r.status))`, address)), "400")
	}

	visit("/BOX/changes", "#diff", "2 files changed", "+sent")
	tab.Click("[data-opens=commit]")
	tab.Click("#commit .primary")
	tab.Await("#toast", "Committed 1 file")
	tab.Click("[data-post$=push]")
	tab.Await("#toast", "Pushed")
	want.Equal(t, origin.Sh("git show 'agentbox/"+name+":a b.txt'"), "sent")
	tab.Click("[data-post$=merge]")
	tab.Await("#toast", "Merged 2 commits")

	// The box's own page gets no cookie, and cannot act.
	visit("/BOX/services", "#units pre", "up")
	tab.Go(tab.Eval(`document.getElementById("preview").href`))
	tab.Await("body", "cookies: undefined")
	api := tab.Root + "/api/v1/boxes/" + name
	want.Equal(t, tab.Eval(fmt.Sprintf(`fetch(%q, {credentials: "include"}).catch(() => "refused")`, api)), "refused")
	tab.Eval(fmt.Sprintf(`fetch(%q, {method: "POST", mode: "no-cors", credentials: "include"}).catch(() => "")`, api+"/stop"))
	want.Equal(t, w.Box(name).Status().State, "running")

	visit("/usage", "main", "tokens in the last 30 days", name)
	visit("/audit", "#events", "approved", "the user said no: not there")
	visit("/BOX/files", "#head", "running")
	tab.Click("[data-post$=stop]")
	tab.Await("#page-error", "This box is stopped")
	tab.Click("#page-error button")
	tab.Await("#names", "README.md")
	tab.Click("[data-post$=destroy]")
	tab.Await("#rows", "Nothing needs you")
	want.Equal(t, len(w.Boxes()), 0)
	w.ExpectQuietRelay()
}

func TestWebSendsAConflictBackAndOpensAPullRequest(t *testing.T) {
	t.Parallel()
	w, model, app := withAgents(t, "local")
	w.Timeout *= 3
	api := serveGitHub(t, w)
	origin := w.ServeGitOverHTTP().Publish(app, "me/app")
	model.On("refs/host/HEAD", "sh git merge -q -X ours --no-edit refs/host/HEAD", "say Resolved.")
	app.Sh("echo private >>src/greet.sh; echo draft >draft.txt; git add draft.txt")
	app.Agentbox("claude", "-n", "x", "-i", "@@sh echo box >README.md; git commit -qm Box README.md src @@say Done.")
	app.Agentbox("queue", "wait")
	before := app.Sh("echo host >README.md; git commit -qm Host README.md; git status --porcelain; git rev-parse HEAD")

	tab := browser.Open(t, w, app)
	tab.Go("/boxes/x/changes")
	tab.Await("#diff", "+box", "which the box's commits contain", "+private")
	w.Box("x").Sh("echo unseen >new.txt")
	tab.Click("[data-post$=merge]")
	tab.Await("#toast", "changed since you looked")
	tab.Await("#diff", "+unseen")
	tab.Click("[data-post$=merge]")
	tab.Await("#toast", "Sent back to x")
	want.Equal(t, app.Sh("git status --porcelain; git rev-parse HEAD"), before)
	awaitSh(t, app, "git merge-base --is-ancestor HEAD agentbox/x")

	// The box has changed, so the user must review its new state before the pull request.
	app.Agentbox("queue", "wait")
	tab.Go("/boxes/x/changes")
	tab.Await("#diff", "-host", "+box")
	tab.Click("[data-opens=pull]")
	tab.Type("From the page")
	tab.Click("#pull [name=draft]")
	tab.Click("#pull .primary")
	tab.Await("#toast", "Opened a pull request")
	expect(t, tab.Eval(`document.querySelector("#toast a").href`), "/me/app/pull/1")
	expect(t, api.written(), "title:From the page", "draft:true", "headRefName:agentbox/x")
	origin.AwaitRef("agentbox/x", app.Sh("git rev-parse agentbox/x"))
}

func TestWebLoadsLargeThingsInPages(t *testing.T) {
	t.Parallel()
	w, _, app := withAgents(t, "local")
	app.Agentbox("run", "-n", "big", "--prompt", "Hello")
	w.Box("big").Sh(`git mv README.md moved; for i in $(seq 1001 5998); do echo $i >f$i; done; seq 500000 >long
		padding=$(printf %05000d 0); talk=$(ls ~/.claude/projects/*/*.jsonl)
		for i in $(seq 9999); do echo '{"type":"assistant","message":{"role":"assistant","content":[{"type":"text","text":"'$i $padding'"}]}}'; done >>$talk`)
	origin, key := browser.Serve(t, app)
	get := func(route string) rig.Result {
		return app.Try("curl", "-sS", "--fail-with-body", "-H", "Authorization: Bearer "+key, origin+"/api/v1/boxes/big/"+route)
	}
	type page struct {
		Page, Pages, Total int
		Entries            []struct{ Text string }
		Files              []struct {
			Path, From, Patch string
			Cut               bool
		}
	}
	var changes, last, first page
	get("changes?page=200").JSON(&changes)
	want.Equal(t, fmt.Sprint(changes.Total, changes.Pages, len(changes.Files)), "5000 200 25")
	expect(t, changes.Files[0].Patch, "+5976")
	want.Equal(t, fmt.Sprint(changes.Files[23].Cut, " ", changes.Files[24].From), "true README.md")
	get("conversation").JSON(&last)
	want.Equal(t, fmt.Sprintf("%d %d %.4s", last.Page, len(last.Entries), last.Entries[0].Text), "101 1 9999")
	get("conversation?page=1").JSON(&first)
	want.Equal(t, fmt.Sprint(len(first.Entries), " ", first.Entries[0].Text), "100 Hello")
	want.Equal(t, get("file?path=../../etc/passwd").Code, 22)
}

func TestWebOverTLS(t *testing.T) {
	t.Parallel()
	home := rig.NewWorldOn(t, "local").Home
	home.Sh("openssl req -x509 -newkey ed25519 -nodes -keyout key -out cert -subj /CN=test -addext subjectAltName=IP:127.0.0.1")
	origin, key := browser.Serve(t, home, "--tls-cert", "cert", "--tls-key", "key")
	expect(t, origin, "https://127.0.0.1:")
	want.Equal(t, home.Run("curl", "-sS", "--cacert", "cert", "-H", "Authorization: Bearer "+key, origin+"/api/v1/boxes"), "[]")
	want.Equal(t, home.Run("curl", "-sS", "--cacert", "cert", "-o", "/dev/null", "-w", "%{http_code}", origin+"/api/v1/boxes"), "401")
}
