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
	nameForm = regexp.MustCompile(`^[\w-]{1,128}$`)
	regions  = []string{"iad1", "cle1", "sfo1", "cdg1"}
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

type order struct {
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

func (o order) validate() *refusal {
	switch vcpus := o.Resources.VCPUs; {
	case !nameForm.MatchString(o.Name):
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

func (c *Cloud) createSandbox(r *http.Request) (object, *refusal) {
	o := order{Name: c.newID("sandbox")}
	if refused := decode(r, &o); refused != nil {
		return nil, refused
	}
	if refused := o.validate(); refused != nil {
		return nil, refused
	}
	if !slices.Contains(c.projects, o.ProjectID) {
		return nil, notFound("Project")
	}
	if c.sandbox(o.ProjectID, o.Name) != nil {
		return nil, &refusal{status: http.StatusConflict, code: "conflict", message: "A sandbox with that name already exists."}
	}
	keep := o.KeepLastSnapshots
	b := &sandbox{
		Name: o.Name, Persistent: o.Persistent == nil || *o.Persistent, Region: cmp.Or(o.Region, regions[0]),
		VCPUs: cmp.Or(o.Resources.VCPUs, 2), Timeout: cmp.Or(o.Timeout, (5 * time.Minute).Milliseconds()), Tags: o.Tags,
		CurrentSnapshotID: o.Source.SnapshotID, CreatedAt: now(), project: o.ProjectID, expiration: o.SnapshotExpiration,
		evicts: keep != nil && keep.Count == 1 && (keep.DeleteEvicted == nil || *keep.DeleteEvicted),
	}
	if refused := c.boot(b); refused != nil {
		return nil, refused
	}
	c.sandboxes = append(c.sandboxes, b)
	return c.describe(b), nil
}

func (c *Cloud) sandbox(project, name string) *sandbox {
	for _, b := range c.sandboxes {
		if b.project == project && b.Name == name && !b.deleted {
			return b
		}
	}
	return nil
}

func (c *Cloud) describe(b *sandbox) object {
	return object{"sandbox": b, "session": c.sessions[b.CurrentSessionID], "routes": []object{}}
}

func (c *Cloud) getSandbox(r *http.Request) (object, *refusal) {
	b := c.sandbox(r.URL.Query().Get("projectId"), r.PathValue("name"))
	if b == nil {
		return nil, notFound("Sandbox")
	}
	last := c.sessions[b.CurrentSessionID]
	resume := r.URL.Query().Get("resume") == "true" && last.life.Err() != nil
	if resume {
		c.unlocked(func() { <-last.ended })
		resume = b.CurrentSessionID == last.ID && !b.deleted
		if resume {
			if refused := c.boot(b); refused != nil {
				return nil, refused
			}
		}
	}
	answer := c.describe(b)
	answer["resumed"] = resume
	return answer, nil
}

func (c *Cloud) listSandboxes(r *http.Request) (object, *refusal) {
	query := r.URL.Query()
	if len(query["tags"]) > 1 {
		return nil, badRequest("Only one tag filter is supported at a time.")
	}
	key, value, _ := strings.Cut(query.Get("tags"), ":")
	var listed []*sandbox
	for _, b := range c.sandboxes {
		// Of the deleted, the first lingers.
		if b.project == query.Get("project") && b.Tags[key] == value && (!b.deleted || listed == nil && c.sandbox(b.project, b.Name) == nil) {
			listed = append(listed, b)
		}
	}
	return page(c, r, "sandboxes", listed)
}

func (c *Cloud) deleteSandbox(r *http.Request) (object, *refusal) {
	b := c.sandbox(r.URL.Query().Get("projectId"), r.PathValue("name"))
	if b == nil {
		return nil, notFound("Sandbox")
	}
	b.deleted = true
	s := c.sessions[b.CurrentSessionID]
	c.end(s, "stopping", false, nil)
	c.unlocked(func() { <-s.ended })
	if r.URL.Query().Get("deleteOrphanSnapshots") == "true" {
		for _, orphan := range c.snapshots {
			used := slices.ContainsFunc(c.sandboxes, func(other *sandbox) bool { return !other.deleted && other.CurrentSnapshotID == orphan.ID })
			if orphan.of == b && !used {
				orphan.Status = "deleted"
			}
		}
	}
	return object{"sandbox": b}, nil
}
