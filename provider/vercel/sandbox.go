package vercel

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"agentbox/provider"
	"agentbox/provider/internal/rest"
)

const (
	installationTag = "agentbox-installation"
	boxTag          = "agentbox-box"
	// stateTimeout is for a session to start or stop, which copies a whole disk.
	stateTimeout = 10 * time.Minute
)

var errMissing = errors.New("the sandbox does not exist")

type sandbox struct {
	Name, CurrentSnapshotID string
	Tags                    map[string]string
	// ExpiresAt, like all times and durations, is in milliseconds.
	ExpiresAt int64
}

type session struct {
	ID, Status, Region, SourceSandboxName string
	RequestedAt, Timeout                  int64
}

func (s session) path() string  { return "/v2/sandboxes/sessions/" + url.PathEscape(s.ID) }
func (s session) running() bool { return s.Status == "running" }
func (s session) ending() bool  { return s.Status == "stopping" || s.Status == "snapshotting" }
func (s session) ended() bool {
	return s.Status == "stopped" || s.Status == "failed" || s.Status == "aborted"
}

// machine is a sandbox with its latest session.
type machine struct {
	Sandbox sandbox
	Session session
}

func (a api) name(id string) string { return "agentbox-" + a.config.Installation + "-" + id }

func (a api) owns(s sandbox) bool {
	return s.Tags[installationTag] == a.config.Installation && s.Name == a.name(s.Tags[boxTag])
}

// sandboxRequest builds a request for one sandbox.
func (a api) sandboxRequest(method, id string) rest.Request {
	return rest.Request{Method: method, Path: "/v2/sandboxes/" + url.PathEscape(a.name(id)), Query: url.Values{"projectId": {a.project}}}
}

// find never resumes a sandbox. One of another installation is errMissing too.
func (a api) find(ctx context.Context, id string) (m machine, err error) {
	request := a.sandboxRequest(http.MethodGet, id)
	request.Query.Set("resume", "false")
	switch err := a.do(ctx, request, &m); {
	case notFound(err):
		return machine{}, errMissing
	case err != nil:
		return machine{}, err
	case m.Sandbox.Name == "" || m.Session.ID == "":
		return machine{}, errors.New("the answer from Vercel describes no sandbox")
	case !a.owns(m.Sandbox):
		return machine{}, errMissing
	}
	return m, nil
}

// awaitStable returns a sandbox once it is neither starting nor stopping.
func (a api) awaitStable(ctx context.Context, id string) (machine, error) {
	return a.await(ctx, id, func(s session) bool { return s.running() || s.ended() })
}

func (a api) await(ctx context.Context, id string, reached func(session) bool) (m machine, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, stateTimeout, fmt.Errorf("the sandbox is still starting or stopping after %s: try again later", stateTimeout))
	defer cancel()
	err = rest.Poll(ctx, func() (bool, error) {
		m, err = a.find(ctx, id)
		return reached(m.Session), err
	})
	return m, err
}

// sessionOver reports whether a call was refused because its session has ended, or is about to.
func sessionOver(err error) bool {
	return rest.Status(err) == http.StatusGone && errorCode(err) != "snapshot_not_found" ||
		errorCode(err) == "sandbox_stopping" || errorCode(err) == "sandbox_snapshotting"
}

// machines fetches each of our sandboxes, as Vercel's list still has some deleted ones.
func (a api) machines(ctx context.Context, read func(context.Context, string) (machine, error)) ([]machine, error) {
	listed, err := list[sandbox](ctx, a, "/v2/sandboxes", "sandboxes", url.Values{"tags": {installationTag + ":" + a.config.Installation}})
	if err != nil {
		return nil, err
	}
	var machines []machine
	for _, s := range listed {
		if !a.owns(s) {
			continue
		}
		if m, err := read(ctx, s.Tags[boxTag]); err == nil {
			machines = append(machines, m)
		} else if !errors.Is(err, errMissing) {
			return nil, err
		}
	}
	return machines, nil
}

func (d *driver) List(ctx context.Context) ([]string, error) {
	a, err := d.api()
	if err != nil {
		return nil, err
	}
	machines, err := a.machines(ctx, a.find)
	var ids []string
	for _, m := range machines {
		ids = append(ids, m.Sandbox.Tags[boxTag])
	}
	return ids, err
}

