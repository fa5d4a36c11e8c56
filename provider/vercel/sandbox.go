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
	// changeWait is for a session to start or stop, which copies a whole disk.
	changeWait = 10 * time.Minute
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

// about addresses a request to a sandbox.
func (a api) about(method, id string) rest.Request {
	return rest.Request{Method: method, Path: "/v2/sandboxes/" + url.PathEscape(a.name(id)), Query: url.Values{"projectId": {a.project}}}
}

// find never wakes a sandbox. One that is not ours is errMissing too.
func (a api) find(ctx context.Context, id string) (m machine, err error) {
	request := a.about(http.MethodGet, id)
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

// settled finds a sandbox once it is neither starting nor stopping.
func (a api) settled(ctx context.Context, id string) (machine, error) {
	return a.await(ctx, id, func(s session) bool { return s.running() || s.ended() })
}

func (a api) await(ctx context.Context, id string, reached func(session) bool) (m machine, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, changeWait, fmt.Errorf("the sandbox is still starting or stopping after %s: try again later", changeWait))
	defer cancel()
	err = rest.Poll(ctx, func() (bool, error) {
		m, err = a.find(ctx, id)
		return reached(m.Session), err
	})
	return m, err
}

// sessionOver reports whether a call was refused because its session has ended, or is about to.
func sessionOver(err error) bool {
	return rest.Status(err) == http.StatusGone && code(err) != "snapshot_not_found" ||
		code(err) == "sandbox_stopping" || code(err) == "sandbox_snapshotting"
}

// machines reads each of our sandboxes afresh, as Vercel's list keeps some that are gone.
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

// State counts a sandbox that is stopping as stopped, since only Start can make it of use again.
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
	m, err := a.settled(ctx, id)
	if err != nil {
		return err
	}
	if stopping := m.Session; stopping.running() {
		err := a.do(ctx, rest.Request{Method: http.MethodPost, Path: stopping.path() + "/stop", Repeatable: true, Timeout: changeWait}, nil)
		if err != nil && !sessionOver(err) {
			return fmt.Errorf("stop the sandbox: %w", err)
		}
		if _, err = a.await(ctx, id, func(s session) bool { return s.ended() || s.ID != stopping.ID }); err != nil {
			return err
		}
	}
	a.tidy(ctx, id)
	return nil
}

func (d *driver) Start(ctx context.Context, id string) error {
	a, err := d.api()
	if err != nil {
		return err
	}
	m, err := a.settled(ctx, id)
	if err != nil || m.Session.running() {
		return err
	}
	resume := a.about(http.MethodGet, id)
	resume.Query.Set("resume", "true")
	resume.Timeout = changeWait
	if err := a.do(ctx, resume, nil); code(err) == "snapshot_not_found" {
		return fmt.Errorf("the snapshot that held the sandbox's files was deleted at Vercel, so the box can only be destroyed: %w", err)
	} else if err != nil {
		return fmt.Errorf("start the sandbox: %w", advise(err))
	}
	if err := a.awaitBoot(ctx, id); err != nil {
		return err
	}
	a.tidy(ctx, id)
	return nil
}

func (a api) awaitBoot(ctx context.Context, id string) error {
	m, err := a.settled(ctx, id)
	if err == nil && !m.Session.running() {
		return fmt.Errorf("the sandbox did not start, and Vercel calls it %s: try again", m.Session.Status)
	}
	return err
}

// Destroy removes the snapshots first, while the sandbox is still there to be listed if that fails.
func (d *driver) Destroy(ctx context.Context, id string) error {
	a, err := d.api()
	if err != nil {
		return err
	}
	if _, err = a.await(ctx, id, func(s session) bool { return !s.ending() }); errors.Is(err, errMissing) {
		return a.collect(ctx)
	} else if err != nil {
		return err
	}
	disks, err := a.snapshotsOf(ctx, id)
	if err == nil {
		err = a.deleteDisks(ctx, id, disks)
	}
	if err != nil {
		return err
	}
	// With deleteOrphanSnapshots, Vercel would take the box's checkpoints too.
	if err := a.do(ctx, a.about(http.MethodDelete, id), nil); err != nil && !notFound(err) {
		return fmt.Errorf("delete the sandbox: %w", err)
	}
	// The session may have left one more as it ended.
	if disks, err = a.snapshotsOf(ctx, id); err != nil {
		return err
	}
	return errors.Join(a.deleteDisks(ctx, id, disks), a.collect(ctx))
}

// advise adds the remedy to a refusal to run a sandbox. Vercel does not document its codes for these.
func advise(err error) error {
	switch status := rest.Status(err); {
	case status == http.StatusPaymentRequired, strings.Contains(code(err), "quota"), strings.Contains(code(err), "concurren"):
		return fmt.Errorf("the team has used up its quota at Vercel: %w\nStop or destroy a box (see `agentbox ls`), or raise the plan's limit", err)
	case status == http.StatusServiceUnavailable, strings.Contains(code(err), "capacity"):
		return fmt.Errorf("there is no capacity at Vercel: %w\nTry again later, or create the box with another --location", err)
	}
	return err
}
