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

	of    *sandbox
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

// keep makes a session's disk the snapshot that its sandbox resumes from.
func (c *Cloud) keep(s *session, image string, expiration *int64) {
	s.left = &snapshot{
		ID: c.newID("snap"), Status: "created", SourceSessionID: s.ID, Region: s.Region,
		CreatedAt: now(), UpdatedAt: now(), of: s.of, image: image,
	}
	if expiration == nil {
		s.left.ExpiresAt = now() + defaultExpiration.Milliseconds()
	} else if *expiration != 0 {
		s.left.ExpiresAt = now() + *expiration
	}
	if evicted := c.snapshot(s.of.CurrentSnapshotID); evicted != nil && s.of.evicts {
		evicted.Status = "deleted"
	}
	c.snapshots = append(c.snapshots, s.left)
	s.of.CurrentSnapshotID = s.left.ID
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

func (c *Cloud) snapshotSession(r *http.Request) (object, *refusal) {
	var request struct{ Expiration *int64 }
	if refused := decode(r, &request); refused != nil {
		return nil, refused
	}
	s, refused := c.live(r)
	if refused != nil {
		return nil, refused
	}
	c.end(s, "snapshotting", true, request.Expiration)
	c.unlocked(func() { <-s.ended })
	return object{"snapshot": s.left, "session": s}, nil
}

// listSnapshots has the deleted ones too.
func (c *Cloud) listSnapshots(r *http.Request) (object, *refusal) {
	query := r.URL.Query()
	var listed []*snapshot
	for _, s := range c.snapshots {
		if s.of.project == query.Get("project") && (!query.Has("name") || s.of.Name == query.Get("name")) {
			listed = append(listed, s)
		}
	}
	return page(c, r, "snapshots", listed)
}

func (c *Cloud) getSnapshot(r *http.Request) (object, *refusal) {
	s := c.snapshot(r.PathValue("id"))
	if s == nil {
		return nil, notFound("Snapshot")
	}
	return object{"snapshot": s}, nil
}

func (c *Cloud) deleteSnapshot(r *http.Request) (object, *refusal) {
	s := c.snapshot(r.PathValue("id"))
	if s == nil {
		return nil, notFound("Snapshot")
	} else if s.Status != "created" {
		return nil, badRequest("Snapshot expired or deleted.")
	}
	s.Status, s.UpdatedAt = "deleted", now()
	return object{"snapshot": s}, nil
}
