//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"agentbox/e2e/rig"
)

func expectOutput(t *testing.T, got rig.Result, want string) {
	t.Helper()
	if got.OK() != want || got.Stderr != "" {
		t.Errorf("want %q and nothing on standard error, but %v", want, got)
	}
}

func TestSSH(t *testing.T) {
	t.Parallel()
	rig.Need(t, "ssh", "scp", "sftp", "rsync", "ssh-agent")
	rig.OnProviders(t, func(t *testing.T, w *rig.World) {
		w.Setenv("AGENTBOX_HOME", w.Home.Join(`it's 100%h "$x"`))
		app := w.Project("app")
		box := app.Create("My_Box.1")

		expectOutput(t, app.TryAgentbox("ssh", "--", "-F", "/dev/null", "whoami"), "vscode")
		app.TryAgentbox("ssh", "--", "-F", "/dev/null", "echo no >&2; exit 7").Fails(7, "no")
		shell := app.Terminal(w.Binary(), "ssh", "--", "-F", "/dev/null")
		shell.Enter("echo in:$PWD")
		shell.Await("in:/workspace")

		// The tools get no AGENTBOX_HOME, as under an editor, and a config that forwards all it can.
		w.Home.Write("config", app.Agentbox("ssh-config")+"\nHost *\n  ForwardAgent yes\n  ForwardX11 yes\n")
		plain := func(script string) rig.Result {
			return w.Home.TrySh("unset AGENTBOX_HOME; box=my_box.1.agentbox\n" + script)
		}
		expectOutput(t, plain(`ssh -F config -G $box | grep -E '^forward(agent|x11) ' | sort`), "forwardagent no\nforwardx11 no")
		if log := plain(`ssh-agent ssh -F config -v -A $box true 2>&1`).OK(); strings.Contains(log, "agent forwarding") {
			t.Errorf("ssh offered its agent to the box:\n%s", log)
		}

		app.Agentbox("pause")
		expectOutput(t, plain(`head -c 3000000 /dev/urandom > blob; chmod 750 blob
			scp -F config -p blob My_Box.1.agentbox:
			scp -F config -r $box:/workspace/src fetched
			echo 'get blob again' | sftp -F config -b - $box > /dev/null
			cmp blob again; cat fetched/greet.sh`), "echo hello")
		if mode := box.Sh("stat -c %a ~/blob"); mode != "750" {
			t.Errorf("the copy has mode %s", mode)
		}
		expectOutput(t, plain(`rsync -a -e 'ssh -F config' $box:blob synced
			rsync -a -e 'ssh -F config' synced $box:/workspace/
			ssh -F config $box cat /workspace/synced | cmp - blob`), "")

		for _, host := range []string{"localhost", "127.0.0.1"} {
			plain("ssh -F config -v -W "+host+":7787 $box").Fails(255, "model key")
		}
	})
}

func TestCode(t *testing.T) {
	t.Parallel()
	rig.Need(t, "ssh")
	w := rig.NewWorldOn(t, "local")
	w.Setenv("AGENTBOX_HOME", w.Home.Join("state [1]"))
	app := w.Project("app")
	app.Create("Work")
	app.TryAgentbox("code", "--editor", "absent").Fails(1, "found no editor")

	// The editor is a stand-in that says what it was asked to open.
	w.Root.Write("bin/code", "#!/bin/sh\necho \"$@\"\n")
	w.AddPath(w.Root.Join("bin"))
	const own = "Host *\n  ForwardAgent yes"
	w.Home.Write("dotfiles/ssh", own)
	w.Home.Sh("mkdir .ssh; ln -s ../dotfiles/ssh .ssh/config; chmod 640 dotfiles/ssh")

	app.TryAgentbox("code").Fails(1, "--edit-ssh-config")
	asked := app.Terminal(w.Binary(), "code")
	asked.Await("Add the line?")
	asked.Enter("n")
	asked.Await("--edit-ssh-config")
	expectOutput(t, w.Home.TrySh("cat .ssh/config"), own)

	asked = app.Terminal(w.Binary(), "code")
	asked.Await("Add the line?")
	asked.Enter("y")
	asked.Await("--folder-uri vscode-remote://ssh-remote+work.agentbox/workspace")
	app.Agentbox("code")
	expectOutput(t, w.Home.TrySh("test -L .ssh/config; stat -c %a dotfiles/ssh; tail -n +3 dotfiles/ssh"), "640\n"+own)
	expectOutput(t, w.Home.TrySh("ssh -F .ssh/config work.agentbox whoami"), "vscode")

	w.Home.Sh("rm -r .ssh")
	app.Agentbox("code", "--edit-ssh-config")
	expectOutput(t, w.Home.TrySh("stat -c %a .ssh .ssh/config; ssh -F .ssh/config work.agentbox whoami"), "700\n600\nvscode")
}
