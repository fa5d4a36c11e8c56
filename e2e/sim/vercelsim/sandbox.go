package vercelsim

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"
)

const (
	maxTags  = 5
	maxVCPUs = 8
)

var (
	namePattern = regexp.MustCompile(`^[\w-]{1,128}$`)
	regions     = []string{"iad1", "cle1", "sfo1", "cdg1"}
)

type sandbox struct {
	Name              string            `json:"name"`
	Persistent        bool              `json:"persistent"`
	Status            string            `json:"status"`
	Region            string            `json:"region"`
	VCPUs             int               `json:"vcpus"`
	Timeout           int64             `json:"timeout"`
	Tags              map[string]string `json:"tags,omitempty"`
	CurrentSessionID  string            `json:"currentSessionId"`
	CurrentSnapshotID string            `json:"currentSnapshotId,omitempty"`
	ExpiresAt         int64             `json:"expiresAt,omitempty"`
	CreatedAt         int64             `json:"createdAt"`
	UpdatedAt         int64             `json:"updatedAt"`

	project string
	// expiration is that of the snapshots that its sessions leave. Nil is Vercel's default.
	expiration *int64
	// evicts is true if each new snapshot deletes the one before, whoever else uses that.
	evicts bool
	// deleted sandboxes stay in the list.
	deleted bool
}

type createRequest struct {
	ProjectID, Name, Image, Region string
	Timeout                        int64
	Ports                          []int
	Tags, Env                      map[string]string
	Persistent                     *bool
	Resources                      struct{ VCPUs int }
	Source                         struct{ Type, SnapshotID string }
	SnapshotExpiration             *int64
	KeepLastSnapshots              *struct {
		Count, Expiration int64
		DeleteEvicted     *bool
	}
}

func (o createRequest) validate() *apiError {
	switch vcpus := o.Resources.VCPUs; {
	case !namePattern.MatchString(o.Name):
		return badRequest("Invalid request: `name` must be URL-safe.")
	case len(o.Tags) > maxTags:
		return badRequest("Invalid request: `tags` should NOT have more than %d properties.", maxTags)
	case vcpus < 0 || vcpus > maxVCPUs || vcpus > 1 && vcpus%2 != 0:
		return badRequest("Invalid request: `resources.vcpus` must be 1 or even, and at most %d.", maxVCPUs)
	case o.Timeout > longestSession.Milliseconds():
		return badRequest("Invalid request: `timeout` exceeds the maximum of the plan.")
	case o.Region != "" && !slices.Contains(regions, o.Region):
		return badRequest("Invalid request: `region` should be one of %s.", strings.Join(regions, ", "))
	case o.Image != "" && o.Source.SnapshotID != "":
		return badRequest("Invalid request: `image` cannot be used with a snapshot.")
	case o.Image != "" && o.Image != "vercel/sandbox/universal":
		return notFound("Image")
	}
	return nil
}

// sandboxAPI has the handlers for sandboxes.
type sandboxAPI struct{ cloud *Cloud }

func (a sandboxAPI) create(r *http.Request) (object, *apiError) {
	o := createRequest{Name: a.cloud.newID("sandbox")}
	if failure := decode(r, &o); failure != nil {
		return nil, failure
	}
	if failure := o.validate(); failure != nil {
		return nil, failure
	}
	if !slices.Contains(a.cloud.projects, o.ProjectID) {
		return nil, notFound("Project")
	}
	if a.cloud.sandbox(o.ProjectID, o.Name) != nil {
		return nil, &apiError{status: http.StatusConflict, code: "conflict", message: "A sandbox with that name already exists."}
	}
	keep := o.KeepLastSnapshots
	b := &sandbox{
		Name: o.Name, Persistent: o.Persistent == nil || *o.Persistent, Region: cmp.Or(o.Region, regions[0]),
		VCPUs: cmp.Or(o.Resources.VCPUs, 2), Timeout: cmp.Or(o.Timeout, (5 * time.Minute).Milliseconds()), Tags: o.Tags,
		CurrentSnapshotID: o.Source.SnapshotID, CreatedAt: now(), project: o.ProjectID, expiration: o.SnapshotExpiration,
		evicts: keep != nil && keep.Count == 1 && (keep.DeleteEvicted == nil || *keep.DeleteEvicted),
	}
	if failure := a.cloud.boot(b); failure != nil {
		return nil, failure
	}
	a.cloud.sandboxes = append(a.cloud.sandboxes, b)
	return a.describe(b), nil
}

func (c *Cloud) sandbox(project, name string) *sandbox {
	for _, b := range c.sandboxes {
		if b.project == project && b.Name == name && !b.deleted {
			return b
		}
	}
	return nil
}

func (a sandboxAPI) describe(b *sandbox) object {
	return object{"sandbox": b, "session": a.cloud.sessions[b.CurrentSessionID], "routes": []object{}}
}

func (a sandboxAPI) get(r *http.Request) (object, *apiError) {
	b := a.cloud.sandbox(r.URL.Query().Get("projectId"), r.PathValue("name"))
	if b == nil {
		return nil, notFound("Sandbox")
	}
	last := a.cloud.sessions[b.CurrentSessionID]
	resume := r.URL.Query().Get("resume") == "true" && last.ctx.Err() != nil
	if resume {
		a.cloud.unlocked(func() { <-last.ended })
		resume = b.CurrentSessionID == last.ID && !b.deleted
		if resume {
			if failure := a.cloud.boot(b); failure != nil {
				return nil, failure
			}
		}
	}
	answer := a.describe(b)
	answer["resumed"] = resume
	return answer, nil
}

func (a sandboxAPI) list(r *http.Request) (object, *apiError) {
	query := r.URL.Query()
	if len(query["tags"]) > 1 {
		return nil, badRequest("Only one tag filter is supported at a time.")
	}
	key, value, _ := strings.Cut(query.Get("tags"), ":")
	var listed []*sandbox
	for _, b := range a.cloud.sandboxes {
		// Like Vercel, still list one deleted sandbox.
		visible := !b.deleted || listed == nil && a.cloud.sandbox(b.project, b.Name) == nil
		if visible && b.project == query.Get("project") && b.Tags[key] == value {
			listed = append(listed, b)
		}
	}
	return page(a.cloud, r, "sandboxes", listed)
}

func (a sandboxAPI) delete(r *http.Request) (object, *apiError) {
	b := a.cloud.sandbox(r.URL.Query().Get("projectId"), r.PathValue("name"))
	if b == nil {
		return nil, notFound("Sandbox")
	}
	b.deleted = true
	s := a.cloud.sessions[b.CurrentSessionID]
	a.cloud.end(s, "stopping", false, nil)
	a.cloud.unlocked(func() { <-s.ended })
	if r.URL.Query().Get("deleteOrphanSnapshots") == "true" {
		for _, orphan := range a.cloud.snapshots {
			used := slices.ContainsFunc(a.cloud.sandboxes, func(other *sandbox) bool { return !other.deleted && other.CurrentSnapshotID == orphan.ID })
			if orphan.owner == b && !used {
				orphan.Status = "deleted"
			}
		}
	}
	return object{"sandbox": b}, nil
}
