// Bench measures agentbox against floors, the plain commands that do the least part of the same job,
// and prints a Markdown table. To add rows, write a group in a file of its own and list it below.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"regexp"
	"slices"
	"sync"
	"time"

	"agentbox/e2e/rig"
)

var rows = slices.Concat(
	createRows, promptRows, forkRows, checkpointRows, teleportRows, workRows, commandRows,
	manyBoxesRows, landingRows, pushRows, filterRows, modelRows, distanceRows, processRows, idleRows,
)

// row is one line of the table. It has a target for either its ratio to the floor, its own time or its memory.
type row struct {
	name, floor string
	maxRatio    float64
	maxTime     time.Duration
	// maxExtra is a target for how much longer than the floor it takes.
	maxExtra time.Duration
	// maxRoundTrips is a target for that difference, in units of roundTrip. Their number is shown as the ratio.
	maxRoundTrips float64
	// prepare is given a new machine with an engine, and returns the two things to compare.
	prepare func(t rig.T, w *rig.World) (subject, floor trial)
	// peak takes the place of prepare in a row about memory, and returns bytes.
	peak      func(t rig.T, w *rig.World) int64
	maxMemory int64
	// count takes its place in a row that only counts something, and has no target.
	count func(t rig.T, w *rig.World) string
	// maxRuns, if set, spares a slow row from as many runs as the others get.
	maxRuns uint
}

// trial does something once, and returns how long the part that counts took.
type trial func() time.Duration

func main() {
	pick := regexp.MustCompile("")
	flag.TextVar(pick, "rows", pick, "measure only the rows whose names match this `expression`")
	runs := flag.Uint("runs", 11, "measure each row this many `times`")
	flag.Parse()

	rig.Main(func(t rig.T) {
		picked := slices.DeleteFunc(rows, func(r row) bool { return !pick.MatchString(r.name) })
		if len(picked) == 0 || *runs == 0 {
			t.Fatalf("these flags leave nothing to measure")
		}
		fmt.Println("| What | Median | Floor | Median | Ratio | Target | Result |")
		fmt.Println("|---|--:|---|--:|--:|--:|---|")
		for _, r := range picked {
			fmt.Println(r.run(&scope{T: t}, *runs))
		}
	})
}

// scope clears a row's world away before the next begins.
type scope struct {
	rig.T
	cleanups []func()
}

func (s *scope) Cleanup(f func()) {
	f = sync.OnceFunc(f)
	s.T.Cleanup(f)
	s.cleanups = append(s.cleanups, f)
}

func (r row) run(t *scope, runs uint) (line string) {
	switch w := rig.NewWorldOn(t, "docker"); {
	case r.peak != nil:
		line = r.formatMemory(r.peak(t, w))
	case r.count != nil:
		line = fmt.Sprintf("| %s | %s | | | | none | |", r.name, r.count(t, w))
	default:
		subject, floor := r.prepare(t, w)
		line = r.format(measure(subject, floor, min(runs, cmp.Or(r.maxRuns, runs))))
	}
	for _, cleanup := range slices.Backward(t.cleanups) {
		cleanup()
	}
	return line
}

// measure alternates the two, so that a busy moment slows both. The first round only warms caches.
func measure(subject, floor trial, runs uint) (subjectMedian, floorMedian time.Duration) {
	subject()
	floor()
	var subjects, floors []time.Duration
	for range runs {
		subjects = append(subjects, subject())
		floors = append(floors, floor())
	}
	return median(subjects), median(floors)
}

func median(times []time.Duration) time.Duration {
	slices.Sort(times)
	return (times[(len(times)-1)/2] + times[len(times)/2]) / 2
}

func (r row) format(subject, floor time.Duration) string {
	ratio := float64(subject) / float64(floor)
	target := fmt.Sprint(r.maxRatio)
	met := ratio <= r.maxRatio
	switch {
	case r.maxTime != 0:
		target = r.maxTime.String()
		met = subject <= r.maxTime
	case r.maxExtra != 0:
		target = "floor + " + r.maxExtra.String()
		met = subject-floor <= r.maxExtra
	case r.maxRoundTrips != 0:
		ratio = float64(subject-floor) / float64(roundTrip)
		target = fmt.Sprint(r.maxRoundTrips, " round trips")
		met = ratio <= r.maxRoundTrips
	}
	result := verdict(met)
	if target == "0" {
		target = "none"
		result = ""
	}
	return fmt.Sprintf("| %s | %.1f ms | %s | %.1f ms | %.2f | %s | %s |",
		r.name, subject.Seconds()*1000, r.floor, floor.Seconds()*1000, ratio, target, result)
}

func (r row) formatMemory(peak int64) string {
	return fmt.Sprintf("| %s | %d MB | | | | %d MB | %s |", r.name, peak/1e6, r.maxMemory/1e6, verdict(peak <= r.maxMemory))
}

func verdict(met bool) string {
	if met {
		return "met"
	}
	return "**missed**"
}

func timed(work func()) time.Duration {
	start := time.Now()
	work()
	return time.Since(start)
}

// command is the trial of running one program.
func command(dir rig.Dir, program string, args ...string) trial {
	return func() time.Duration {
		return timed(func() { dir.Run(program, args...) })
	}
}
