// Report reads the output of "go test -json", prints what a person needs of it, and fails if any
// test failed, if none ran, or if one was skipped on Linux, where all of them can run.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
)

func main() {
	if err := report(os.Stdin, os.Stdout, runtime.GOOS != "linux"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

type test struct{ Package, Test string }

type event struct {
	test
	Action, Output string
	Elapsed        float64
}

// tally holds back each test's output until it is known to matter.
type tally struct {
	out     io.Writer
	held    map[test]string
	counts  map[string]int
	failure error
}

func report(in io.Reader, out io.Writer, maySkip bool) error {
	t := tally{out: out, held: map[test]string{}, counts: map[string]int{}}
	for events := json.NewDecoder(in); events.More(); {
		var e event
		if err := events.Decode(&e); err != nil {
			return fmt.Errorf("read the output of go test: %w", err)
		}
		t.add(e)
	}
	for _, output := range t.held { // of tests that a crash or a time-out cut short
		fmt.Fprint(out, output)
	}
	fmt.Fprintf(out, "%d passed, %d failed, %d skipped\n", t.counts["pass"], t.counts["fail"], t.counts["skip"])
	switch {
	case t.failure != nil:
		return t.failure
	case t.counts["skip"] > 0 && !maySkip:
		return errors.New("a skipped test fails the run")
	case t.counts["pass"] == 0:
		return errors.New("no test ran")
	}
	return nil
}

func (t *tally) add(e event) {
	switch e.Action {
	case "build-output":
		fmt.Fprint(t.out, e.Output)
	case "output":
		t.held[e.test] += e.Output
	case "pass", "fail", "skip":
		t.finish(e)
	}
}

func (t *tally) finish(e event) {
	whole := e.Test == ""
	if !whole {
		t.counts[e.Action]++
	}
	switch {
	case e.Action == "fail":
		t.failure = errors.Join(t.failure, fmt.Errorf("failed: %s %s", e.Package, e.Test))
		fmt.Fprint(t.out, t.held[e.test])
	case e.Action == "skip" && !whole:
		fmt.Fprint(t.out, t.held[e.test])
	case e.Action == "pass" && whole:
		fmt.Fprintf(t.out, "ok  \t%s\t%.3fs\n", e.Package, e.Elapsed)
	}
	delete(t.held, e.test)
}
