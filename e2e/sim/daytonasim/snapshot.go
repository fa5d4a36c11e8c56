package daytonasim

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

const defaultSnapshot = "daytona-small"

type snapshot struct {
	ID           string   `json:"id"`
	Organization string   `json:"organizationId,omitempty"`
	General      bool     `json:"general"`
	Name         string   `json:"name"`
	State        string   `json:"state"`
	CPU          int      `json:"cpu"`
	Mem          int      `json:"mem"`
	Disk         int      `json:"disk"`
	Regions      []string `json:"regionIds"`
	Class        string   `json:"sandboxClass"`

	// image is empty for the stock one.
	image, user string
	unbootable  bool
}

func (c *Cloud) addStockSnapshots() {
	for _, s := range []*snapshot{
		{Name: defaultSnapshot, CPU: 1, Mem: 1, Disk: 3},
		{Name: "daytona-medium", CPU: 2, Mem: 4, Disk: 8},
		{Name: "daytona-large", CPU: 4, Mem: 8, Disk: 10},
		{Name: "daytona-vm", CPU: 1, Mem: 1, Disk: 3, Class: "linux-vm", unbootable: true},
	} {
		s.ID = newID()
		s.General = true
		s.State = "active"
		s.Regions = []string{"us", "eu"}
		s.Class = cmp.Or(s.Class, "container")
		s.user = user
		c.snapshots = append(c.snapshots, s)
	}
}

func (c *Cloud) findSnapshot(organization, idOrName string) *snapshot {
	for _, s := range c.snapshots {
		if (s.General || s.Organization == organization) && (s.ID == idOrName || s.Name == idOrName) {
			return s
		}
	}
	return nil
}

// snapshotAPI has the handlers for snapshots.
type snapshotAPI struct{ cloud *Cloud }

func (sa snapshotAPI) get(r call) any {
	if s := sa.cloud.findSnapshot(r.organization, r.PathValue("id")); s != nil {
		return s
	}
	return refuse(http.StatusNotFound, "Snapshot %s not found", r.PathValue("id"))
}

// onOwn takes an id, and no name.
func (sa snapshotAPI) onOwn(handler func(*snapshot) any) func(call) any {
	return func(r call) any {
		if s := sa.cloud.findSnapshot(r.organization, r.PathValue("id")); s != nil && s.ID == r.PathValue("id") && !s.General {
			return handler(s)
		}
		return refuse(http.StatusNotFound, "Snapshot %s not found", r.PathValue("id"))
	}
}

// take makes the record only once the copy is done.
func (sa snapshotAPI) take(r call, s *sandbox) any {
	var request struct{ Name string }
	switch err := json.NewDecoder(r.Body).Decode(&request); {
	case err != nil || request.Name == "":
		return refuse(http.StatusBadRequest, "name must be a string")
	case s.State != "started" && s.State != "stopped":
		return refuse(http.StatusBadRequest, "Sandbox is not in valid state")
	case sa.cloud.findSnapshot(r.organization, request.Name) != nil:
		return refuse(http.StatusConflict, "Snapshot with name %s already exists", request.Name)
	}
	taken := &snapshot{
		ID: newID(), Organization: s.Organization, Name: request.Name, State: "active", CPU: s.CPU, Mem: s.Memory, Disk: s.Disk,
		Regions: []string{s.Target}, Class: s.Class, user: s.machine.user, unbootable: sa.cloud.usedNames[request.Name],
	}
	sa.cloud.change(s, "snapshotting", s.State, func() (err error) {
		taken.image, err = s.machine.commit()
		return err
	}, func() { sa.cloud.snapshots = append(sa.cloud.snapshots, taken) })
	return s
}

func (sa snapshotAPI) delete(s *snapshot) any {
	sa.cloud.usedNames[s.Name] = true
	sa.cloud.snapshots = slices.DeleteFunc(sa.cloud.snapshots, func(other *snapshot) bool { return other == s })
	return nil
}

func (sa snapshotAPI) activate(s *snapshot) any {
	if s.State != "inactive" {
		return refuse(http.StatusBadRequest, "Snapshot %s cannot be activated - it is in %s state", s.ID, s.State)
	}
	s.State = "pulling"
	sa.cloud.work.Go(func() {
		sa.cloud.mu.Lock()
		defer sa.cloud.mu.Unlock()
		s.State = "active"
	})
	return s
}

func (sa snapshotAPI) list(r call) any {
	page, err := strconv.Atoi(cmp.Or(r.FormValue("page"), "1"))
	if err != nil || page < 1 {
		return refuse(http.StatusBadRequest, "page must be 1 or more")
	}
	all := slices.DeleteFunc(slices.Clone(sa.cloud.snapshots), func(s *snapshot) bool {
		return !s.General && s.Organization != r.organization || !strings.Contains(s.Name, r.FormValue("name"))
	})
	return map[string]any{
		"items": all[min(len(all), (page-1)*pageSize):min(len(all), page*pageSize)],
		"total": len(all), "page": page, "totalPages": (len(all) + pageSize - 1) / pageSize,
	}
}
