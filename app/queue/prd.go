package queue

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/tailscale/hujson"
)

// Limits on a task list.
const (
	maxPRDTasks = 1000
	maxPRDDepth = 50
)

// The statuses of a Step.
const (
	statusPending    = "pending"
	statusInProgress = "in_progress"
	statusCompleted  = "completed"
	statusBlocked    = "blocked"
)

// Step is one task of a loop. Its JSON keys are those of prd.json, and must not change.
type Step struct {
	ID          taskID   `json:"id"`
	Title       string   `json:"title"`
	Description string   `json:"description,omitempty"`
	Status      string   `json:"status"`
	Priority    *float64 `json:"priority,omitempty"`
	DependsOn   []taskID `json:"depends_on,omitempty"`
	Subtasks    []Step   `json:"subtasks,omitempty"`
}

// taskID is written in prd.json as a string or as a number.
type taskID string

func (id *taskID) UnmarshalJSON(data []byte) error {
	var number json.Number
	if json.Unmarshal(data, &number) == nil {
		*id = taskID(number)
		return nil
	}
	return json.Unmarshal(data, (*string)(id))
}

// UnmarshalJSON accepts a plain string as the title, since subtasks are often written that way.
func (s *Step) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, &s.Title)
	}
	type plain Step
	return json.Unmarshal(data, (*plain)(s))
}

// prd is a task list, parsed so that its layout and unknown keys survive an update.
type prd struct {
	source []byte
	root   hujson.Value
	tasks  []hujson.Value
}

func parsePRD(source []byte) (p prd, err error) {
	p.source = source
	if err := checkJSON(source); err != nil {
		return p, err
	}
	if p.root, err = hujson.Parse(source); err != nil {
		return p, err
	}
	if found := member(p.root, "tasks"); found != nil {
		p.tasks = elements(*found)
	}
	if len(p.tasks) == 0 {
		return p, errors.New(`it has no "tasks": ` + "`agentbox init --ralph` writes an example")
	} else if len(p.tasks) > maxPRDTasks {
		return p, fmt.Errorf("it has %d tasks, and may have %d", len(p.tasks), maxPRDTasks)
	}
	return p, nil
}

func checkJSON(source []byte) error {
	if broken, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(source, new(json.RawMessage))); ok {
		return fmt.Errorf("line %d: %w", lineAt(source, int(broken.Offset)-1), broken)
	}
	decoder := json.NewDecoder(bytes.NewReader(source))
	depth := 0
	decoder.UseNumber()
	for token, _ := decoder.Token(); depth > 0 || token != nil; token, _ = decoder.Token() {
		switch token {
		case json.Delim('{'), json.Delim('['):
			depth++
		case json.Delim('}'), json.Delim(']'):
			depth--
		}
		if depth > maxPRDDepth {
			return fmt.Errorf("line %d: it is nested more than %d deep", lineAt(source, int(decoder.InputOffset())), maxPRDDepth)
		}
	}
	return nil
}

func lineAt(source []byte, offset int) int {
	return 1 + bytes.Count(source[:max(0, offset)], []byte("\n"))
}

// member finds a key as encoding/json does: in any letter case, and the last if there are several.
func member(object hujson.Value, key string) *hujson.Value {
	if o, ok := object.Value.(*hujson.Object); ok {
		for i, m := range slices.Backward(o.Members) {
			if strings.EqualFold(m.Name.Value.(hujson.Literal).String(), key) {
				return &o.Members[i].Value
			}
		}
	}
	return nil
}

