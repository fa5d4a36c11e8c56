//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/want"
)

func TestDamagedRecordsBlockNoCommandAboutTheOthers(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	app := w.Project("app")
	damaged := app.Create("damaged")
	commit := damaged.Sh(commitFunction + "commit precious")
	forgotten := app.Create("forgotten").Status().ID
	app.Agentbox("checkpoint", "create", "damaged", "--name", "kept")
	record := "~/.agentbox/state/" + damaged.Status().ID + ".json"
	app.Agentbox("relay", "stop")
	app.Sh(`mkdir -p ~/backup ~/.agentbox/{usage,answers}; cp ` + record + ` ~/.agentbox/checkpoints/*.json ~/backup
		rm ~/.agentbox/state/` + forgotten + `.json; echo '{}' >` + record + `; truncate -s 0 ~/.agentbox/checkpoints/*.json
		echo null >~/.agentbox/usage/0123456789ab.json
		echo '{"ver' >~/.agentbox/answers/$(printf %s "$PWD" | sha256sum | cut -c1-16).json`)

	app.AwaitRef("agentbox/good", app.Create("good").Sh(commitFunction+"commit good"))
	want.Equal(t, listed(app), "good")
	expect(t, app.TryAgentbox("ls").Stderr, "is damaged", "or delete it")
	for _, command := range []string{"inbox --json", "queue list", "usage", "checkpoint ls", "status", "prune -y"} {
		app.Agentbox(strings.Fields(command)...)
	}

	// Prune has removed what had no record, and nothing of what has one that cannot be read.
	app.Sh(`test -z "$(git for-each-ref refs/agentbox/forgotten)"; test ! -e ~/.agentbox/providers/local/` + forgotten + `
		for file in $(cd ~/backup; ls); do cp ~/backup/$file ~/.agentbox/*/$file; done`)
	want.Equal(t, app.Sh("git rev-parse refs/agentbox/damaged/HEAD"), commit)
	want.Equal(t, damaged.Sh("git rev-parse HEAD"), commit)
	app.Create("again", "--snapshot", "kept")
}
