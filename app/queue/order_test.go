package queue

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"agentbox/e2e/rig/want"
	"agentbox/internal/guestapi"
	"agentbox/internal/store"
	"agentbox/schema"
)

func TestOneOrder(t *testing.T) {
	waiting := func(project, priority string, state store.State, second int64) store.Box {
		return store.Box{Project: project, State: state, QueueState: store.QueueState{Priority: priority, Outbox: []store.Message{{Queued: time.Unix(second, 0)}}}}
	}
	inOrder := []store.Box{
		waiting("/first", "low", store.Queued, 9),
		waiting("/second", "urgent", store.Queued, 8),
		waiting("/second", "high", store.Paused, 7),
		waiting("/second", "high", store.Queued, 1),
		waiting("/other", "medium", store.Queued, 2),
		waiting("/another", "", store.Queued, 3),
		waiting("/other", "low", store.Running, 0),
	}
	random := rand.New(rand.NewPCG(8, 8))
	for range 100 {
		boxes := slices.Clone(inOrder)
		random.Shuffle(len(boxes), func(i, j int) { boxes[i], boxes[j] = boxes[j], boxes[i] })
		sortBoxes(boxes, []string{"/first", "/second"})
		want.Equal(t, boxes, inOrder)
	}
}

func TestStateOfARecord(t *testing.T) {
	turn := func(state State) store.Turn { return store.Turn{Turn: guestapi.Turn{State: state}} }
	followUp := []store.Message{{}}
	answer := []store.Message{{Answers: true}}
	for i, c := range []struct {
		record store.QueueState
		state  State
	}{
		{store.QueueState{}, Idle},
		{store.QueueState{Turn: turn(Working), Outbox: followUp}, Working},
		{store.QueueState{Turn: turn(Done), Outbox: followUp}, Queued},
		{store.QueueState{Turn: turn(NeedsYou), Outbox: followUp}, NeedsYou},
		{store.QueueState{Turn: turn(Failed), Outbox: followUp}, Failed},
		{store.QueueState{Turn: turn(NeedsYou), Outbox: answer}, Queued},
		{store.QueueState{Turn: turn(Working), Halt: &store.Halt{Kind: store.OverBudget}}, NeedsYou},
		{store.QueueState{Outbox: followUp, Halt: &store.Halt{Kind: store.Undelivered}}, Failed},
		{store.QueueState{Turn: turn(Done), Loop: &store.Loop{Open: true}}, Failed},
	} {
		r := describe(store.Box{State: store.Running, QueueState: c.record}, false)
		if r.State != c.state || InInbox(r) != slices.Contains([]State{NeedsYou, Done, Failed}, c.state) {
			t.Errorf("case %d is %s, want %s; in the inbox: %t", i, r.State, c.state, InInbox(r))
		}
	}
}

func TestEachProviderHasItsSlots(t *testing.T) {
	slots, err := SlotsIn(schema.Settings{MaxConcurrent: 2, ProviderLimits: []string{"kubernetes=1", "docker:big = 0"}})
	want.OK(t, err)
	cluster := store.Box{Provider: "kubernetes"}
	big := store.Box{Provider: "docker", Place: "ssh://big"}
	docker := store.Box{Provider: "docker"}
	local := store.Box{Provider: "local"}
	want.Equal(t, slots.admit([]store.Box{docker}, []store.Box{big, cluster, cluster, local, docker}), []store.Box{cluster, local})
	_, err = SlotsIn(schema.Settings{ProviderLimits: []string{"kubernets=1"}})
	want.Says(t, err, "kubernets=1")
}
