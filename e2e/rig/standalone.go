package rig

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"sync/atomic"
	"syscall"
)

// Main runs a program that uses the rig outside "go test", cleans up after it even when it is
// interrupted, and exits.
func Main(program func(T)) {
	interrupt, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	t := &standalone{interrupted: interrupt.Err}
	untilExit(func() { program(t) })
	t.interrupted = context.Background().Err
	for _, cleanup := range slices.Backward(t.cleanups) {
		untilExit(cleanup)
	}
	stop()
	if t.failed.Load() {
		os.Exit(1)
	}
	os.Exit(0)
}

// untilExit calls a function that may end its goroutine, as Fatalf does.
func untilExit(function func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		function()
	}()
	<-done
}

type standalone struct {
	interrupted func() error
	cleanups    []func()
	failed      atomic.Bool
}

// Helper is called before each step that the rig takes, which makes it the place to stop.
func (t *standalone) Helper() {
	if t.interrupted() != nil {
		t.Fatalf("interrupted")
	}
}

func (t *standalone) Cleanup(cleanup func()) {
	t.cleanups = append(t.cleanups, cleanup)
}

func (t *standalone) Errorf(format string, args ...any) {
	fmt.Fprintf(os.Stderr, format+"\n", args...)
	t.failed.Store(true)
}

func (t *standalone) Fatalf(format string, args ...any) {
	t.Errorf(format, args...)
	runtime.Goexit()
}

func (t *standalone) Skipf(format string, args ...any) {
	t.Fatalf(format, args...)
}
