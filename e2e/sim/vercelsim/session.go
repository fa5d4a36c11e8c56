package vercelsim

import (
	"context"
	"errors"
	"net/http"
	"time"

	"agentbox/e2e/sim"
)

const longestSession = 24 * time.Hour

// addUser gives the stock image Vercel's user, who has the id that the box's user wants.
const addUser = `useradd --uid 1000 --create-home --home-dir /vercel --shell /bin/bash ubuntu
echo 'ubuntu ALL=(ALL) NOPASSWD:ALL' >/etc/sudoers.d/ubuntu`

type session struct {
	ID                string `json:"id"`
	Status            string `json:"status"`
	SourceSandboxName string `json:"sourceSandboxName"`
	SourceSnapshotID  string `json:"sourceSnapshotId,omitempty"`
	Region            string `json:"region"`
	Cwd               string `json:"cwd"`
	VCPUs             int    `json:"vcpus"`
	Memory            int    `json:"memory"`
	Timeout           int64  `json:"timeout"`
	RequestedAt       int64  `json:"requestedAt"`
	CreatedAt         int64  `json:"createdAt"`
	UpdatedAt         int64  `json:"updatedAt"`

	owner *sandbox
	timer *time.Timer
	// machine is set before booted is closed, unless the cloud has no engine.
	machine *sim.Machine
	// snapshot is the one that the session left, if any. It is set before ended is closed.
	snapshot      *snapshot
	booted, ended chan struct{}
	// ctx ends as soon as the session begins to stop.
	ctx    context.Context
	cancel context.CancelFunc
}

func (s *session) setStatus(status string) {
	s.Status = status
	s.UpdatedAt = now()
	s.owner.Status = status
	s.owner.UpdatedAt = now()
}

func (s *session) deadline() time.Time { return time.UnixMilli(s.RequestedAt + s.Timeout) }

func (s *session) setTimeout(timeout int64) {
	s.Timeout = timeout
	s.owner.ExpiresAt = s.RequestedAt + timeout
	s.timer.Reset(time.Until(s.deadline()))
}

// boot begins a sandbox's next session, which is pending for a while.
func (c *Cloud) boot(b *sandbox) *apiError {
	var source *snapshot
	if b.CurrentSnapshotID != "" {
		source = c.snapshot(b.CurrentSnapshotID)
		if source == nil || source.Status != "created" {
			return &apiError{status: http.StatusGone, code: "snapshot_not_found", message: "Snapshot expired or deleted."}
		} else if source.Region != b.Region {
			return badRequest("The snapshot is not available in %s.", b.Region)
		}
	}
	s := &session{
		ID: c.newID("sbx"), SourceSandboxName: b.Name, SourceSnapshotID: b.CurrentSnapshotID, Region: b.Region, Cwd: "/vercel",
		VCPUs: b.VCPUs, Memory: 2048 * b.VCPUs, RequestedAt: now(), CreatedAt: now(),
		owner: b, booted: make(chan struct{}), ended: make(chan struct{}),
	}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.timer = time.AfterFunc(longestSession, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.stop(s)
	})
	s.setTimeout(min(b.Timeout, c.sessionLimit.Milliseconds()))
	s.setStatus("pending")
	c.sessions[s.ID] = s
	b.CurrentSessionID = s.ID
	c.later(func() {
		defer close(s.booted)
		var err error
		c.unlocked(func() { s.machine, err = c.newMachine(source) })
		if err != nil {
			c.t.Errorf("boot a simulated sandbox: %v", err)
			c.end(s, "failed", false, nil)
		} else if s.Status == "pending" {
			s.setStatus("running")
		}
	})
	return nil
}

func (c *Cloud) newMachine(source *snapshot) (*sim.Machine, error) {
	if c.pool == nil {
		return nil, nil
	}
	if source != nil {
		return c.pool.Boot(source.image, "sandbox")
	}
	machine, err := c.pool.Boot(c.pool.Stock, "sandbox")
	if err == nil {
		_, err = machine.Sh(addUser)
	}
	return machine, err
}

func (c *Cloud) stop(s *session) { c.end(s, "stopping", s.owner.Persistent, s.owner.expiration) }

