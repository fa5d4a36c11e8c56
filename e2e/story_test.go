//go:build e2e

package e2e

import (
	"encoding/base64"
	"slices"
	"strings"
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/mockmodel"
)

const uncommittedWork = `
	echo 'staged line' >>README.md; git add README.md
	echo 'unstaged line' >>src/greet.sh
	echo 'untracked line' >notes.txt
	echo 'ignored line' >debug.log`

// hostState is all that a box must leave as it was.
const hostState = `GIT_OPTIONAL_LOCKS=0 git status --porcelain=v2 --branch; cksum .git/index .git/config; git stash list`

func TestStory(t *testing.T) {
	t.Parallel()
	rig.OnProviders(t, func(t *testing.T, w *rig.World) {
		tellStory(t, w)
		w.ExpectQuietRelay()
	})
}

// tellStory leaves two boxes: "story", whose agent has pushed, and "open", whose agent waits at its prompt.
func tellStory(t *testing.T, w *rig.World) {
	w.InstallAgents()
	model := w.ServeModel()
	forge := w.ServeGitOverHTTP()
	app := w.Project("app")
	origin := forge.Publish(app, "app")
	app.Sh(uncommittedWork)
	work := app.Sh("git status --short")
	before := app.Sh(hostState)

	answer := app.Agentbox("claude", "-y", "-n", "story", "--provider", w.Provider, "--", "-p",
		"@@sh echo status:; git status --short @@sh git add -A && git commit -m 'Finish the work' @@sh git push @@say It is pushed.")
	box := w.Box("story")

	if answer != "It is pushed." {
		t.Errorf("the output is %q, not the agent's answer", answer)
	}
	if !model.Received(mockmodel.Result, "status:\n"+work) {
		t.Errorf("the agent did not see the uncommitted work:\n%s", work)
	}
	for _, request := range model.Requests() {
		if key := request.Header.Get("X-Api-Key"); key != model.Key {
			t.Errorf("%s reached the model with the key %q, not the user's", request.Path, key)
		}
	}

	commit := box.Sh("git rev-parse HEAD")
	app.AwaitRef("agentbox/story", commit)
	origin.AwaitRef("agentbox/story", commit)
	want := "Finish the work, by Test User\n\nREADME.md\nnotes.txt\nsrc/greet.sh"
	if got := app.Sh("git show --name-only --format='%s, by %an' agentbox/story"); got != want {
		t.Errorf("the commit is\n%s\nwant\n%s", got, want)
	}
	if after := app.Sh(hostState); after != before {
		t.Errorf("the host's checkout changed from\n%s\nto\n%s", before, after)
	}

	// With an agent running, so that the search covers its environment too.
	app.Agentbox("claude", "-y", "-d", "-n", "open", "--provider", w.Provider)
	asHeader := base64.StdEncoding.EncodeToString([]byte("me:" + forge.Secret))
	secrets := append(accountTokens(w), model.Key, forge.Secret, asHeader)
	expectNowhere(t, box, secrets...)
	expectNowhere(t, w.Box("open"), secrets...)
}

// accountTokens are the secrets that let the world's user in at a cloud.
func accountTokens(w *rig.World) (tokens []string) {
	for _, variable := range w.Environ() {
		if name, value, _ := strings.Cut(variable, "="); strings.HasSuffix(name, "_TOKEN") || name == "DAYTONA_API_KEY" {
			tokens = append(tokens, value)
		}
	}
	return tokens
}

// expectNowhere searches the box for secrets, along with decoys that prove the search can find one.
func expectNowhere(t *testing.T, box rig.Box, secrets ...string) {
	t.Helper()
	decoy := rig.MadeUp("decoy")
	holder := box.Sh("echo " + decoy + " >~/.decoy; DECOY=" + decoy + " setsid sleep 600 </dev/null >/dev/null 2>&1 & echo $!")
	want := []string{"/home/vscode/.decoy", "/proc/" + holder + "/environ"}
	if found := box.Search(append(secrets, decoy)...); !slices.Equal(found, want) {
		t.Errorf("want only the decoys in %v, but found something in:\n%s", want, strings.Join(found, "\n"))
	}
}

func TestHeadlessAgentExitsWithItsCode(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	w.InstallAgents()
	w.ServeModel()
	result := w.Project("app").TryAgentbox("claude", "-y", "--provider", w.Provider, "--", "-p", "@@fail 400")
	if result.Code != 1 || !strings.Contains(result.Stdout, "mock 400") {
		t.Errorf("want the agent's own failure, but %v", result)
	}
}

func TestAgentOpensAtItsPromptAndOutlivesDetach(t *testing.T) {
	t.Parallel()
	rig.OnProviders(t, func(t *testing.T, w *rig.World) {
		w.InstallAgents()
		w.ServeModel()
		term := w.Project("app").Sub("src").Terminal("bash", "--norc")

		term.Enter("agentbox claude -y -n talk --provider " + w.Provider + "; echo exit-$?")
		term.Await("bypass permissions on")
		term.Paste("@@sh echo $PWD >/tmp/where @@say Noted, thanks")
		term.Press("Enter")
		term.Await("● Noted, thanks")
		w.Box("talk").Sh(`test "$(cat /tmp/where)" = /workspace/src`)

		term.Press("C-a", "d")
		term.Await("exit-0")
		term.Enter("clear; echo cleared-$?; read; agentbox attach talk")
		term.Await("cleared-0")
		term.Press("Enter")
		term.Await("● Noted, thanks")
		if asked := w.Home.Agentbox("audit", "talk"); asked != "" {
			t.Errorf("an agent that was left alone used the relay:\n%s", asked)
		}
		w.ExpectQuietRelay()
	})
}
