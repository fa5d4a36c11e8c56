//go:build e2e

package e2e

import (
	"os"
	"strings"
	"testing"

	"agentbox/e2e/rig"
)

const forgetHelper = `git config --global --remove-section "credential.$1"`

func expectFetchAndPush(box rig.Box, origin rig.Dir) {
	origin.AwaitRef("agentbox/"+box.Name, box.Sh(commitFile("mine")+"; git fetch -q; git push -q"))
}

func TestHostAuthenticatesByIncludeIfAndInsteadOf(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	app := w.Project("app")
	forge := w.ServeGitOverHTTP()
	origin := forge.Publish(app, "app")
	app.Sh(`mv ~/.gitconfig ~/work.gitconfig
		git config --global includeIf.gitdir:~/app/.path '~/work.gitconfig'
		git config --global url.` + forge.URL + `/.insteadOf work:
		git remote set-url origin work:app.git`)
	expectFetchAndPush(app.Create("x"), origin)
}

func TestTokenInTheURLStaysOnTheHost(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	app := w.Project("app")
	forge := w.ServeGitOverHTTP()
	origin := forge.Publish(app, "app")
	app.Run("sh", "-c", forgetHelper, "-", forge.URL)
	at := func(credentials string) string {
		return strings.Replace(forge.URL, "://", "://"+credentials+"@", 1) + "/app.git"
	}
	app.Run("git", "remote", "set-url", "origin", at("me:"+forge.Secret))
	box := app.Create("x")
	expectFetchAndPush(box, origin)

	origin.Sh("mv ../app.git ../moved.git")
	gone := box.TrySh("git fetch || git push")
	gone.Fails(128, "not found")
	// If the token is the URL's user name, git prints it in its password prompt.
	app.Run("git", "remote", "set-url", "origin", at(forge.Secret))
	prompted := box.TrySh("git fetch || git push")
	prompted.Fails(128, "the relay cannot answer")

	if printed := gone.String() + prompted.String() + app.Agentbox("audit", "--all", "--json"); strings.Contains(printed, forge.Secret) {
		t.Errorf("the token is in:\n%s", printed)
	}
	expectNowhere(t, box, forge.Secret)
}

func TestLockedKeyFailsUntilItIsInTheAgent(t *testing.T) {
	t.Parallel()
	rig.Need(t, "ssh-agent", "ssh-add")
	w := rig.NewWorldOn(t, "local")
	app := w.Project("app")
	forge := w.ServeGitOverSSH()
	keys := w.Root.Sub("ssh")
	origin := forge.Publish(app, "app")
	keys.Sh("cp user_key unlocked; ssh-keygen -q -p -a 1 -N made-up -f user_key; sed -i.old /BatchMode/d ssh_config")
	box := app.Create("x")
	box.TrySh("git fetch").Fails(128, "Permission denied", "the relay cannot answer")
	box.TrySh("git push").Fails(128, "Permission denied", "the relay cannot answer")

	agent := keys.Command("ssh-agent", "-D", "-a", keys.Join("agent"))
	if err := agent.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = agent.Process.Kill()
		_ = agent.Wait()
	})
	rig.Eventually(t, func() error { _, err := os.Stat(keys.Join("agent")); return err })
	w.Setenv("SSH_AUTH_SOCK", keys.Join("agent"))
	keys.Run("ssh-add", "-q", "unlocked")
	expectFetchAndPush(box, origin)
}
