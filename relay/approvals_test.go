package relay

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyAYesBeforeTheTimeoutApproves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newApprovals()
		var id string
		ask := func(answer func()) error {
			return a.ask(t.Context(), Question{Box: "box"}, time.Minute, func(q Question) { id = q.ID; answer() })
		}
		if err := ask(func() { a.resolve(id, nil); a.resolve(id, errDenied) }); err != nil {
			t.Error(err)
		}
		if err := ask(func() { a.resolve(id, errDenied); a.resolve(id, nil) }); !errors.Is(err, errDenied) {
			t.Error(err)
		}
		if err := ask(func() { a.resolve("other", nil) }); err == nil || !strings.Contains(err.Error(), "did not answer within 1m") {
			t.Error(err)
		}
		if a.resolve(id, nil) {
			t.Error("a question was answered after its time")
		}
		if err := ask(func() { a.forget("box") }); err == nil || !strings.Contains(err.Error(), "destroyed") {
			t.Error(err)
		}
	})
}

func TestQuestionsAreLimitedForEachBox(t *testing.T) {
	a := newApprovals()
	now := time.Now()
	add := func(box string, i int) error {
		_, err := a.add(Question{ID: fmt.Sprint(box, i), Box: box, Asked: now})
		return err
	}
	for i := range maxQuestions {
		if err := add("answered", i); err != nil || !a.resolve(fmt.Sprint("answered", i), errDenied) {
			t.Fatal(i, err)
		}
		if err := add("ignored", i); (err == nil) != (i < maxWaiting) {
			t.Error(i, err)
		}
	}
	if add("answered", 0) == nil {
		t.Error("there is no limit on the rate")
	}
	now = now.Add(maxQuestionsWindow + time.Second)
	if err := add("answered", 0); err != nil {
		t.Error(err)
	}
}
