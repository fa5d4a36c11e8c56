//go:build privileged

package e2e

import (
	"testing"

	"agentbox/e2e/rig"
)

// importImage makes the image "tiny" out of the box's own Perl, since there is no registry to pull from.
// Its server answers with the number of times that its container has started.
const importImage = `cd "$(mktemp -d)"
cat >serve <<'END'
open(F, ">>/starts"); print F "x"; close(F);
$SIG{TERM} = sub { exit };
socket(S, 2, 1, 0) && bind(S, pack("Snx12", 2, 80)) && listen(S, 5) or die $!;
while (accept(C, S)) { print C -s "/starts"; close(C) }
END
cp --parents /usr/bin/perl $(ldd /usr/bin/perl | grep -o '/[^ ]*') .
tar -c . | docker import --change 'CMD ["/usr/bin/perl", "/serve"]' - tiny`

const imageService = `services:
  counter:
    image:
      name: tiny
      ports: ["8123:80"]
    ready_when:
      port: 8123
`

func TestBoxRunsAnEngineOfItsOwn(t *testing.T) {
	w := rig.NewWorldOn(t, "docker")
	app := w.Project("app")
	box := app.Create("nested", "--docker")
	prints := func(box rig.Box, script, want string) {
		t.Helper()
		if got := box.Sh(script); got != want {
			t.Fatalf("%s printed %q, want %q", script, got, want)
		}
	}
	const containers = "docker ps --all --quiet --filter name=counter"
	const starts = "cat </dev/tcp/127.0.0.1/8123"

	box.Sh(importImage)
	box.Sh("cat >agentbox.yaml <<'END'\n" + imageService + "END\nagentbox-ctl reload")
	app.Agentbox("wait", "nested")
	prints(box, starts, "1")
	container := box.Sh(containers)

	app.Agentbox("stop", "nested")
	app.Agentbox("start", "nested")
	app.Agentbox("wait", "nested")
	prints(box, starts, "2")
	prints(box, containers, container)

	app.Agentbox("checkpoint", "create", "nested", "--name", "engine")
	t.Cleanup(func() { app.Agentbox("checkpoint", "rm", "engine") })
	prints(app.Create("second", "--docker", "--snapshot", "engine"), "docker images --quiet; docker ps --all --quiet", "")

	docker := func(args ...string) string { return app.Run("docker", args...) }
	volumes := []string{"volume", "ls", "--quiet", "--filter", "label=agentbox.box=" + box.Status().ID}
	if docker(volumes...) == "" {
		t.Error("the engine has no volume")
	}
	box.Destroy()
	if left := docker(volumes...); left != "" {
		t.Errorf("the volume %s outlived its box", left)
	}
}
