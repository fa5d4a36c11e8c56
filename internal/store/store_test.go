package store

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

func TestOnlyOneOfManyTakesAName(t *testing.T) {
	s := At(t.TempDir())
	var added atomic.Int32
	var all sync.WaitGroup
	for i := range 10 {
		all.Go(func() {
			if s.Add(t.Context(), Box{ID: fmt.Sprint("id", i), Name: []string{"same", "SAME"}[i%2]}) == nil {
				added.Add(1)
			}
		})
	}
	all.Wait()
	if added.Load() != 1 {
		t.Errorf("%d boxes took the name", added.Load())
	}
}

func TestNoUpdateIsLost(t *testing.T) {
	s := At(t.TempDir())
	if err := s.Add(t.Context(), Box{ID: "id", Name: "a"}); err != nil {
		t.Fatal(err)
	}
	var all sync.WaitGroup
	for range 20 {
		all.Go(func() {
			if _, err := s.Update(t.Context(), "id", func(b *Box) { b.Received++ }); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	if box, err := s.Get("id"); err != nil || box.Received != 20 {
		t.Errorf("got %d, %v", box.Received, err)
	}
}

func TestUnreadableRecordsHideNoOthers(t *testing.T) {
	s := At(t.TempDir())
	err := errors.Join(s.Add(t.Context(), Box{ID: "good", Name: "good"}),
		os.WriteFile(s.boxFile("torn"), []byte("{"), 0o600), os.WriteFile(s.boxFile("newer"), []byte(`{"version":99}`), 0o600))
	if err != nil {
		t.Fatal(err)
	}
	boxes, err := s.List()
	if len(boxes) != 1 || err == nil || !strings.Contains(err.Error(), "torn.json is damaged") || !strings.Contains(err.Error(), "newer agentbox") {
		t.Errorf("got %v, %v", boxes, err)
	}
}

func TestRemovedBoxIsNotRecreated(t *testing.T) {
	s := At(t.TempDir())
	if err := errors.Join(s.Add(t.Context(), Box{ID: "id", Name: "a"}), s.Remove(t.Context(), "id")); err != nil {
		t.Fatal(err)
	}
	if _, err := s.Update(t.Context(), "id", func(*Box) {}); !errors.Is(err, ErrNotFound) {
		t.Errorf("got %v", err)
	}
}

func TestHeldFollowsTheLock(t *testing.T) {
	s := At(t.TempDir())
	unlock, err := s.Locks.Acquire(t.Context(), "id", Lifecycle)
	if err != nil {
		t.Fatal(err)
	}
	if !s.Locks.Held("id", Lifecycle) || s.Locks.Held("id", Landing) {
		t.Error("only the locked activity is busy")
	}
	unlock()
	if s.Locks.Held("id", Lifecycle) {
		t.Error("still busy")
	}
}
