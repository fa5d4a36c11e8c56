package daytona

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"

	"agentbox/provider"
	"agentbox/provider/internal/outage"
)

// defaultSize is not Daytona's own, whose 1 GB is too little for an agent and a build.
const defaultSize = "medium"

// resources are whole processors and GB.
type resources struct {
	CPU    int `json:"cpu,omitempty"`
	Memory int `json:"memory,omitempty"`
	Disk   int `json:"disk,omitempty"`
}

// sizes are those of the stock snapshots, each named "daytona-" and its size.
var sizes = map[string]resources{"small": {CPU: 1, Memory: 1, Disk: 3}, "medium": {CPU: 2, Memory: 4, Disk: 8}, "large": {CPU: 4, Memory: 8, Disk: 10}}

var imageName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z0-9][\w./:@-]{0,511}$`) })

// order is a request for a sandbox.
type order struct {
	Name   string            `json:"name"`
	Labels map[string]string `json:"labels"`
	Target string            `json:"target,omitempty"`
	Public bool              `json:"public"`
	// AutoStop is the minutes without a connection after which Daytona stops the sandbox.
	AutoStop int `json:"autoStopInterval"`
	// AutoDelete is negative for never. With 0, a stop would delete the sandbox.
	AutoDelete int `json:"autoDeleteInterval"`

	Snapshot  string            `json:"snapshot,omitempty"`
	BuildInfo map[string]string `json:"buildInfo,omitempty"`
	resources
}

func (d *driver) Create(ctx context.Context, spec provider.Spec) error {
	a, err := d.api(ctx)
	if err != nil {
		return err
	}
	if _, err := a.account(ctx); err != nil {
		return err
	}
	o, err := a.draft(ctx, spec)
	if err != nil {
		return err
	}
	if existing, err := a.find(ctx, spec.ID); err != nil {
		return err
	} else if !existing.missing() {
		return fmt.Errorf("there is already a sandbox %s", o.Name)
	}
	if err := d.newMachines().put(spec.ID, ""); err != nil {
		return err
	}

	fmt.Fprintln(d.config.Progress, "Starting a Daytona sandbox")
	if err = a.submit(ctx, spec.ID, o); err == nil {
		err = a.start(ctx, spec.ID)
	}
	return outage.Unmark(err)
}

// submit looks for the sandbox before it asks again. Should a request be slow rather than lost, names are unique.
func (a api) submit(ctx context.Context, id string, o order) error {
	return a.once(ctx, "/sandbox", o, func() (bool, error) {
		s, err := a.find(ctx, id)
		return !s.missing(), err
	})
}

// draft chooses what the sandbox starts from. Only one that is built from an image can have resources of its own.
func (a api) draft(ctx context.Context, spec provider.Spec) (o order, err error) {
	o = order{Name: a.prefix() + spec.ID, Labels: a.labels(spec.ID), AutoDelete: -1, Target: cmp.Or(spec.Location, a.getenv(targetVariable))}
	o.AutoStop = minutes(provider.DefaultAutoStop)
	var base snapshot
	switch {
	case spec.Snapshot != "":
		base, err = a.ownSnapshot(ctx, spec)
		if len(base.RegionIDs) > 0 && spec.Location == "" && !slices.Contains(base.RegionIDs, o.Target) {
			o.Target = base.RegionIDs[0]
		}
	case spec.Image != "":
		o.BuildInfo = map[string]string{"dockerfileContent": "FROM " + spec.Image + "\n"}
		o.resources, err = imageResources(spec)
		return o, err
	case spec.MemoryMiB != 0 || spec.CPUs != 0:
		err = fmt.Errorf("limits of memory and CPUs are %w on Daytona without an image: use --size small, medium or large", provider.ErrUnsupported)
	default:
		base, err = a.sizeSnapshot(ctx, cmp.Or(spec.Size, defaultSize))
	}
	if err != nil {
		return o, err
	}
	if base.SandboxClass != "" && base.SandboxClass != "container" {
		return o, fmt.Errorf("sandboxes of the class %s are %w, as they give no way to become root: use --size small, medium or large",
			quote(base.SandboxClass), provider.ErrUnsupported)
	}
	o.Snapshot = base.Name
	return o, a.awaitActive(ctx, base)
}

func stockSize(name string) (string, resources, bool) {
	name = strings.TrimPrefix(strings.ToLower(name), "daytona-")
	size, ok := sizes[name]
	return "daytona-" + name, size, ok
}

func imageResources(spec provider.Spec) (resources, error) {
	_, size, ok := stockSize(cmp.Or(spec.Size, defaultSize))
	switch {
	case !imageName().MatchString(spec.Image):
		return size, fmt.Errorf("%.80q is not the name of an image", spec.Image)
	case !ok:
		return size, fmt.Errorf("there is no size %.80q for an image at Daytona: use --size small, medium or large", spec.Size)
	case spec.MemoryMiB%1024 != 0 || spec.CPUs != math.Trunc(spec.CPUs):
		return size, fmt.Errorf("parts of a CPU or of a GiB are %w on Daytona: use whole numbers", provider.ErrUnsupported)
	}
	return resources{CPU: cmp.Or(int(spec.CPUs), size.CPU), Memory: cmp.Or(spec.MemoryMiB/1024, size.Memory), Disk: size.Disk}, nil
}

// sizeSnapshot also takes the name of any snapshot in the account, since a size belongs to a snapshot.
func (a api) sizeSnapshot(ctx context.Context, size string) (snapshot, error) {
	if name, _, ok := stockSize(size); ok {
		size = name
	}
	base, err := a.fetchSnapshot(ctx, size)
	if err == nil && base.ID == "" {
		err = fmt.Errorf("there is no size %.80q at Daytona: use --size small, medium or large, or the name of a snapshot in your account", size)
	}
	return base, err
}

func (a api) ownSnapshot(ctx context.Context, spec provider.Spec) (snapshot, error) {
	own, err := a.ownSnapshots(ctx)
	if err != nil {
		return snapshot{}, err
	} else if len(own[spec.Snapshot]) == 0 {
		return snapshot{}, fmt.Errorf("the snapshot %s is no longer at Daytona", spec.Snapshot)
	}
	base := own[spec.Snapshot][0]
	if _, size, ok := stockSize(spec.Size); ok && (float64(size.CPU) != base.CPU || float64(size.Memory) != base.Mem) {
		fmt.Fprintf(a.config.Progress, "A checkpoint keeps its size on Daytona: %g vCPU and %g GB of memory\n", base.CPU, base.Mem)
	}
	return base, nil
}
