//go:build e2e

package e2e

import (
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/want"
)

const needsEnvFile = `tasks:
  migrate: {command: test -e .env}
services:
  dev:
    command: . ./.env && echo "$KEY" >~/key && echo up && exec sleep 600
    restart: never
    ready_when: {log_match: up, interval_ms: 50}
`

func TestEnvFilesAreNamedChosenAndRefreshed(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	app := w.Project("app")
	w.ServeGitByPath().Publish(app, "app")
	secret := rig.MadeUp("secret")
	app.Write("agentbox.yaml", needsEnvFile)
	app.Sh("echo '.env*' >>.gitignore; git add -A; git commit -qm set-up; echo KEY=first >.env; echo host >.env.local; echo host >.env.test")

	created := app.TryAgentbox("create", "-y", "-n", "x", "--provider", "local")
	expect(t, created.Stderr, ".env, .env.local and .env.test", "agentbox init --env")
	box := w.Box("x")
	box.Sh("test ! -e .env; ! agentbox-ctl wait-ready; git rm -q .gitignore; git commit -qm 'ignore nothing'")

	app.TryAgentbox("wait", "x").Fails(1, "did not get .env, .env.local and .env.test", "agentbox init --env")

	term := app.Terminal("bash", "--norc")
	term.Resize(200, 40)
	term.Enter("agentbox init --env; echo first-$?")
	term.Await("Which env files")
	term.Press("Enter")
	term.Await("Nothing is ticked")
	term.Press("n")
	term.Await("Which env files")
	term.Press("Space", "Down", "Space", "Down", "Space", "Enter")
	term.Await("first-0")
	expect(t, term.Screen(), "x: added .env, .env.local and .env.test; restarted migrate and dev.")
	want.Equal(t, box.Sh("agentbox-ctl wait-ready >/dev/null; cat ~/key; git status --short -- '.env*'"), "first")

	// Both sides change .env.local, only the host changes .env, and .env.test is no longer chosen.
	box.Sh("echo box >.env.local")
	app.Sh("echo KEY=" + secret + " >.env; echo changed >.env.local")
	term.Enter("clear; agentbox init --env; echo second-$?")
	term.Await("Which env files")
	term.Await("Running boxes lose")
	term.Press("Down", "Down", "Space", "Enter")
	term.Await("has its own changes in .env.local")
	term.Enter("n")
	term.Await("second-0")
	expect(t, term.Screen(), "x: updated .env; removed .env.test; restarted dev.")
	want.Equal(t, box.Sh("agentbox-ctl wait-ready >/dev/null; cat ~/key .env.local; test ! -e .env.test"), secret+"\nbox")

	box.Sh("cp .env copy; git add copy; git commit -qm copy")
	expect(t, app.TryAgentbox("git", "push", "x").Stderr, "a copy of the carried file .env")

	app.Agentbox("stop", "x")
	expect(t, app.TryAgentbox("init", "--env").Stderr, "x is stopped", "(.env.local)")

	// The box's edit is older than the last refresh, and is still its work.
	app.Agentbox("destroy", "-y", "x")
	app.Agentbox("restore", "x")
	want.Equal(t, box.Sh("cat .env .env.local; test ! -e .env.test"), "KEY="+secret+"\nbox")
}
