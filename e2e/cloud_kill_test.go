//go:build full

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/sim"
	"agentbox/e2e/sim/clouds"
)

// killPoint is a point in a create. arm is called before the create starts, and makes it block at that point.
// await waits until it is there, and release unblocks it.
type killPoint struct {
	name string
	arm  func() (await, release func())
}

func TestCloudCreateKilledAtEachStepLeaksNothing(t *testing.T) {
	t.Parallel()
	onClouds(t, func(t *testing.T, w *rig.World, cloud sim.Cloud) {
		// Another installation's create shows what the steps are. Its box must survive all that follows.
		neighbour := clouds.Join(t, w.Provider, cloud)
		theirBox := neighbour.Project("app").Create("x")
		requests := slices.DeleteFunc(cloud.Faults().Requests(`^(POST|PUT|PATCH|DELETE) `), timedRequest.MatchString)
		wire := cloud.Wire()
		createBytes := wire.Carried()
		theirBox.Sh("echo theirs >mark")
		neighbour.Home.Agentbox("relay", "stop")
		theirs := billed(cloud)
		if len(requests) == 0 || len(theirs) == 0 {
			t.Fatalf("a create made the requests %v, and the resources %v", requests, theirs)
		}

		app := w.Project("app")
		addBulk(app)
		points := append(aroundRequests(t, cloud.Faults(), requests),
			onWire(t, "halfway through the exchange with the machine", wire, createBytes/2),
			onWire(t, "in the teleport", wire, createBytes+bulk/2))
		for round, point := range points {
			// The relay is not killed in the last round, nor in every third round before it.
			spareRelay := (len(points)-1-round)%3 == 0
			t.Logf("kill %s (relay spared: %t)", point.name, spareRelay)
			killCreate(t, w, app, point, spareRelay)
			cloud.Faults().Clear()

			// The record is deleted last, so anything still billed when the list is empty has leaked.
			boxes := w.Boxes()
			if now := billed(cloud); len(boxes) == 0 && !slices.Equal(now, theirs) {
				t.Fatalf("ls shows nothing, but the account has %v, and had %v", now, theirs)
			}
			if spareRelay {
				awaitSh(t, app, `test "$(agentbox ls --json)" = '[]'`)
			} else {
				app.Agentbox("prune", "-y")
			}
			boxes = w.Boxes()
			if now := billed(cloud); len(boxes) > 0 || !slices.Equal(now, theirs) {
				t.Fatalf("ls shows %v. The account has %v, and had %v", boxes, now, theirs)
			}
		}
		expect(t, theirBox.Sh("cat mark"), "theirs")
		theirBox.Destroy()
		expectNoBill(t, cloud)
	})
}

// timedRequest matches what the relay requests on a timer, to extend a deadline or to set the vendor's auto-stop.
// These are no steps of a create, though one may arrive before the create has ended.
var timedRequest = regexp.MustCompile(`/extend-timeout$|/autostop/`)

func billed(cloud sim.Cloud) []string { return slices.Sorted(slices.Values(cloud.Billed())) }

func onWire(t *testing.T, name string, wire *sim.Wire, bytes int64) killPoint {
	return killPoint{name: name, arm: func() (await, release func()) { return stallAfter(t, wire, bytes) }}
}

// identifier is a part of a path that differs between two creates.
var identifier = regexp.MustCompile(`/[^/]*[0-9][^/]{3,}|/[^/]{3,}[0-9][^/]*|/[0-9]+`)

// aroundRequests gives two points for each request: before the vendor carries it out, and before it answers.
func aroundRequests(t *testing.T, faults *sim.Faults, requests []string) (points []killPoint) {
	seen := map[string]int32{}
	for _, request := range requests {
		pattern := "^" + identifier.ReplaceAllLiteralString(regexp.QuoteMeta(request), "/[^/]+") + "$"
		seen[pattern]++
		nth := seen[pattern]
		for _, when := range []string{"before", "after"} {
			name := fmt.Sprintf("%s %s (%d)", when, request, nth)
			points = append(points, killPoint{name: name, arm: func() (await, release func()) {
				killed := make(chan struct{})
				var count atomic.Int32
				var reached atomic.Bool
				faults.Inject(pattern, int(nth), func(w http.ResponseWriter, r *http.Request, api http.Handler) {
					if count.Add(1) < nth {
						api.ServeHTTP(w, r)
						return
					}
					if when == "after" {
						api.ServeHTTP(httptest.NewRecorder(), r)
					}
					reached.Store(true)
					<-killed
					panic(http.ErrAbortHandler)
				})
				return func() {
					rig.Eventually(t, func() error {
						if !reached.Load() {
							return fmt.Errorf("the create never reached the point %s", name)
						}
						return nil
					})
				}, func() { close(killed) }
			}})
		}
	}
	return points
}

// killCreate starts a create and kills it at the point. Unless spareRelay is set, it is as if the power had failed.
func killCreate(t *testing.T, w *rig.World, app rig.Dir, at killPoint, spareRelay bool) {
	t.Helper()
	await, release := at.arm()
	defer release()
	create, output := startCreate(t, w, app, "x")
	defer func() {
		if create.ProcessState == nil {
			_ = create.Process.Signal(syscall.SIGQUIT) // If it hangs, this shows where.
			t.Logf("the create ended with %v, and said:\n%s\n%s", create.Wait(), output, w.Home.TrySh("cat .agentbox/relay.log").Stdout)
		}
	}()
	await()
	victims := []int{create.Process.Pid}
	if !spareRelay {
		victims = append(relayProcesses(t, app), victims...)
		// A create that outlived its relay, however briefly, would start another.
		if err := create.Process.Signal(syscall.SIGSTOP); err != nil {
			t.Fatal(err)
		}
	}
	for _, pid := range victims {
		if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
			t.Fatalf("kill process %d: %v", pid, err)
		}
	}
	if err := create.Wait(); create.ProcessState.Exited() {
		t.Fatalf("the create ended before it was killed: %v\n%s", err, output)
	}
}

// relayProcesses returns the process ids of the relay's parent, and of the relay.
func relayProcesses(t *testing.T, app rig.Dir) []int {
	t.Helper()
	relay := relayPID(app)
	if relay <= 0 {
		t.Fatal("the create asked for something that bills before there was a relay to delete it")
	}
	parent, err := strconv.Atoi(strings.TrimSpace(app.Run("ps", "-o", "ppid=", "-p", strconv.Itoa(relay))))
	if err != nil || !strings.Contains(app.Run("ps", "-o", "args=", "-p", strconv.Itoa(parent)), "relay keep") {
		t.Fatalf("the relay's parent, %d, is not `relay keep`: %v", parent, err)
	}
	return []int{parent, relay}
}
