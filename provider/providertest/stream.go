package providertest

import (
	"bytes"
	"crypto/rand"
	"io"
	"testing"

	"agentbox/internal/link"
	"agentbox/provider"
)

func processesOutliveTheStream(_ *testing.T, in *Installation) {
	m := in.New(plain)
	m.Sh(daemon("patient", "while :; do sleep 1; done"))
	in.Reopen(func(*provider.Config) {}).Machine(m.ID).Prints(count("patient"), "1")
}

func closeEndsTheStream(t *testing.T, in *Installation) {
	m := in.New(plain)
	stream, err := in.Dial(in.ctx, m.ID)
	must(t, "dial", err)
	_, err = stream.Read(make([]byte, 1))
	must(t, "read the guest's greeting", err)

	woken := make(chan struct{})
	go func() {
		defer close(woken)
		_, _ = io.Copy(io.Discard, stream) // How it ends is up to the provider.
	}()
	must(t, "close", stream.Close())
	select {
	case <-woken:
	case <-in.ctx.Done():
		t.Fatal("Close did not wake the reader")
	}
	if _, err := stream.Write([]byte("late")); err == nil {
		t.Error("a closed stream took a write")
	}
	// At most this script's own stream may still have a process in the machine.
	m.Sh(`while (($(grep -lsxzE 'lin[k]|reac[h]' /proc/[0-9]*/cmdline | wc -l) > 1)); do sleep 0.01; done`)
}

func streamCarriesAnyBytes(t *testing.T, in *Installation) {
	sent := make([]byte, 32<<20)
	rand.Read(sent)
	var received bytes.Buffer
	must(t, "copy through cat", run(in.ctx, in.New(plain).Link(), "cat", bytes.NewReader(sent), &received))
	if !bytes.Equal(received.Bytes(), sent) {
		t.Errorf("%d bytes came back, and differ from the %d sent", received.Len(), len(sent))
	}
}

func refusesDial(t *testing.T, m Machine) {
	t.Helper()
	if stream, err := m.in.Dial(m.in.ctx, m.ID); err == nil {
		t.Errorf("a machine with no guest to run gave a stream (closing it: %v)", stream.Close())
	}
}

func awaitLinkClosed(t *testing.T, in *Installation, l *link.Link) {
	t.Helper()
	select {
	case <-l.CloseChan():
	case <-in.ctx.Done():
		t.Fatal("the link outlived its machine")
	}
}
