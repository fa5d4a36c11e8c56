package providertest

import (
	"errors"
	"strings"
	"testing"
	"time"

	"agentbox/provider"
)

func rentedMachineOutlivesItsGuest(t *testing.T, in *Installation) {
	m := in.New(plain)
	m.Prints("type git tmux node claude codex opencode >/dev/null; sudo -n id -u", "0")
	m.Sh(daemon("bystander", "while :; do sleep 1; done"))
	l := m.Link()
	// The guest is the command's parent. Whether the command gets to report is a race.
	_ = run(in.ctx, l, "kill -KILL $PPID", nil, nil)
	awaitLinkClosed(t, in, l)

	m.Is(provider.Running)
	m.Prints(count("bystander"), "0")
}

func unknownSizeIsNamed(t *testing.T, in *Installation) {
	const size = "no-such-size"
	spec := provider.Spec{ID: NewID(), Size: size}
	if err := in.Create(in.ctx, spec); err == nil || errors.Is(err, provider.ErrUnavailable) || !strings.Contains(err.Error(), size) {
		t.Errorf("create with an unknown size: %v", err)
	}
	in.Machine(spec.ID).Do(in.Destroy, provider.Missing)
	hasMachines(t, in)
}

func deadlineNeverComesSooner(t *testing.T, in *Installation) {
	expirer := in.Provider.(provider.Expirer)
	m := in.New(plain)
	extend := func(until time.Time) time.Time {
		t.Helper()
		deadline, err := expirer.Extend(in.ctx, m.ID, until)
		must(t, "extend", err)
		return deadline
	}

	first := extend(time.Now())
	if !first.After(time.Now()) {
		t.Errorf("a running machine's deadline has passed: %s", first)
	}
	wanted := first.Add(time.Minute)
	second := extend(wanted)
	again := extend(time.Now())
	// Asking for more than any account allows is no error.
	limit := extend(time.Now().AddDate(1, 0, 0))
	if second.Before(wanted) && limit.After(second) {
		t.Errorf("the deadline is %s, want %s: the account allows %s", second, wanted, limit)
	}
	if second.Before(first) || again.Before(second) || limit.Before(again) {
		t.Errorf("the deadline came sooner: %s, %s, %s, %s", first, second, again, limit)
	}

	m.Do(in.Stop, provider.Stopped)
	if _, err := expirer.Extend(in.ctx, m.ID, wanted); err == nil {
		t.Error("a stopped machine was extended")
	}
	m.Is(provider.Stopped)
}
