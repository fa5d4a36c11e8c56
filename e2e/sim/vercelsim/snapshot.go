package vercelsim

import (
	"net/http"
	"time"
)

const defaultExpiration = 30 * 24 * time.Hour

type snapshot struct {
	ID              string `json:"id"`
	Status          string `json:"status"`
	SourceSessionID string `json:"sourceSessionId"`
	Region          string `json:"region"`
	SizeBytes       int64  `json:"sizeBytes"`
	CreatedAt       int64  `json:"createdAt"`
	UpdatedAt       int64  `json:"updatedAt"`
	ExpiresAt       int64  `json:"expiresAt,omitempty"`

	owner *sandbox
	image string
}

func (c *Cloud) snapshot(id string) *snapshot {
	for _, s := range c.snapshots {
		if s.ID == id {
			return s
		}
	}
	return nil
}

// saveDisk makes a session's disk the snapshot that its sandbox resumes from.
func (c *Cloud) saveDisk(s *session, image string, expiration *int64) {
	s.snapshot = &snapshot{
		ID: c.newID("snap"), Status: "created", SourceSessionID: s.ID, Region: s.Region,
		CreatedAt: now(), UpdatedAt: now(), owner: s.owner, image: image,
	}
	if expiration == nil {
		s.snapshot.ExpiresAt = now() + defaultExpiration.Milliseconds()
	} else if *expiration != 0 {
		s.snapshot.ExpiresAt = now() + *expiration
	}
	if evicted := c.snapshot(s.owner.CurrentSnapshotID); evicted != nil && s.owner.evicts {
		evicted.Status = "deleted"
	}
	c.snapshots = append(c.snapshots, s.snapshot)
	s.owner.CurrentSnapshotID = s.snapshot.ID
}

// ExpireSnapshots deletes each snapshot that has an expiry, as if enough time had passed.
func (c *Cloud) ExpireSnapshots() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, s := range c.snapshots {
		if s.ExpiresAt != 0 {
			s.Status = "deleted"
		}
	}
}

// snapshotAPI has the handlers for snapshots.
type snapshotAPI struct{ cloud *Cloud }

func (a snapshotAPI) take(r *http.Request) (object, *apiError) {
	var request struct{ Expiration *int64 }
	if failure := decode(r, &request); failure != nil {
		return nil, failure
	}
	s, failure := a.cloud.runningSession(r)
	if failure != nil {
		return nil, failure
	}
	a.cloud.end(s, "snapshotting", true, request.Expiration)
	a.cloud.unlocked(func() { <-s.ended })
	return object{"snapshot": s.snapshot, "session": s}, nil
}

// list has the deleted ones too.
func (a snapshotAPI) list(r *http.Request) (object, *apiError) {
	query := r.URL.Query()
	var listed []*snapshot
	for _, s := range a.cloud.snapshots {
		if s.owner.project == query.Get("project") && (!query.Has("name") || s.owner.Name == query.Get("name")) {
			listed = append(listed, s)
		}
	}
	return page(a.cloud, r, "snapshots", listed)
}

func (a snapshotAPI) get(r *http.Request) (object, *apiError) {
	s := a.cloud.snapshot(r.PathValue("id"))
	if s == nil {
		return nil, notFound("Snapshot")
	}
	return object{"snapshot": s}, nil
}

func (a snapshotAPI) delete(r *http.Request) (object, *apiError) {
	s := a.cloud.snapshot(r.PathValue("id"))
	if s == nil {
		return nil, notFound("Snapshot")
	} else if s.Status != "created" {
		return nil, badRequest("Snapshot expired or deleted.")
	}
	s.Status = "deleted"
	s.UpdatedAt = now()
	return object{"snapshot": s}, nil
}
