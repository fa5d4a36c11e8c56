//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/want"
)

// remoteHooks do to a push what the name of its branch says. They hold a branch until a file of its name appears.
var remoteHooks = map[string]string{
	"update": `name=${1##*/}
		case $name in
		refused) exit 1;;
		lost-before) kill -KILL $PPID; exit 1;;
		held-*) touch "$name.waiting"; until [ -e "$name" ] || [ ! -e "$PWD" ]; do sleep 0.05; done; echo released;;
		esac`,
	"reference-transaction": `if [ $1 = committed ] && grep -q lost-after; then kill -KILL $PPID; fi`,
}

func TestAuditSaysWhatBecameOfAPush(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	app := w.Project("app")
	origin := w.ServeGitByPath().Publish(app, "app")
	for name, script := range remoteHooks {
		origin.Write("hooks/"+name, "#!/bin/sh\n"+script+"\n")
	}
	app.Agentbox("config", "set", "box.autoApproveHostActions", "true")
	box := app.Create("x")
	commit := box.Sh(commitFunction + "commit one")

	// expectResult waits for the one result that the log has for a branch.
	expectResult := func(branch, result string) {
		t.Helper()
		var results []string
		rig.Eventually(t, func() error {
			var events []struct{ Action, Outcome string }
			app.TryAgentbox("audit", "x", "--json").JSON(&events)
			for _, e := range events {
				if e.Outcome != "allowed" && slices.Contains(strings.Fields(e.Action), branch) {
					results = append(results, e.Outcome)
				}
			}
			if results == nil {
				return fmt.Errorf("no result for %s in %v", branch, events)
			}
			return nil
		})
		want.Equal(t, strings.Join(results, " "), result)
		if result == "done" {
			origin.AwaitRef(branch, commit)
		}
	}
	// hold starts a push, and returns once the remote holds it.
	hold := func(branch string) *exec.Cmd {
		t.Helper()
		push := app.Command("agentbox", "shell", "--", "sh", "-c", "echo $$ >/tmp/pid; exec git push origin HEAD:refs/heads/"+branch)
		push.Stderr = &strings.Builder{}
		want.OK(t, push.Start())
		rig.Eventually(t, func() error {
			_, err := os.Stat(origin.Join(branch + ".waiting"))
			return err
		})
		return push
	}

	box.TrySh("git push origin HEAD:refs/heads/taken HEAD:refs/heads/refused").Fails(1, "hook declined")
	expectResult("taken", "done")
	expectResult("refused", "failed")

	box.Sh("git push origin HEAD:refs/heads/lost-after")
	expectResult("lost-after", "done")
	box.TrySh("git push origin HEAD:refs/heads/lost-before").Fails(1, "may or may not have arrived")
	expectResult("lost-before", "unknown")

	push := hold("held-killed")
	box.Sh("kill -KILL -$(cat /tmp/pid)")
	want.Says(t, push.Wait(), "137")
	origin.Write("held-killed", "")
	expectResult("held-killed", "done")

	push = hold("held-destroyed")
	app.Agentbox("destroy", "-y")
	want.Says(t, push.Wait(), "exit status 1")
	expect(t, fmt.Sprint(push.Stderr), "box x was destroyed", "agentbox restore x")
	origin.Write("held-destroyed", "")
	expectResult("held-destroyed", "done")
	w.ExpectQuietRelay()
}
