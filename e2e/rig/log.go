package rig

import (
	"os"
	"path/filepath"
)

// ExpectQuietRelay fails the test if the relay, or a worker of its queue, has logged anything. They log only faults.
func (w *World) ExpectQuietRelay() {
	w.t.Helper()
	log, err := os.ReadFile(filepath.Join(w.stateDir(), "relay.log"))
	if err != nil || len(log) > 0 {
		w.t.Errorf("the relay's log is not empty (%v):\n%s", err, log)
	}
}
