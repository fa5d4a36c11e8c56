//go:build full

package e2e

import (
	"strings"
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/want"
)

func TestStoryOnAServer(t *testing.T) {
	t.Parallel()
	w := rig.NewWorld(t)
	server := w.ServeEngineOverSSH()
	w.Provider = "docker:" + server
	tellStory(t, w)

	app := w.Home.Sub("app")
	expect(t, app.Sh("DOCKER_HOST=ssh://"+server+" agentbox create -n third >/dev/null; agentbox ls | grep third"), w.Provider)
	app.TryAgentbox(w.Provider, "create", "--seed", "worktree").Fails(1, "elsewhere")
	app.TryAgentbox("docker:nobody-here@"+server, "create").Fails(1, "Permission denied", "no question")
	want.Equal(t, len(w.Boxes()), 3)
}

func TestStoryOnACluster(t *testing.T) {
	t.Parallel()
	w := rig.NewWorld(t)
	cluster := w.JoinCluster()
	tellStory(t, w)

	// The box stays with its context.
	w.Home.Sh("kubectl config use-context other")
	box := w.Box("open")
	box.Sh("echo kept >~/note; test ! -e /var/run/secrets/kubernetes.io; sudo -n true")
	w.Home.Agentbox("stop", "open")
	want.Equal(t, cluster.Admin("get", "pods", "--output=name"), "pod/agentbox-"+w.Box("story").Status().ID)
	want.Equal(t, box.Sh("cat ~/note"), "kept")
	w.Home.Agentbox("destroy", "-y", "open", "story")
	want.Equal(t, cluster.Admin("get", "pods,pvc", "--output=name"), "")
}

func TestClusterSettingsAndRefusals(t *testing.T) {
	t.Parallel()
	w := rig.NewWorld(t)
	cluster := w.JoinCluster()
	app := w.Project("app")
	w.Install(rig.Binary(t))
	for flags, reason := range map[string]string{
		"--cpus 1000":                     "Insufficient cpu",
		"--image localhost:1/none":        "localhost:1/none",
		"--network restricted":            "--network open",
		"; kubernetes.namespace default":  "forbidden",
		"; kubernetes.storageClass fancy": `"fancy" not found`,
		"; kubernetes.runtimeClassName x": `RuntimeClass "x" not found`,
	} {
		flags, setting, _ := strings.Cut(flags, "; ")
		if setting != "" {
			app.Sh("agentbox config set " + setting)
		}
		app.TrySh("agentbox kubernetes create "+flags).Fails(1, reason)
		app.Sh(`rm -f "$(agentbox config path)"`)
		want.Equal(t, cluster.Admin("get", "pods,pvc", "--output=name"), "")
		want.Equal(t, len(w.Boxes()), 0)
	}

	w.Home.Sh("kubectl config use-context other")
	w.Home.Write(".agentbox/config.yaml", "kubernetes: {context: team, storageClass: standard, runtimeClassName: ordinary, nodeSelector: [kubernetes.io/os=linux]}")
	app.Create("sized", "--cpus", "0.5", "--memory", "256m", "--disk", "3g")
	want.Equal(t, cluster.Admin("get", "pods,pvc", "--output=jsonpath={..runtimeClassName} {..nodeSelector} {..spec.containers[0].resources} {..spec.resources.requests}{..hostPath}"),
		`ordinary {"kubernetes.io/os":"linux"} {"limits":{"cpu":"500m","memory":"256Mi"},"requests":{"cpu":"500m","memory":"256Mi"}} {"storage":"3Gi"}`)
}

func TestEvictedTaskResumes(t *testing.T) {
	t.Parallel()
	w := rig.NewWorld(t)
	cluster := w.JoinCluster()
	model := w.ServeModel()
	app := w.Project("app")
	model.On("took its machine away", "sh git add -A; git commit -m Finish", "say Carried on.")
	app.Agentbox("kubernetes", "claude", "-n", "x", "-i", "The word is quince. @@sh echo unsaved >draft; sleep 600")
	awaitSh(t, app, "agentbox shell x -- test -e draft")
	cluster.Admin("delete", "pods", "--all")

	app.Agentbox("agent", "wait-for", "done", "x")
	want.Equal(t, app.Sh("git show agentbox/x:draft"), "unsaved")
	expect(t, app.Agentbox("transcript", "x"), "quince", "Carried on.")
}
