package queue

import (
	"testing"
	"time"

	"agentbox/e2e/rig/want"
	"agentbox/internal/store"
)

func TestWhenALoopResumes(t *testing.T) {
	plan := func(title, status, check string) *Plan {
		return &Plan{Steps: []Step{{ID: "a", Title: title, Status: status}}, Checks: []Check{{Command: check}}}
	}
	wanted := plan("Alpha", statusPending, "make test")
	for name, c := range map[string]struct {
		complete bool
		begun    *Plan
		want     Repeat
	}{
		"unfinished":                {begun: plan("Alpha", statusInProgress, "make test"), want: Resume},
		"unfinished, another task":  {begun: plan("Beta", statusPending, "make test"), want: ResumeOldPlan},
		"unfinished, another check": {begun: plan("Alpha", statusPending, "make lint"), want: ResumeOldPlan},
		"unfinished, now unblocked": {begun: plan("Alpha", statusBlocked, "make test"), want: ResumeOldPlan},
		"finished":                  {complete: true, begun: plan("Alpha", statusCompleted, "make test"), want: AlreadyDone},
		"finished, another task":    {complete: true, begun: plan("Beta", statusCompleted, "make test"), want: StartOver},
	} {
		t.Run(name, func(t *testing.T) { want.Equal(t, OnRepeat(store.Loop{Complete: c.complete}, c.begun, wanted), c.want) })
	}
}

func TestWhenALoopStops(t *testing.T) {
	limits := Limits{Iterations: 4, Time: time.Hour, Stalls: 3}
	for name, c := range map[string]struct {
		status        string
		limits, spent Limits
		halt          *store.Halt
		agentErrors   int
		stop          bool
		why           string
	}{
		"within all limits":      {limits: limits, spent: Limits{Iterations: 3, Time: time.Minute, Stalls: 2}, agentErrors: 2},
		"no time or stall limit": {limits: Limits{Iterations: 4}, spent: Limits{Time: time.Hour, Stalls: 3}},
		"complete at its limit":  {status: statusCompleted, limits: limits, spent: limits, stop: true},
		"blocked":                {status: statusBlocked, limits: limits, stop: true, why: "What is left is blocked, or depends on what is: a."},
		"halted":                 {limits: limits, halt: &store.Halt{Reason: "Over budget."}, stop: true, why: "Over budget."},
		"the agent fails":        {limits: limits, agentErrors: 3, stop: true, why: "The agent has failed 3 times in a row."},
		"out of time":            {limits: limits, spent: Limits{Time: time.Hour}, stop: true, why: "It has reached its limit of 1h0m0s."},
		"stalled":                {limits: limits, spent: Limits{Stalls: 3}, stop: true, why: "It has changed nothing for 3 iterations."},
		"out of iterations":      {limits: limits, spent: Limits{Iterations: 4}, stop: true, why: "It has reached its limit of 4 iterations."},
	} {
		t.Run(name, func(t *testing.T) {
			plan := &Plan{Steps: []Step{{ID: "a", Status: c.status}}, Limits: c.limits, Spent: c.spent}
			stop, why := shouldStop(plan, c.halt, c.agentErrors)
			want.Equal(t, stop, c.stop)
			want.Equal(t, why, c.why)
		})
	}
}
