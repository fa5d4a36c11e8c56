// Demo tells agentbox's story on a sample repository, in a throwaway HOME. The agent, the box and
// the git server are real; the model is scripted, so no account is needed.
package main

import (
	"fmt"
	"runtime"
	"strings"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/mockmodel"
)

func main() {
	rig.Main(story)
}

func story(t rig.T) {
	provider := "docker"
	if runtime.GOOS == "linux" {
		provider = "local"
	}
	w := rig.NewWorldOn(t, provider)
	w.InstallAgents()
	model := w.ServeModel()
	forge := w.ServeGitOverHTTP()
	app := w.Project("app")
	origin := forge.Publish(app, "app")
	app.Sh(`echo 'Run src/greet.sh to be greeted.' >>README.md; git add README.md
		echo 'echo world' >>src/greet.sh
		echo 'echo goodbye' >src/farewell.sh`)
	model.On("Commit my work", "sh git status --short", "sh git add -A && git commit -m 'Greet the world'",
		"sh git push", "say I committed your three files and pushed them.")

	tell("You have work in progress, and a remote that wants a token.")
	show(app, "git status --short")

	tell("One command moves it into a box, and starts the real Claude Code there.")
	show(app, "agentbox claude -y -n demo --provider "+provider+" -- -p 'Commit my work and push it'")
	box := w.Box("demo")

	tell("This is what the agent's commands printed in the box.")
	showToolResults(model)

	tell("Its commit is already in your repository, and your own checkout is as you left it.")
	commit := box.Sh("git rev-parse HEAD")
	app.AwaitRef("agentbox/demo", commit)
	show(app, "git log --oneline --decorate agentbox/demo")
	show(app, "git status --short")

	tell("Its push reached the remote.")
	origin.AwaitRef("agentbox/demo", commit)
	show(app, "git ls-remote --heads origin")

	tell("Yet your git token and your model key never entered the box.")
	if found := box.Search(forge.Secret, model.Key); len(found) > 0 {
		t.Fatalf("a credential is in %v", found)
	}
	indent("Searched its files and processes for both: not found.")

	tell("The box stays until you destroy it. The work stays after that.")
	show(app, "agentbox ls")
	show(app, "agentbox destroy demo -y")
	show(app, "git branch")

	tell("To do this in a repository of your own: make install, then agentbox claude.")
}

func tell(sentence string) {
	fmt.Printf("\n%s\n\n", sentence)
}

// show runs a command as if the user had typed it.
func show(dir rig.Dir, command string) {
	indent("$ " + command)
	indent(dir.Sh(command + " 2>&1"))
}

func showToolResults(model *rig.Model) {
	var longest []mockmodel.Turn
	for _, request := range model.Requests() {
		if len(request.Turns) > len(longest) {
			longest = request.Turns
		}
	}
	for _, turn := range longest {
		if turn.Kind == mockmodel.Result {
			indent(turn.Text)
		}
	}
}

func indent(text string) {
	for line := range strings.Lines(text) {
		fmt.Println("    " + strings.TrimSuffix(line, "\n"))
	}
}
