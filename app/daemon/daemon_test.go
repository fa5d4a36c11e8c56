package daemon

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"agentbox/e2e/rig/want"
)

func TestRequestsForALandingAreMerged(t *testing.T) {
	jobs := newSyncJobs()
	expect := func(paths string, requested bool) {
		t.Helper()
		gotPaths, gotRequested := jobs.takeLanding()
		want.Equal(t, strings.Join(gotPaths, " "), paths)
		want.Equal(t, gotRequested, requested)
	}
	jobs.requestLanding("lib")
	jobs.requestLanding("lib")
	expect("lib", true)
	expect("", false)

	jobs.requestLanding("lib")
	jobs.requestAll()
	expect("", true)
	expect("", false)

	for i := range maxChangedRepos + 1 {
		jobs.requestLanding(fmt.Sprint(i))
	}
	expect("", true)
}

func TestABoxGetsOneCheckpointAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var limit checkpointLimit
		want.Equal(t, limit.reserve(), 0)
		time.Sleep(45 * time.Second)
		want.Equal(t, limit.reserve(), 15*time.Second)
		time.Sleep(15 * time.Second)
		want.Equal(t, limit.reserve(), 0)
		want.Equal(t, limit.reserve(), time.Minute)
	})
}

func TestABoxIsInUseWhileACommandHasAStream(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var w watch
		w.streams.Add(1)
		w.streams.Add(1)
		w.streams.Add(-1)
		time.Sleep(time.Hour)
		want.Equal(t, w.unused(), 0)
		w.streams.Add(-1)
		time.Sleep(time.Minute)
		want.Equal(t, w.unused(), time.Minute)
	})
}
