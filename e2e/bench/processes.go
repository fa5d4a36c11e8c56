package main

import (
	"fmt"
	"strings"
	"time"

	"agentbox/e2e/rig"
)

var processRows = []row{
	gitRuns("`create`, small", func(app rig.Dir, _ rig.Box) { app.Create("counted", "--image", tracedImage) }),
	gitRuns("a commit and its landing", func(_ rig.Dir, box rig.Box) { box.Sh("git commit -qam More") }),
	gitRuns("a push", func(_ rig.Dir, box rig.Box) { box.Sh("git push -q origin HEAD") }),
}

// Given a folder in GIT_TRACE2, each run of git leaves a file there. A box has the variable from its image.
const (
	tracedImage = "agentbox/bench-traced"
	boxTraces   = "/var/tmp"
)

// gitRuns counts them on the host and in the boxes, including those that git starts itself.
func gitRuns(name string, do func(app rig.Dir, box rig.Box)) row {
	return row{name: "runs of git in " + name, count: func(t rig.T, w *rig.World) string {
		app := smallProject(w, "docker")
		traces := w.Root.Mkdir("traces")
		w.ServeGitOverHTTP().Publish(app, "app")
		app.Sh(fmt.Sprintf(`printf 'FROM %s\nENV GIT_TRACE2=%s\n' | DOCKER_BUILDKIT=0 docker build -q -t %s -`, rig.DefaultImage(t), boxTraces, tracedImage))
		t.Cleanup(func() { app.Run("docker", "image", "rm", "--force", tracedImage) })
		w.Setenv("GIT_TRACE2", traces.Join("."))
		box := app.Create("bench", "--image", tracedImage)
		box.Sh("git commit -qm First")

		time.Sleep(time.Second)
		traces.Sh("rm ./*")
		box.Sh("rm " + boxTraces + "/*")
		do(app, box)
		time.Sleep(time.Second)

		onHost := len(strings.Fields(traces.Run("ls")))
		inBoxes := 0
		for _, status := range w.Boxes() {
			inBoxes += len(strings.Fields(w.Box(status.Name).Sh("ls " + boxTraces)))
		}
		return fmt.Sprintf("%d on the host, %d in the box", onHost, inBoxes)
	}}
}
