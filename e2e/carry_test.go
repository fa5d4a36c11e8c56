//go:build e2e

package e2e

import (
	"testing"

	"agentbox/e2e/rig"
)

const carryFile = `replacements:
  hosts: [{from: localhost, to: "{{AGENTBOX_BOX_HOST}}"}]
carry:
  - ./innocent=~/key
  - {src: ~/conf, dest: ~/conf, exclude: [cache, "*.tmp"]}
  - {src: ~/app.conf, dest: "/workspace/new [1].conf", mode: "0600", replaceEnvs: true, rules: [hosts]}
  - {src: ~/app.conf, dest: /workspace/README.md}
  - {src: ~/absent, optional: true}
`

func TestCarryAsksOnceAndKeepsSecretsOutOfGit(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	app := w.Project("app")
	secret := rig.MadeUp("secret")
	w.Home.Write("app.conf", secret+" {{AGENTBOX_BOX_NAME}} {{OTHER}} localhost")
	w.Home.Sh("echo key >private-key; mkdir -p conf/node_modules conf/deep/cache; touch conf/kept conf/a.tmp conf/node_modules/x conf/deep/cache/x; ln -s ~/private-key conf/link")
	app.Write("agentbox.yaml", carryFile)
	app.Sh(`ln -s ~/private-key innocent; printf '\357\273\277local.log\r\nnot-ignored\r\n' >.worktreeinclude; git add -A; git commit -qm carry; echo 1 | tee local.log >other.log`)

	unasked := app.TryAgentbox("create", "-y", "-n", "unasked", "--provider", "local")
	expect(t, unasked.Stderr, "Not carried", "--carry-yes")
	w.Box("unasked").Sh("test ! -e ~/key; test ! -e local.log")

	term := app.Terminal("bash", "--norc")
	term.Resize(200, 30)
	term.Enter("agentbox create -n asked --provider local; echo exit-$?")
	term.Await("Copy them?")
	expect(t, term.Screen(), "private-key → /home/vscode/key (4 B)", "local.log → /workspace/local.log")
	term.Enter("y")
	term.Await("exit-0")
	expect(t, term.Screen(), "conf: node_modules")

	box := app.Create("later")
	got := box.Sh(`cat ~/key new*.conf; echo; stat -c %a new*.conf; ls *.log; cd ~; find conf ! -type d | sort; test ! -e conf/link; cd /workspace; git status --short`)
	if want := "key\n" + secret + " later {{OTHER}} later.localhost\n600\nlocal.log\nconf/kept\nconf/link"; got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	box.Sh("echo work >work.txt; git add -f new*.conf")
	app.Agentbox("destroy", "-y", "later")
	app.Sh("git grep -q work $(git rev-list --glob=refs/agentbox-saved) -- work.txt; ! git cat-file --batch-all-objects --batch | grep -aq " + secret)

	// The link now points at another file, so the earlier approval does not apply.
	app.Sh("ln -sf ~/app.conf innocent")
	app.Create("changed").Sh("test ! -e ~/key")
}

func TestCarryAsRoot(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "docker")
	app := w.Project("app")
	w.Home.Write("ca.pem", "certificate")
	app.Write("agentbox.yaml", "carry: [{src: ~/ca.pem, dest: /etc/deep/ca.pem, user: 0, mode: 0o640}, ~/ca.pem=/opt/mine/ca.pem]")
	expect(t, app.Create("x", "--carry-yes").Sh("stat -c '%u %a' /etc/deep/ca.pem; cat /opt/mine/ca.pem"), "0 640\ncertificate")
}
