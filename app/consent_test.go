package app

import (
	"context"
	"errors"
	"testing"

	"agentbox/app/box"
	"agentbox/e2e/rig/want"
	"agentbox/relay"
)

func TestDestroyNeedsConsent(t *testing.T) {
	a := openWithBoxes(t, finishedBox("one"))
	b, err := a.Find("one")
	want.OK(t, err)

	_, err = a.Destroy(t.Context(), answering(), b, DestroyOptions{})
	want.Says(t, err, "pass -y to destroy one")

	user := answering(Answer{Yes: false})
	_, err = a.Destroy(t.Context(), user, b, DestroyOptions{Discard: true})
	want.OK(t, err)
	want.Equal(t, user.asked[0].Text, "Destroy box one, and lose "+lostIfUnread+"?")
	want.Equal(t, user.notices, "Kept one.\n")
	_, err = a.Find("one")
	want.OK(t, err)
}

func TestPruneNeedsConsent(t *testing.T) {
	for name, c := range map[string]struct {
		user    *scriptedUser
		options PruneOptions
		removed bool
		failure string
	}{
		"yes":           {user: answering(Answer{Yes: true}), removed: true},
		"no":            {user: answering(Answer{Yes: false})},
		"-y":            {user: answering(), options: PruneOptions{Yes: true}, removed: true},
		"a dry run":     {user: answering(), options: PruneOptions{Yes: true, DryRun: true}},
		"nobody to ask": {user: answering(), failure: "pass -y to remove these"},
	} {
		t.Run(name, func(t *testing.T) {
			removed := false
			orphan := box.Orphan{Remove: func(context.Context) error {
				removed = true
				return nil
			}}
			err := removeOrphans(t.Context(), c.user, c.options, []box.Orphan{orphan})
			if c.failure == "" {
				want.OK(t, err)
			} else {
				want.Says(t, err, c.failure)
			}
			want.Equal(t, removed, c.removed)
		})
	}
}

func TestAYesToAPushCoversOnlyWhatWasShown(t *testing.T) {
	drops := &relay.DropError{Tip: "tip"}
	sensitive := &relay.SensitiveError{Commit: "secret"}
	other := errors.New("the remote is down")
	for name, c := range map[string]struct {
		user      *scriptedUser
		failure   error
		wantErr   error
		wantRetry box.PushOptions
	}{
		"drop":              {user: answering(Answer{Yes: true}), failure: drops, wantRetry: box.PushOptions{Commit: "head", Drop: []string{"tip"}}},
		"do not drop":       {user: answering(Answer{}), failure: drops, wantErr: errNotPushed},
		"nobody to ask":     {user: answering(), failure: drops, wantErr: drops},
		"allow a secret":    {user: answering(Answer{Yes: true}), failure: sensitive, wantRetry: box.PushOptions{Allow: []string{"secret"}}},
		"refuse a secret":   {user: answering(Answer{}), failure: sensitive, wantErr: errNotPushed},
		"a secret, unasked": {user: answering(), failure: sensitive, wantErr: sensitive},
		"any other failure": {user: answering(Answer{Yes: true}), failure: other, wantErr: other},
	} {
		t.Run(name, func(t *testing.T) {
			var options box.PushOptions
			err := confirmPush(t.Context(), c.user, c.failure, "head", &options)
			if !errors.Is(err, c.wantErr) {
				t.Errorf("got the error %v, want %v", err, c.wantErr)
			}
			want.Equal(t, options, c.wantRetry)
		})
	}
}
