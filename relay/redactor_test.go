package relay

import (
	"errors"
	"strings"
	"testing"
)

func TestCredentialsAreRedactedHoweverMessagesAreSplit(t *testing.T) {
	const message = "fatal: could not read from 'https://me:token@forge.test/app'\nremote: done"
	for cut := range len(message) {
		var out strings.Builder
		r := &Redactor{W: &out}
		_, first := r.Write([]byte(message[:cut]))
		_, second := r.Write([]byte(message[cut:]))
		if err := errors.Join(first, second, r.Flush()); err != nil || out.String() != strings.Replace(message, "me:token@", "", 1) {
			t.Errorf("cut at %d: got %q, %v", cut, out.String(), err)
		}
	}
}
