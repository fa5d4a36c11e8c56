package terminal

import "testing"

func TestBacklogIsBounded(t *testing.T) {
	b := newBacklog()
	b.add(make([]byte, maxBacklog-1))
	b.add([]byte("ab"))
	b.add([]byte("c"))
	if held := b.take(); len(held) != maxBacklog || held[maxBacklog-1] != 'a' {
		t.Errorf("held %d bytes, want the first %d", len(held), maxBacklog)
	}
	b.add([]byte("d"))
	if string(b.take()) != "d" {
		t.Error("it took nothing more once it was empty")
	}
}