// steps reads the tasks, and refuses a list that a loop could not complete.
func (p prd) steps() ([]Step, error) {
	steps := make([]Step, len(p.tasks))
	errorAt := func(i int, format string, args ...any) error {
		return fmt.Errorf("line %d: %s", lineAt(p.source, p.tasks[i].StartOffset), fmt.Sprintf(format, args...))
	}
	index := map[taskID]int{}
	for i, task := range p.tasks {
		step := &steps[i]
		err := json.Unmarshal(p.source[task.StartOffset:task.EndOffset], step)
		step.Status = cmp.Or(strings.NewReplacer(" ", "_", "-", "_").Replace(strings.ToLower(strings.TrimSpace(step.Status))), statusPending)
		_, taken := index[step.ID]
		wrong, _ := errors.AsType[*json.UnmarshalTypeError](err)
		blank := strings.TrimSpace(step.Title) == "" && strings.TrimSpace(step.Description) == ""
		switch {
		case wrong != nil:
			return nil, errorAt(i, "this task's %s cannot be a JSON %s", cmp.Or(wrong.Field, "entry"), wrong.Value)
		case err != nil:
			return nil, errorAt(i, "%v", err)
		case step.ID == "" || blank:
			return nil, errorAt(i, `a task needs an "id", and a "title" or a "description"`)
		case taken:
			return nil, errorAt(i, "two tasks have the id %q", step.ID)
		case !slices.Contains([]string{statusPending, statusInProgress, statusCompleted, statusBlocked}, step.Status):
			return nil, errorAt(i, "a status is pending, in_progress, completed or blocked, not %q", step.Status)
		}
		index[step.ID] = i
	}
	// A task is done together with its subtasks, so a dependency on a subtask becomes one on its task.
	for i, step := range steps {
		for _, sub := range step.Subtasks {
			if _, taken := index[sub.ID]; !taken && sub.ID != "" {
				index[sub.ID] = i
			}
		}
	}
	for i, step := range steps {
		for j, id := range step.DependsOn {
			parent, known := index[id]
			if !known {
				return nil, errorAt(i, "task %s depends on %q, which is not in the list", step.ID, id)
			}
			step.DependsOn[j] = steps[parent].ID
		}
	}
	if i := inCycle(steps, index); i >= 0 {
		return nil, errorAt(i, "task %s depends on itself, directly or through others", steps[i].ID)
	}
	return steps, nil
}

// inCycle returns the index of a task that depends on itself, or -1.
func inCycle(steps []Step, index map[taskID]int) int {
	const (
		onPath = iota + 1
		cleared
	)
	marks := make([]int, len(steps))
	var visit func(i int) int
	visit = func(i int) int {
		switch marks[i] {
		case onPath:
			return i
		case cleared:
			return -1
		}
		marks[i] = onPath
		for _, id := range steps[i].DependsOn {
			if found := visit(index[id]); found >= 0 {
				return found
			}
		}
		marks[i] = cleared
		return -1
	}
	for i := range steps {
		if found := visit(i); found >= 0 {
			return found
		}
	}
	return -1
}

// nextStep returns the index of the task in progress, or else of the most urgent one whose dependencies are done, or -1.
func nextStep(steps []Step) int {
	done := map[taskID]bool{}
	for _, step := range steps {
		done[step.ID] = step.Status == statusCompleted
	}
	urgency := func(step Step) float64 {
		if step.Status == statusInProgress {
			return math.Inf(-1)
		} else if step.Priority == nil {
			return math.Inf(1)
		}
		return *step.Priority
	}
	next := -1
	for i, step := range steps {
		open := step.Status != statusCompleted && step.Status != statusBlocked
		ready := open && !slices.ContainsFunc(step.DependsOn, func(id taskID) bool { return !done[id] })
		if ready && (next < 0 || urgency(step) < urgency(steps[next])) {
			next = i
		}
	}
	return next
}

// withStatus returns the list with one task's status as it is in steps, and the counts in its metadata updated.
func (p prd) withStatus(steps []Step, i int, now time.Time) []byte {
	timestamp := hujson.String(now.UTC().Format(time.RFC3339))
	set(p.tasks[i], "status", hujson.String(steps[i].Status))
	if steps[i].Status == statusCompleted {
		set(p.tasks[i], "completed_at", timestamp)
		if found := member(p.tasks[i], "subtasks"); found != nil {
			for _, sub := range elements(*found) {
				replace(sub, "status", hujson.String(statusCompleted))
			}
		}
	}
	if metadata := member(p.root, "metadata"); metadata != nil {
		counts := map[string]int64{statusPending: 0, statusInProgress: 0, statusCompleted: 0, statusBlocked: 0}
		for _, step := range steps {
			counts[step.Status]++
		}
		for status, n := range counts {
			replace(*metadata, status, hujson.Int(n))
		}
		replace(*metadata, "updated_at", timestamp)
	}
	return p.root.Pack()
}

func elements(value hujson.Value) []hujson.Value {
	if list, ok := value.Value.(*hujson.Array); ok {
		return list.Elements
	}
	return nil
}

func replace(object hujson.Value, key string, value hujson.Literal) (found bool) {
	present := member(object, key)
	if present != nil {
		present.Value = value
	}
	return present != nil
}

// set replaces or adds a key. A new key copies the whitespace of the last one; every task has at least its id.
func set(task hujson.Value, key string, value hujson.Literal) {
	if replace(task, key, value) {
		return
	}
	o := task.Value.(*hujson.Object)
	added := o.Members[len(o.Members)-1]
	added.Name.Value = hujson.String(key)
	added.Value.Value = value
	o.Members = append(o.Members, added)
}
