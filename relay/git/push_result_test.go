package git

import (
	"errors"
	"fmt"
	"testing"

	"agentbox/e2e/rig/want"
	"agentbox/internal/guestapi"
	"agentbox/relay"
)

func TestEachRefOfAPushHasItsOwnResult(t *testing.T) {
	report := parsePushReport("To ../origin\n" +
		"*\t1:new\t[new branch]\n" +
		"+\t1:forced\t2...1 (forced update)\n" +
		"!\t1:behind\t[rejected] (non-fast-forward)\n" +
		"!\t1:silent\t[remote failure] (remote failed to report status)\n")
	updates := []guestapi.RefUpdate{{Ref: "new"}, {Ref: "behind"}, {Ref: "forced"}, {Ref: "silent"}, {Ref: "unlisted"}}

	outcomes := report.outcomes(updates)
	var refs [][]string
	for _, o := range outcomes {
		var group []string
		for _, update := range o.updates {
			group = append(group, update.Ref)
		}
		refs = append(refs, group)
	}
	want.Equal(t, fmt.Sprint(refs), "[[new forced] [behind] [silent unlisted]]")
	want.OK(t, outcomes[0].err)
	want.Equal(t, outcomes[1].err.Error(), "behind: non-fast forward")
	want.Equal(t, errors.Is(outcomes[2].err, relay.ErrUnknownResult), true)

	result := guestapi.GitResult{Refused: map[string]string{}}
	report.addTo(&result, updates)
	want.Equal(t, fmt.Sprint(result.Forced), "[forced]")
	want.Equal(t, len(result.Refused), 3)
}

func TestWhichFailuresComeBeforeAnythingIsSent(t *testing.T) {
	for messages, before := range map[string]bool{
		"git@forge.test: Permission denied (publickey).\nfatal: Could not read from remote repository.": true,
		"fatal: unable to access 'https://forge.test/': The requested URL returned error: 403":          true,
		"fatal: the receiving end does not support --atomic push":                                       true,
		"error: RPC failed; HTTP 413 curl 22\nfatal: the remote end hung up unexpectedly":               true,
		"error: RPC failed; HTTP 504 curl 22\nfatal: the remote end hung up unexpectedly":               false,
		"remote: fatal: unable to access 'https://ci.test/'":                                            false,
		"": false,
	} {
		if neverSent().MatchString(messages) != before {
			t.Errorf("%q: want %v", messages, before)
		}
	}
}
