//go:build e2e

package e2e

import (
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"agentbox/e2e/rig"
)

// fetch gets a page as a browser would, which resolves every name under localhost to loopback.
func fetch(t *testing.T, address string) string {
	t.Helper()
	u, err := url.Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	request, _ := http.NewRequest(http.MethodGet, "http://127.0.0.1:"+u.Port(), nil)
	request.Host = u.Host
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return string(body)
}

func TestWizardSetsUpANodeProject(t *testing.T) {
	t.Parallel()
	rig.OnProviders(t, func(t *testing.T, w *rig.World) {
		w.InstallAgents()
		app := w.Project("app")
		app.Write("greeting/package.json", `{"name": "greeting", "version": "1.0.0"}`)
		app.Write("greeting/index.js", `module.exports = "hello from "`)
		app.Write("server.js", `require("http").createServer((_, out) => out.end(require("greeting") + process.env.AGENTBOX_BOX_NAME)).listen(4567)`)
		app.Write("package.json", `{"name": "app", "dependencies": {"greeting": "file:greeting"},
			"scripts": {"dev": "node server.js", "postinstall": "echo $AGENTBOX_BOX_NAME >>node_modules/installs"}}`)
		app.Write(".npmrc", "audit=false\nfund=false\nupdate-notifier=false\npackage-lock=false\n")
		app.Sh("printf 'node_modules\n.env\n' >>.gitignore; git add -A; git commit -qm app; echo CHOSEN=1 >.env; echo LEFT=1 >src/.env")
		w.Setenv("BROWSER", w.Home.Write("browser", "#!/bin/sh\necho \"$1\" >~/opened\n"))
		// The draft guesses port 3000.
		w.ServeModel().On("Finish /workspace/agentbox.yaml",
			"sh sed -i s/3000/4567/ agentbox.yaml", "sh agentbox-ctl validate && agentbox-ctl reload && agentbox-ctl wait-ready", "say The port was wrong.")

		term := app.Terminal("bash", "--norc")
		term.Resize(120, 60)
		term.Enter("agentbox create -n first --provider " + w.Provider + "; echo exit-$?")
		term.Await("src/.env")
		term.Press("Space", "Enter")
		for _, question := range []string{"Set this project up", "Bring agentbox.yaml to this folder?", "Take a checkpoint?"} {
			term.Await(question)
			term.Press("Enter")
		}
		term.Await("exit-0")
		expect(t, term.Screen(), "The port was wrong.")
		expect(t, app.Sh("cat agentbox.yaml"), "port: 4567")
		expect(t, fetch(t, strings.TrimSpace(w.Home.Sh("cat opened"))), "hello from first")

		second := app.Create("second")
		app.Agentbox("wait", "second")
		expect(t, fetch(t, app.Agentbox("url", "second", "--print")), "hello from second")
		if got := second.Sh("cat node_modules/installs .env; test ! -e src/.env; test ! -e ~/.claude/projects; git status --short"); got != "first\nCHOSEN=1\n?? agentbox.yaml" {
			t.Errorf("the second box has %q", got)
		}
	})
}

func TestInitReplacesAnInvalidFile(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	app := w.Project("app")
	app.Write("Procfile", "worker: sleep 1000\n")
	app.Write("agentbox.yaml", "servces: [\n")

	term := app.Terminal("bash", "--norc")
	term.Resize(120, 60)
	term.Enter("agentbox init --force --provider local; echo exit-$?")
	for _, question := range []string{"Bring agentbox.yaml to this folder?", "Take a checkpoint?"} {
		term.Await(question)
		term.Press("Enter")
	}
	term.Await("exit-0")
	expect(t, app.Sh("agentbox validate; cat agentbox.yaml"), "worker:")
}
