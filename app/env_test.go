package app

import (
	"strings"
	"testing"

	"agentbox/e2e/rig/want"
	"agentbox/internal/store"
)

func newEnvFixture(t *testing.T, projectFile string) planFixture {
	f := newPlanFixture(t, "box: {provider: local}", projectFile)
	f.project.Sh("echo '.env*' >.gitignore; touch .env .env.local .env.example; git add -f .env.example")
	return f
}

// planEnv plans a box, and returns the files that it gets and the notice about those that it does not.
func (f planFixture) planEnv(user *scriptedUser, r Request) (sent []string, notice string) {
	f.t.Helper()
	r.Dir = f.project.Path
	r.NoWizard = true
	b := newBuilder(f.host, user, r)
	_, err := b.plan(f.t.Context())
	want.OK(f.t, err)
	notice, _, _ = strings.Cut(b.env.nameLeftBehind(), ". ")
	return b.options.Carry.InWorkspace(), strings.TrimPrefix(notice, "Env files that stay on this machine: ")
}

func TestEachEnvFileIsAskedAboutOnce(t *testing.T) {
	f := newEnvFixture(t, "tasks: {}")

	// Having nobody to ask is no answer.
	for _, r := range []Request{{Yes: true}, {Yes: true, CarryYes: true}} {
		sent, left := f.planEnv(answering(Answer{Picked: []int{0}}), r)
		want.Equal(t, len(sent), 0)
		want.Equal(t, left, ".env and .env.local")
	}
	sent, left := f.planEnv(answering(Answer{}), Request{WithEnv: true})
	want.Equal(t, sent, []string{".env", ".env.local"})
	want.Equal(t, left, "")

	// Nothing ticked, not meant, and then one ticked.
	user := answering(Answer{}, Answer{Yes: false}, Answer{Picked: []int{1}})
	sent, left = f.planEnv(user, Request{Checkpoint: "none"})
	want.Equal(t, user.asked[2].Choices, []string{".env", ".env.local"})
	want.Equal(t, sent, []string{".env.local"})
	want.Equal(t, left, ".env")

	f.project.Write("api/.env", "")
	user = answering(Answer{}, Answer{Yes: true})
	f.planEnv(user, Request{})
	want.Equal(t, user.asked[0].Choices, []string{"api/.env"})

	user = answering(Answer{})
	sent, left = f.planEnv(user, Request{})
	want.Equal(t, len(user.asked), 0)
	want.Equal(t, sent, []string{".env.local"})
	want.Equal(t, left, ".env and api/.env")
}

func TestAnEarlierReleasesAnswerHoldsUntilInitAsksAgain(t *testing.T) {
	f := newEnvFixture(t, "")
	want.OK(t, f.host.Store.Answers.Update(t.Context(), f.mustPlan(answering(), Request{}).Project.Root, func(answers *store.Answers) {
		answers.WizardSeen = true
		answers.EnvFiles = []string{".env.local", ".env.elsewhere"}
	}))
	user := answering(Answer{})
	sent, left := f.planEnv(user, Request{})
	want.Equal(t, len(user.asked), 0)
	want.Equal(t, sent, []string{".env.local"})
	want.Equal(t, left, ".env")

	user = answering(Answer{Picked: []int{0}})
	want.OK(t, (&App{host: f.host}).InitEnv(t.Context(), user, Request{Dir: f.project.Path}))
	want.Equal(t, user.asked[0].Picked, []int{1})

	f.project.Sh("touch .env.new .env.elsewhere")
	user = answering(Answer{Picked: []int{0}})
	sent, _ = f.planEnv(user, Request{})
	want.Equal(t, user.asked[0].Choices, []string{".env.new"})
	want.Equal(t, sent, []string{".env.elsewhere", ".env", ".env.new"})
}

func TestInitWithNobodyToAskChoosesOnlyByFlag(t *testing.T) {
	f := newEnvFixture(t, "")
	user := answering(Answer{Picked: []int{0}})
	want.OK(t, (&App{host: f.host}).InitEnv(t.Context(), user, Request{Dir: f.project.Path, Yes: true}))
	want.Equal(t, strings.Contains(user.notices, ".env and .env.local"), true)
	sent, _ := f.planEnv(answering(), Request{})
	want.Equal(t, len(sent), 0)

	want.OK(t, (&App{host: f.host}).InitEnv(t.Context(), answering(), Request{Dir: f.project.Path, WithEnv: true}))
	sent, _ = f.planEnv(answering(), Request{})
	want.Equal(t, sent, []string{".env", ".env.local"})
}

func TestAnEnvFileThatTheRepositoryRequestsHasOneQuestion(t *testing.T) {
	f := newEnvFixture(t, "")
	f.project.Write(".worktreeinclude", ".env\n.env.local\n")
	user := answering(Answer{Yes: true})
	sent, left := f.planEnv(user, Request{})
	want.Equal(t, len(user.asked), 1)
	want.Equal(t, sent, []string{".env", ".env.local"})
	want.Equal(t, left, "")

	_, left = f.planEnv(answering(), Request{Carry: "skip"})
	want.Equal(t, left, ".env and .env.local")
}

func TestALinkedWorktreeSharesTheAnswerAndTheFilesOfItsMainCheckout(t *testing.T) {
	main := newEnvFixture(t, "")
	main.project.Sh("git add .gitignore; git commit -qm ignore; git worktree add -q trees/x; touch trees/x/.env.own")
	linked := main
	linked.project = main.project.Sub("trees/x")
	_, left := linked.planEnv(answering(), Request{})
	want.Equal(t, left, ".env, .env.local and .env.own")

	linked.planEnv(answering(Answer{Picked: []int{0}}), Request{})
	sent, _ := main.planEnv(answering(), Request{})
	want.Equal(t, sent, []string{".env"})
	want.Equal(t, linked.mustPlan(answering(), Request{}).Carry[0].Source, main.project.Join(".env"))

	linked.project.Write(".env", "")
	want.Equal(t, linked.mustPlan(answering(), Request{}).Carry[0].Source, linked.project.Join(".env"))
}