// end stops a session by way of a transient status, unless it is stopping already. It does not wait.
func (c *Cloud) end(s *session, transient string, keepDisk bool, expiration *int64) {
	if s.ctx.Err() != nil {
		return
	}
	s.cancel()
	s.timer.Stop()
	s.setStatus(transient)
	s.owner.ExpiresAt = 0
	c.later(func() {
		defer close(s.ended)
		var image string
		var err error
		c.unlocked(func() {
			<-s.booted
			image, err = removeMachine(s.machine, keepDisk)
		})
		if err != nil {
			c.t.Errorf("stop a simulated sandbox: %v", err)
		} else if keepDisk {
			c.saveDisk(s, image, expiration)
		}
		if transient != "failed" {
			s.setStatus("stopped")
		}
	})
}

func removeMachine(machine *sim.Machine, keepDisk bool) (image string, err error) {
	if machine == nil {
		return "", nil
	}
	if keepDisk {
		image, err = machine.Commit()
	}
	return image, errors.Join(err, machine.Remove())
}

// runningSession returns the session that a request names, once it has booted.
func (c *Cloud) runningSession(r *http.Request) (*session, *apiError) {
	s := c.sessions[r.PathValue("id")]
	if s == nil {
		return nil, notFound("Session")
	}
	c.unlocked(func() { <-s.booted })
	switch s.Status {
	case "running":
		return s, nil
	case "stopping", "snapshotting":
		return nil, &apiError{status: http.StatusUnprocessableEntity, code: "sandbox_" + s.Status, message: "The sandbox is " + s.Status + "."}
	}
	return nil, &apiError{status: http.StatusGone, code: "sandbox_stopped", message: "The sandbox has stopped execution and is no longer available."}
}

// sessionAPI has the handlers for sessions.
type sessionAPI struct{ cloud *Cloud }

func (a sessionAPI) get(r *http.Request) (object, *apiError) {
	s := a.cloud.sessions[r.PathValue("id")]
	if s == nil {
		return nil, notFound("Session")
	}
	return object{"session": s, "routes": []object{}}, nil
}

func (a sessionAPI) stop(r *http.Request) (object, *apiError) {
	s, failure := a.cloud.runningSession(r)
	if failure != nil {
		return nil, failure
	}
	a.cloud.stop(s)
	return object{"session": s, "sandbox": s.owner}, nil
}

func (a sessionAPI) extend(r *http.Request) (object, *apiError) {
	var request struct{ Duration int64 }
	if failure := decode(r, &request); failure != nil {
		return nil, failure
	}
	s, failure := a.cloud.runningSession(r)
	switch {
	case failure != nil:
		return nil, failure
	case request.Duration < time.Second.Milliseconds():
		return nil, badRequest("Invalid request: `duration` should be >= 1000.")
	case s.Timeout+request.Duration > a.cloud.sessionLimit.Milliseconds():
		return nil, &apiError{status: http.StatusBadRequest, code: "sandbox_timeout_invalid", message: "The extension would exceed the maximum execution timeout."}
	}
	s.setTimeout(s.Timeout + request.Duration)
	return object{"session": s}, nil
}

// LimitSessions sets the plan's longest session, which is 24 hours at first and 45 minutes on Hobby.
// Later sessions are cut to it, and no session can be extended past it.
func (c *Cloud) LimitSessions(limit time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sessionLimit = limit
}

// ExpireIn moves the deadline of each running session to so long from now. LimitSessions can keep it there.
func (c *Cloud) ExpireIn(left time.Duration) {
	c.eachRunning(func(s *session) { s.setTimeout(now() + left.Milliseconds() - s.RequestedAt) })
}

// Crash fails each running session, which then leaves no snapshot.
func (c *Cloud) Crash() {
	c.eachRunning(func(s *session) { c.end(s, "failed", false, nil) })
}

// Deadlines maps the id of each running session to its deadline.
func (c *Cloud) Deadlines() map[string]time.Time {
	deadlines := map[string]time.Time{}
	c.eachRunning(func(s *session) { deadlines[s.ID] = s.deadline() })
	return deadlines
}

func (c *Cloud) eachRunning(do func(*session)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, s := range c.sessions {
		if s.Status == "running" {
			do(s)
		}
	}
}
