package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"agentbox/app/box"
	"agentbox/app/queue"
	"agentbox/internal/store"
)

const (
	// maxDelegated bounds the boxes that agents have filed and not destroyed.
	maxDelegated = 50
	// defaultWait is within the time that clients give a call.
	defaultWait, maxWait = 50, 3600
	maxIterations        = 100
)

type tools struct {
	queue.Fleet
	plan   queue.Planner
	filing sync.Mutex
}

// task is a report, with only what an agent has use for.
type task struct {
	Name     string      `json:"name"`
	State    queue.State `json:"state" jsonschema:"queued, working, needs-you, done or failed"`
	Title    string      `json:"title"`
	Branch   string      `json:"branch"`
	Result   string      `json:"result,omitempty"`
	Question string      `json:"question,omitempty"`
	ForUser  bool        `json:"for_user,omitempty" jsonschema:"set if only the user can let it go on"`
	Account  string      `json:"account,omitempty" jsonschema:"what pays for a task that has just been filed"`
}

// describe names the ref that has the box's HEAD, which the agent may have taken off its branch.
func describe(ctx context.Context, r queue.Report) task {
	if ref, err := box.ResultRef(ctx, r.Box); err == nil {
		r.Branch = ref
	}
	return task{Name: r.Name, State: r.State, Title: r.Title, Branch: r.Branch, Result: r.Result, Question: r.Question, ForUser: r.Approvable, Account: ""}
}

func (t *tools) describeBox(ctx context.Context, b store.Box) (task, error) {
	r, err := t.Report(ctx, b)
	return describe(ctx, r), err
}

func delegated(r queue.Report) bool { return r.Box.Task != nil && r.Box.Task.Delegated }

type named struct {
	Task string `json:"task" jsonschema:"the task's name"`
}

func (t *tools) find(ctx context.Context, in named) (queue.Report, error) {
	found, err := t.Reports(ctx, func(r queue.Report) bool { return delegated(r) && strings.EqualFold(r.Name, in.Task) })
	if err != nil || len(found) == 0 {
		return queue.Report{}, cmp.Or(err, fmt.Errorf("no delegated task is named %q: list_tasks shows them", in.Task))
	}
	return found[0], nil
}

type worker struct {
	Agent string `json:"agent,omitempty" jsonschema:"claude, codex or opencode; claude if left out"`
	Model string `json:"model,omitempty" jsonschema:"as that agent names it"`
	Name  string `json:"name,omitempty" jsonschema:"for the box and its branch"`
}

type taskInput struct {
	Prompt string `json:"prompt"`
	worker
}

func (t *tools) startTask(ctx context.Context, in taskInput) (task, error) {
	return t.file(ctx, queue.Order{Agent: in.Agent, Model: in.Model, Name: in.Name}, in.Prompt)
}

type loopInput struct {
	Goal       string `json:"goal,omitempty"`
	PRD        string `json:"prd,omitempty" jsonschema:"the task list to use if there is no goal; prd.json if left out"`
	Iterations uint   `json:"max_iterations,omitempty" jsonschema:"at most 100"`
	worker
}

func (t *tools) startLoop(ctx context.Context, in loopInput) (task, error) {
	order := queue.Order{Agent: in.Agent, Model: in.Model, Name: in.Name, Loop: true, Goal: in.Goal, PRD: in.PRD}
	if in.Goal != "" && in.PRD != "" || in.Iterations > maxIterations {
		return task{}, fmt.Errorf("a loop has a goal or a prd but not both, and at most %d iterations", maxIterations)
	} else if in.Goal != "" {
		order.Limits = queue.GoalLimits
	}
	order.Limits.Iterations = int(in.Iterations)
	return t.file(ctx, order, "")
}

func (t *tools) file(ctx context.Context, order queue.Order, prompt string) (task, error) {
	t.filing.Lock()
	defer t.filing.Unlock()
	if all, err := t.Reports(ctx, delegated); err != nil || len(all) >= maxDelegated {
		return task{}, cmp.Or(err, fmt.Errorf("there are %d delegated tasks, which is the limit: destroy some first", len(all)))
	}
	options, plan, err := t.plan(ctx, order)
	if err != nil {
		return task{}, err
	}
	b, err := t.File(ctx, options, queue.Task{Prompt: prompt, Loop: plan, Delegated: true})
	if err != nil {
		return task{}, err
	}
	filed, err := t.describeBox(ctx, b)
	filed.Account = options.For.Accounts.String()
	return filed, err
}

type taskList struct {
	Tasks []task `json:"tasks"`
}

func (t *tools) list(ctx context.Context, _ struct{}) (taskList, error) {
	reports, err := t.Reports(ctx, delegated)
	list := taskList{Tasks: []task{}}
	for _, r := range reports {
		brief := describe(ctx, r)
		brief.Result = ""
		brief.Question = ""
		list.Tasks = append(list.Tasks, brief)
	}
	return list, err
}

type waitInput struct {
	named
	Seconds uint `json:"timeout_seconds,omitempty" jsonschema:"50 if left out, and at most 3600"`
}

func (t *tools) wait(ctx context.Context, in waitInput) (task, error) {
	r, err := t.find(ctx, in.named)
	if err != nil {
		return task{}, err
	}
	limited, cancel := context.WithTimeout(ctx, time.Duration(min(cmp.Or(in.Seconds, defaultWait), maxWait))*time.Second)
	defer cancel()
	if _, err := t.Await(limited, r.Box, queue.Report.Settled); err != nil && limited.Err() == nil {
		return task{}, err
	}
	return t.describeBox(ctx, r.Box)
}

func (t *tools) result(ctx context.Context, in named) (task, error) {
	r, err := t.find(ctx, in)
	return describe(ctx, r), err
}

type diffInput struct {
	named
	Stat bool `json:"stat,omitempty" jsonschema:"list only the files and the size of their changes"`
}

type diffOutput struct {
	Diff string `json:"diff"`
}

func (t *tools) diff(ctx context.Context, in diffInput) (out diffOutput, err error) {
	r, err := t.find(ctx, in.named)
	if err == nil {
		out.Diff, _, err = t.Diff(ctx, r.Box, in.Stat)
	}
	return out, err
}

type sendInput struct {
	named
	Text string `json:"text"`
}

func (t *tools) send(ctx context.Context, in sendInput) (task, error) {
	r, err := t.find(ctx, in.named)
	if err != nil {
		return task{}, err
	} else if halt := r.Box.Halt; halt != nil && halt.Kind != store.Undelivered {
		return task{}, errors.New("only the user can let it go on: " + halt.Why)
	} else if err := t.Send(ctx, r.Box, in.Text); err != nil {
		return task{}, err
	}
	return t.describeBox(ctx, r.Box)
}

type remains struct {
	Refs  []string `json:"refs" jsonschema:"the branches and refs that hold its work"`
	Where string   `json:"where" jsonschema:"where its work is, what was not saved, and how the user gets the box back"`
}

func (t *tools) destroy(ctx context.Context, in named) (remains, error) {
	r, err := t.find(ctx, in)
	if err != nil {
		return remains{}, err
	}
	left, err := t.Destroy(ctx, r.Box, false)
	return remains{Refs: left.Refs(), Where: left.Where()}, err
}
