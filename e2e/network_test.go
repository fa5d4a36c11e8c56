//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"agentbox/e2e/rig"
)

// serveWord starts a server on the host's loopback, and returns its endpoint.
func serveWord(t *testing.T, word string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, word) }))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// throughProxy is curl without the exception for loopback, which is otherwise the box's own.
const throughProxy = "curl -sS --noproxy '' "

func expectBoxSays(t *testing.T, box rig.Box, script, want string) {
	t.Helper()
	if got := box.Sh(script); !strings.Contains(got, want) {
		t.Errorf("%s: got %q, want %q", script, got, want)
	}
}

// networkOf is the mode and the endpoints that status shows.
func networkOf(w *rig.World, name string) string {
	var status struct {
		Network   string
		Endpoints []string
	}
	w.Home.TryAgentbox("status", name, "--json").JSON(&status)
	return strings.Join(append([]string{status.Network}, status.Endpoints...), " ")
}

func TestRestrictedBoxReachesWhatTheUserNamed(t *testing.T) {
	t.Parallel()
	rig.OnProviders(t, func(t *testing.T, w *rig.World) {
		app := w.Project("app")
		first := serveWord(t, "first")
		second := serveWord(t, "second")
		box := app.Create("held", "--network", "restricted", "--allow-endpoint", first)

		// Some kernels put tunnel devices, which are down, in every namespace.
		const ways = `tail -n +3 /proc/net/dev | cut -d: -f1 | grep -vE 'tunl0|sit0|gre|erspan0|vti0|ip6tnl0'; tail -n +2 /proc/net/route`
		if got := strings.TrimSpace(box.Sh(ways)); got != "lo" {
			t.Fatalf("the box's interfaces and routes are:\n%s", got)
		}
		expectBoxSays(t, box, throughProxy+"'http://"+first+"/path?secret'", "first")
		expectBoxSays(t, box, throughProxy+"--proxytunnel http://"+first, "first")
		expectBoxSays(t, box, throughProxy+second, "`agentbox network allow held "+second+"`")
		box.TrySh(throughProxy+"-v --proxytunnel "+second+" || exit 1").Fails(1, "agentbox network allow held "+second)
		app.Agentbox("network", "allow", second)
		expectBoxSays(t, box, throughProxy+second, "second")
		if w.Provider == "docker" {
			expectBoxSays(t, box, "sudo "+throughProxy+second+" 2>&1 | tr -d '\\n' | sed 's/^/</'", "<second")
		}

		var events []struct{ Outcome, Action string }
		app.TryAgentbox("network", "log", "--json").JSON(&events)
		want := []struct{ Outcome, Action string }{{"allowed", first}, {"refused", second}, {"allowed", second}}
		if got := slices.Compact(events); !slices.Equal(got, want) {
			t.Errorf("the log has %v, want %v", got, want)
		}
		if got := networkOf(w, "held"); got != "restricted "+first+" "+second {
			t.Errorf("status shows %q", got)
		}
	})
}

func TestAgentAndGitWorkWithNoNetwork(t *testing.T) {
	t.Parallel()
	rig.OnProviders(t, func(t *testing.T, w *rig.World) {
		w.InstallAgents()
		w.ServeModel()
		app := w.Project("app")
		endpoint := serveWord(t, "unused")
		origin := w.ServeGitOverHTTP().Publish(app, "app")

		answer := app.Agentbox("claude", "-y", "-n", "alone", "--provider", w.Provider, "--network", "none", "--allow-endpoint", endpoint,
			"--", "-p", "@@sh git commit --allow-empty -m Alone && git push @@say Pushed.")
		if answer != "Pushed." {
			t.Errorf("the agent said %q", answer)
		}
		origin.AwaitRef("agentbox/alone", w.Box("alone").Sh("git rev-parse HEAD"))
		if log := app.Agentbox("audit", "--all"); !strings.Contains(log, "anthropic POST /v1/messages: 200") {
			t.Errorf("no model call is in:\n%s", log)
		}

		app.Agentbox("fork", "--box", "alone", "-y", "-d", "-n", "twin")
		if got := networkOf(w, "twin"); got != "none "+endpoint {
			t.Errorf("the twin's network is %q", got)
		}
	})
}

func TestNetworkChoicesThatCannotWorkSayWhy(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "docker")
	app := w.Project("app")
	endpoint := serveWord(t, "unused")
	app.TryAgentbox("create", "--network", "some").Fails(2, "open, restricted or none")
	app.TryAgentbox("create", "--allow-endpoint", "http://"+endpoint).Fails(2, "is no endpoint")
	app.TryAgentbox("create", "-y", "--network", "none", "--docker").Fails(1, "privileged")

	w.Setenv("ANTHROPIC_API_KEY", rig.MadeUp("key"))
	w.Setenv("ANTHROPIC_BASE_URL", "https://model.invalid")
	app.TryAgentbox("claude", "-y", "-d", "--network", "none", "--model-credentials", "box").Fails(1, "--allow-endpoint model.invalid:443")
	if boxes := w.Boxes(); len(boxes) > 0 {
		t.Errorf("refusals left %v", boxes)
	}

	app.Create("free")
	app.TryAgentbox("network", "allow", "fre", endpoint).Fails(1, "there is no box")
}

func TestOnlyTheUsersSettingsChooseTheNetwork(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	app := w.Project("app")
	endpoint := serveWord(t, "named")
	app.Write("agentbox.yaml", "defaults:\n  box: {network: open, allowEndpoints: ['"+serveWord(t, "unnamed")+"']}\n")
	app.Agentbox("config", "set", "box.network", "none")
	app.Agentbox("config", "set", "box.allowEndpoints", "['"+endpoint+"']")
	expectBoxSays(t, app.Create("set"), throughProxy+endpoint, "named")
	if got := networkOf(w, "set"); got != "none "+endpoint {
		t.Errorf("status shows %q", got)
	}
}
