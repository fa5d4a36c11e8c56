//go:build e2e

package e2e

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/want"
)

func TestQueryOfARemoteStaysOnTheHost(t *testing.T) {
	t.Parallel()
	const token = "made-up-query-token"
	var sent atomic.Int32
	forge := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.RawQuery, token) {
			sent.Add(1)
		}
		http.Error(w, "nothing at "+r.RequestURI, http.StatusNotFound)
	}))
	defer forge.Close()

	w := rig.NewWorldOn(t, "local")
	app := w.Project("app")
	app.Sh(strings.NewReplacer("URL", forge.URL, "TOKEN", token).Replace(`
		git remote add origin 'URL/app.git?token=TOKEN'; git remote set-url --push origin 'URL/push.git?token=TOKEN#TOKEN'
		git remote add short short:; git config 'url.URL/short.git?token=TOKEN.insteadOf' short:
		git config submodule.lib.url 'URL/lib.git?token=TOKEN'; git config lfs.url 'URL/lfs?token=TOKEN'
		git checkout -qb theirs; git commit -q --allow-empty -m theirs; git checkout -q -
		git merge -q --no-ff --no-commit -m "Merge branch 'main' of URL/app.git?token=TOKEN" theirs`))
	box := app.Create("x")
	want.Equal(t, box.Sh("git remote get-url origin"), forge.URL+"/app.git")

	var printed string
	for _, command := range []string{"git fetch origin", "git push origin", "git fetch short", "git ls-remote " + forge.URL + "/lib.git"} {
		before := sent.Load()
		result := box.TrySh(command)
		result.Fails(128, "not found")
		if sent.Load() == before {
			t.Errorf("the host did not send the query for %s", command)
		}
		printed += result.String()
	}
	app.Run("git", "remote", "set-url", "--add", "--push", "origin", forge.URL+"/push.git?repository=other")
	box.TrySh("git push origin").Fails(128, "differ only in their query")
	printed += app.TryAgentbox("git", "push").String() + app.Agentbox("audit", "--all", "--json") + app.Agentbox("status", "--json")
	if strings.Contains(printed, token) {
		t.Errorf("the token is in:\n%s", printed)
	}
	expectNowhere(t, box, token)
	box.Destroy()
	want.Equal(t, w.Home.Sh("grep -rls -D skip "+token+` "${AGENTBOX_HOME:-.agentbox}" || true`), "")
}
