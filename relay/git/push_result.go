package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"agentbox/internal/git"
	"agentbox/internal/guestapi"
	"agentbox/internal/text"
	"agentbox/relay"
)

// confirmTimeout limits the look at a remote that has not reported on a push. A relay that is stopping waits for it.
const confirmTimeout = 3 * time.Second

// refStatus is what became of one ref of a push. The zero value means that the remote did not say.
type refStatus struct {
	// flag is that of `git push --porcelain`.
	flag   byte
	reason string
}

// The flags that matter. Any other means that the ref has arrived too.
const (
	flagUnknown  = 0
	flagRefused  = '!'
	flagForced   = '+'
	flagUpToDate = '='
)

func (s refStatus) arrived() bool { return s.flag != flagUnknown && s.flag != flagRefused }

// pushReport holds the status of each ref of a push, by the ref's name.
type pushReport map[string]refStatus

// nonFastForward is git's "non-fast-forward" as a remote helper must spell it.
const nonFastForward = "non-fast forward"

// parsePushReport reads the "FLAG\tFROM:TO\tSUMMARY (REASON)" lines of `git push --porcelain`.
func parsePushReport(output string) pushReport {
	report := pushReport{}
	for _, line := range git.Split(output, '\n') {
		fields := strings.SplitN(line, "\t", 3)
		// Git prints "[remote failure]" for a ref that it has sent and heard nothing about.
		if len(fields) != 3 || len(fields[0]) != 1 || strings.HasPrefix(fields[2], "[remote failure]") {
			continue
		}
		_, ref, _ := strings.Cut(fields[1], ":")
		_, reason, _ := strings.Cut(fields[2], " (")
		reason = cmp.Or(strings.TrimSuffix(reason, ")"), fields[2])
		if reason == "non-fast-forward" {
			reason = nonFastForward
		}
		report[ref] = refStatus{flag: fields[0][0], reason: reason}
	}
	return report
}

// neverSent matches what git prints when it gives up before it has sent anything. A remote's own lines have a prefix.
var neverSent = text.LazyRegexp(`(?m)^fatal: (unable to (access|connect|look up|find remote helper)|Could not read from remote repository|` +
	`Authentication failed|could not read (Username|Password)|repository '.*' not found|the receiving end does not support)|^error: RPC failed; HTTP 4\d\d`)

// confirm asks the remote about the updates that it has not reported on, and adds those that have arrived to report.
// The others stay unknown, since the remote may still be working on them.
func (r remote) confirm(ctx context.Context, updates []guestapi.RefUpdate, report pushReport) {
	unknown := report.filter(updates, func(s refStatus) bool { return s.flag == flagUnknown })
	if len(unknown) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), confirmTimeout)
	defer cancel()
	remoteRefs, err := r.listRefs(ctx)
	for _, update := range unknown {
		if err == nil && remoteRefs[update.Ref] == update.New {
			report[update.Ref] = refStatus{flag: flagUpToDate}
		}
	}
}

func (p pushReport) filter(updates []guestapi.RefUpdate, keep func(refStatus) bool) (kept []guestapi.RefUpdate) {
	for _, update := range updates {
		if keep(p[update.Ref]) {
			kept = append(kept, update)
		}
	}
	return kept
}

var errNoReport = fmt.Errorf("the push was cut off before the remote answered, so %w", relay.ErrUnknownResult)

// addTo gives git in the box the result of each update.
func (p pushReport) addTo(result *guestapi.GitResult, updates []guestapi.RefUpdate) {
	for _, update := range updates {
		switch status := p[update.Ref]; status.flag {
		case flagUnknown:
			result.Refused[update.Ref] = refusal(errNoReport)
		case flagRefused:
			result.Refused[update.Ref] = status.reason
		case flagForced:
			result.Forced = append(result.Forced, update.Ref)
		}
	}
}

// outcome is one result of a push, and the updates that share it. err is nil for those that have arrived.
type outcome struct {
	updates []guestapi.RefUpdate
	err     error
}

// outcomes groups the updates into those that have arrived, were refused and are unknown. It leaves out an empty group.
func (p pushReport) outcomes(updates []guestapi.RefUpdate) (outcomes []outcome) {
	if arrived := p.filter(updates, refStatus.arrived); len(arrived) > 0 {
		outcomes = append(outcomes, outcome{updates: arrived})
	}
	if refused := p.filter(updates, func(s refStatus) bool { return s.flag == flagRefused }); len(refused) > 0 {
		var reasons []error
		for _, update := range refused {
			reasons = append(reasons, fmt.Errorf("%s: %s", update.Ref, text.Line(p[update.Ref].reason)))
		}
		outcomes = append(outcomes, outcome{updates: refused, err: errors.Join(reasons...)})
	}
	if unknown := p.filter(updates, func(s refStatus) bool { return s.flag == flagUnknown }); len(unknown) > 0 {
		outcomes = append(outcomes, outcome{updates: unknown, err: errNoReport})
	}
	return outcomes
}
