package queue

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"agentbox/e2e/rig/want"
	"agentbox/schema"
)

var ralph = schema.Ralph{MaxIterations: 10, PRDFile: "prd.json", ProgressFile: "progress.txt"}

func planOf(t *testing.T, list string) (*Plan, error) {
	dir := t.TempDir()
	want.OK(t, os.WriteFile(filepath.Join(dir, "prd.json"), []byte(list), 0o600))
	return NewPlan(dir, ralph, "", Limits{})
}

func TestTasksComeByDependencyAndPriority(t *testing.T) {
	plan, err := planOf(t, "\ufeff"+`{"Tasks": [
		{"id": "plain", "title": "t", "extra": null},
		{"id": 2, "title": "t", "priority": 1, "depends_on": ["part"]},
		{"id": "big", "title": "t", "priority": 5, "subtasks": [{"id": "part", "title": "p"}, "a string"]},
		{"id": "stuck", "title": "t", "status": "Blocked"},
		{"id": "behind", "title": "t", "priority": 0, "depends_on": ["stuck", 2]},
		{"id": "begun", "title": "t", "priority": 9, "status": "In Progress"},
		{"id": "old", "title": "t", "status": "COMPLETED"}]}`)
	want.OK(t, err)
	var order []taskID
	for i := nextStep(plan.Steps); i >= 0; i = nextStep(plan.Steps) {
		order = append(order, plan.Steps[i].ID)
		want.OK(t, plan.setStatus(i, statusCompleted))
	}
	want.Equal(t, order, []taskID{"begun", "big", "2", "plain"})
	want.Equal(t, plan.unfinished(), []string{"stuck", "behind"})
	want.Equal(t, plan.Steps[2].brief(), "t\n\n- p\n- a string")
}

func TestUpdatingTheListKeepsAllElse(t *testing.T) {
	crlf := func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") }
	plan, err := planOf(t, crlf(`{"z": 1e999, "tasks": [
	{
		"id": "a", "mine": {"status": "<é>"},
		"subtasks": [{"status": "pending"}],
		"title": "A"
	},
	{"id": "b", "title": "B", "status": "pending"}
], "metadata": {"completed": 0, "pending": 2, "total_tasks": 2}}
`))
	want.OK(t, err)
	want.OK(t, plan.setStatus(0, statusCompleted))
	want.Equal(t, regexp.MustCompile(`\d{4}-[^"]*Z`).ReplaceAllString(plan.PRD, "NOW"), crlf(`{"z": 1e999, "tasks": [
	{
		"id": "a", "mine": {"status": "<é>"},
		"subtasks": [{"status": "completed"}],
		"title": "A",
		"status": "completed",
		"completed_at": "NOW"
	},
	{"id": "b", "title": "B", "status": "pending"}
], "metadata": {"completed": 1, "pending": 1, "total_tasks": 2}}
`))
}

func TestTaskListsThatAreRefused(t *testing.T) {
	const a = `{"id": "a", "title": "t"`
	for tasks, cause := range map[string]string{
		"":                               `no "tasks"`,
		a + "},":                         "line 2: invalid character",
		"7":                              "line 2: this task's entry cannot be a JSON number",
		"null":                           `line 2: a task needs an "id"`,
		`"a title"`:                      `line 2: a task needs an "id"`,
		a + "},\n" + a + "}":             `line 3: two tasks have the id "a"`,
		a + `, "status": "finished"}`:    `not "finished"`,
		a + `, "priority": "high"}`:      "priority cannot be a JSON string",
		a + `, "depends_on": ["b"]}`:     `depends on "b", which is not in the list`,
		a + `, "depends_on": ["a"]}`:     "depends on itself",
		strings.Repeat("1,", 1000) + "1": "1001 tasks",
		strings.Repeat("[", 60) + strings.Repeat("]", 60):               "nested more than 50 deep",
		a + `, "description": "` + strings.Repeat("x", maxBrief) + `"}`: "task a is longer",
	} {
		_, err := planOf(t, "{\"tasks\": [\n"+tasks+"]}")
		want.Says(t, err, cause)
	}
}

func TestStarterListIsValid(t *testing.T) {
	plan, err := planOf(t, string(StarterPRD))
	want.OK(t, err)
	want.Equal(t, plan.Summary(), "0 of 2 tasks done")
}

func TestLoopReadsNothingOutsideTheProject(t *testing.T) {
	dir := t.TempDir()
	secret := filepath.Join(t.TempDir(), "secret")
	want.OK(t, os.WriteFile(secret, nil, 0o600))
	want.OK(t, os.Symlink(secret, filepath.Join(dir, "progress.txt")))
	_, err := NewPlan(dir, ralph, "a goal", Limits{})
	want.Says(t, err, "progress.txt", "escapes")
}
