package relay

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyAYesInTimeApproves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newApprovals()
		var id string
		ask := func(answer func()) error {
			return a.ask(t.Context(), Question{Box: "box"}, time.Minute, func(q Question) { id = q.ID; answer() })
		}
		if err := ask(func() { a.settle(id, true); a.settle(id, false) }); err != nil {
			t.Error(err)
		}
		if err := ask(func() { a.settle(id, false); a.settle(id, true) }); !errors.Is(err, errDenied) {
			t.Error(err)
		}
		if err := ask(func() { a.settle("other", true) }); err == nil || !strings.Contains(err.Error(), "did not answer within 1m") {
			t.Error(err)
		}
		if a.settle(id, true) {
			t.Error("a question was answered after its time")
		}
	})
}

func TestQuestionsAreLimitedForEachBox(t *testing.T) {
	a := newApprovals()
	now := time.Now()
	post := func(box string, i int) error {
		_, err := a.post(Question{ID: fmt.Sprint(box, i), Box: box, Asked: now})
		return err
	}
	for i := range maxQuestions {
		if err := post("answered", i); err != nil || !a.settle(fmt.Sprint("answered", i), false) {
			t.Fatal(i, err)
		}
		if err := post("ignored", i); (err == nil) != (i < maxWaiting) {
			t.Error(i, err)
		}
	}
	if post("answered", 0) == nil {
		t.Error("there is no limit on the rate")
	}
	now = now.Add(maxQuestionsWindow + time.Second)
	if err := post("answered", 0); err != nil {
		t.Error(err)
	}
}
