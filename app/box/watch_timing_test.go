package box

import (
	"testing"
	"time"

	"agentbox/e2e/rig/want"
	"agentbox/internal/store"
	"agentbox/provider"
	"agentbox/schema"
)

func TestAutoStopIsOffForAgentsThatWorkWithoutTheHost(t *testing.T) {
	const idle = 30 * time.Minute
	claude := &store.Agent{Name: "claude"}
	want.Equal(t, autoStopAfter(nil, idle), time.Hour)
	want.Equal(t, autoStopAfter(claude, idle), time.Hour)
	want.Equal(t, autoStopAfter(claude, 3*time.Hour), 3*time.Hour)
	want.Equal(t, autoStopAfter(claude, 0), 0)
	want.Equal(t, autoStopAfter(&store.Agent{Name: "claude", DirectModel: true}, idle), 0)
	want.Equal(t, autoStopAfter(&store.Agent{Name: "aider"}, idle), 0)
}

var noon = time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC)

func TestNextStepOfAWatch(t *testing.T) {
	const minute = time.Minute
	for name, test := range map[string]struct {
		seen observation
		step watchStep
		wait time.Duration
	}{
		"no idle limit":           {seen: observation{idle: time.Hour, untilRenewal: 5 * minute, deadlineKnown: true}, wait: 5 * minute},
		"nearly idle":             {seen: observation{idle: 29 * minute, idleLimit: 30 * minute, untilRenewal: 5 * minute}, wait: minute},
		"renewal comes first":     {seen: observation{idleLimit: 30 * minute, untilRenewal: 5 * minute}, wait: 5 * minute},
		"idle":                    {seen: observation{idle: 30 * minute, idleLimit: 30 * minute, untilRenewal: minute}, step: stepSuspend},
		"idle at the deadline":    {seen: observation{idle: 30 * minute, idleLimit: 30 * minute, deadlineKnown: true}, step: stepSuspend},
		"busy at the deadline":    {seen: observation{idleLimit: 30 * minute, deadlineKnown: true}, step: stepRenew},
		"the deadline is unknown": {seen: observation{idleLimit: 30 * minute}},
		"ended at the deadline":   {seen: observation{ended: true, deadlineKnown: true}, step: stepRecover},
	} {
		t.Run(name, func(t *testing.T) {
			step, wait := test.seen.next()
			want.Equal(t, step, test.step)
			want.Equal(t, wait, test.wait)
		})
	}
}

func TestWhichBoxesHaveAnIdleLimit(t *testing.T) {
	on := schema.Settings{AutoPause: true, IdleMinutes: 1.5}
	task := store.Box{QueueState: store.QueueState{Task: &store.Task{}}}
	saves := provider.Traits{Rented: true, RestSaves: true}
	want.Equal(t, idleLimitFor(store.Box{}, saves, on), 90*time.Second)
	want.Equal(t, idleLimitFor(task, provider.Traits{}, on), 90*time.Second)
	want.Equal(t, idleLimitFor(store.Box{}, provider.Traits{}, on), 0)
	want.Equal(t, idleLimitFor(task, provider.Traits{Rented: true}, on), 0)
	want.Equal(t, idleLimitFor(task, saves, schema.Settings{IdleMinutes: 1.5}), 0)
}

func TestLeaseIsRenewedAMarginBeforeItsDeadline(t *testing.T) {
	var long lease
	deadline := noon.Add(time.Hour)
	want.Equal(t, long.update(deadline, noon), maxCheckInterval)
	want.Equal(t, long.update(deadline, noon.Add(57*time.Minute)), time.Minute)
	want.Equal(t, long.update(deadline, noon.Add(58*time.Minute)), 0)
	for late, expired := range map[time.Duration]bool{-3 * time.Minute: false, -time.Minute: true, time.Minute: true, time.Hour: false} {
		want.Equal(t, long.justExpired(deadline.Add(late)), expired)
	}

	var short lease
	want.Equal(t, short.update(noon.Add(30*time.Second), noon), 20*time.Second)
}

func TestIdleTimeAddsUpOverSessions(t *testing.T) {
	const session = 10 * time.Minute
	l := lease{length: session}
	for i, test := range []struct {
		idle    time.Duration
		suspend bool
	}{{idle: session}, {idle: session}, {idle: time.Minute}, {idle: session}, {idle: session}, {idle: session, suspend: true}} {
		if got := l.endSession(test.idle, 3*session); got != test.suspend {
			t.Errorf("session %d: got %v", i, got)
		}
	}
	want.Equal(t, l.endSession(time.Hour, 0), false)
}

func TestSixthEvictionInFifteenMinutesIsTooMany(t *testing.T) {
	for interval, tooMany := range map[time.Duration]bool{time.Second: true, 3 * time.Minute: true, 4 * time.Minute: false} {
		var seen evictions
		now := noon
		for range maxEvictions {
			want.Equal(t, seen.add(now), false)
			now = now.Add(interval)
		}
		want.Equal(t, seen.add(now), tooMany)
	}
}

func TestWhichAgentsAreResumedOnWaking(t *testing.T) {
	open := &store.Agent{Interactive: true}
	rented := provider.Traits{Rented: true}
	want.Equal(t, shouldResumeAgent(store.Box{State: store.Stopped, Idle: &store.Idle{Resume: true}}, provider.Traits{}), true)
	want.Equal(t, shouldResumeAgent(store.Box{State: store.Stopped, Idle: &store.Idle{}, Agent: open}, rented), false)
	want.Equal(t, shouldResumeAgent(store.Box{State: store.Running, Agent: open}, rented), true)
	want.Equal(t, shouldResumeAgent(store.Box{State: store.Stopped, Agent: open}, rented), false)
	want.Equal(t, shouldResumeAgent(store.Box{State: store.Running, Agent: open}, provider.Traits{}), false)
}