// State reports a sandbox that is stopping as stopped, since it needs Start before it can be used.
func (d *driver) State(ctx context.Context, id string) (provider.State, error) {
	a, err := d.api()
	if err != nil {
		return "", err
	}
	switch m, err := a.find(ctx, id); {
	case errors.Is(err, errMissing):
		return provider.Missing, nil
	case err != nil:
		return "", err
	case m.Session.ending() || m.Session.ended():
		return provider.Stopped, nil
	}
	return provider.Running, nil
}

func (d *driver) Stop(ctx context.Context, id string) error {
	a, err := d.api()
	if err != nil {
		return err
	}
	m, err := a.awaitStable(ctx, id)
	if err != nil {
		return err
	}
	if stopping := m.Session; stopping.running() {
		err := a.do(ctx, rest.Request{Method: http.MethodPost, Path: stopping.path() + "/stop", Repeatable: true, Timeout: stateTimeout}, nil)
		if err != nil && !sessionOver(err) {
			return fmt.Errorf("stop the sandbox: %w", err)
		}
		if _, err = a.await(ctx, id, func(s session) bool { return s.ended() || s.ID != stopping.ID }); err != nil {
			return err
		}
	}
	a.snapshots().prune(ctx, id)
	return nil
}

func (d *driver) Start(ctx context.Context, id string) error {
	a, err := d.api()
	if err != nil {
		return err
	}
	m, err := a.awaitStable(ctx, id)
	if err != nil || m.Session.running() {
		return err
	}
	resume := a.sandboxRequest(http.MethodGet, id)
	resume.Query.Set("resume", "true")
	resume.Timeout = stateTimeout
	if err := a.do(ctx, resume, nil); errorCode(err) == "snapshot_not_found" {
		return fmt.Errorf("the snapshot that held the sandbox's files was deleted at Vercel, so the box can only be destroyed: %w", err)
	} else if err != nil {
		return fmt.Errorf("start the sandbox: %w", withRemedy(err))
	}
	if err := a.awaitBoot(ctx, id); err != nil {
		return err
	}
	a.snapshots().prune(ctx, id)
	return nil
}

func (a api) awaitBoot(ctx context.Context, id string) error {
	m, err := a.awaitStable(ctx, id)
	if err == nil && !m.Session.running() {
		return fmt.Errorf("the sandbox did not start, and Vercel calls it %s: try again", m.Session.Status)
	}
	return err
}

// Destroy deletes the snapshots first. If that fails, the sandbox is still listed, so that prune can retry.
func (d *driver) Destroy(ctx context.Context, id string) error {
	a, err := d.api()
	if err != nil {
		return err
	}
	_, err = a.await(ctx, id, func(s session) bool { return !s.ending() })
	if errors.Is(err, errMissing) {
		return a.snapshots().deleteReleased(ctx)
	} else if err != nil {
		return err
	}
	disks, err := a.snapshots().ofSandbox(ctx, id)
	if err == nil {
		err = a.snapshots().deleteDisks(ctx, id, disks)
	}
	if err != nil {
		return err
	}
	// Do not pass deleteOrphanSnapshots: Vercel would delete the box's checkpoints too.
	if err := a.do(ctx, a.sandboxRequest(http.MethodDelete, id), nil); err != nil && !notFound(err) {
		return fmt.Errorf("delete the sandbox: %w", err)
	}
	// The session may have left one more snapshot as it ended.
	if disks, err = a.snapshots().ofSandbox(ctx, id); err != nil {
		return err
	}
	return errors.Join(a.snapshots().deleteDisks(ctx, id, disks), a.snapshots().deleteReleased(ctx))
}

// withRemedy adds advice to Vercel's refusal to run a sandbox. Vercel does not document its codes for these.
func withRemedy(err error) error {
	switch status := rest.Status(err); {
	case status == http.StatusPaymentRequired, strings.Contains(errorCode(err), "quota"), strings.Contains(errorCode(err), "concurren"):
		return fmt.Errorf("the team has used up its quota at Vercel: %w\nStop or destroy a box (see `agentbox ls`), or raise the plan's limit", err)
	case status == http.StatusServiceUnavailable, strings.Contains(errorCode(err), "capacity"):
		return fmt.Errorf("there is no capacity at Vercel: %w\nTry again later, or create the box with another --location", err)
	}
	return err
}
