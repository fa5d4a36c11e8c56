package kubernetes

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	// reviewPause is how often the events of a pod that has not started are read.
	reviewPause = 10 * time.Second
	// warningPatience outlasts what clusters warn of in passing, such as a volume that is still being attached.
	warningPatience = 2 * time.Minute
	startTimeout    = 10 * time.Minute
	noImageAdvice   = "The cluster needs the box's image in a registry: build what `agentbox image dockerfile` prints, push it, and set kubernetes.image"
)

var (
	hopelessReasons = []string{"ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName", "CreateContainerConfigError", "CreateContainerError", "RunContainerError"}
	// hopefulReasons are those of an autoscaler that is adding a node, or of a volume that is being made.
	hopefulReasons = []string{"TriggeredScaleUp", "Nominated", "Provisioning", "ExternalProvisioning"}
)

// object is what is read of a pod, a claim or an event.
type object struct {
	Kind     string
	Metadata struct {
		Name, DeletionTimestamp string
		Labels                  map[string]string
	}
	Status struct {
		Phase, Message        string
		HostIP                string
		Conditions            []struct{ Type, Status, Message string }
		InitContainerStatuses []containerStatus
		ContainerStatuses     []containerStatus
	}
	Type, Reason, Message string
}

type containerStatus struct {
	Name  string
	State containerState
}

type containerState struct {
	Running    *struct{}
	Waiting    struct{ Reason, Message string }
	Terminated *struct {
		ExitCode        int
		Reason, Message string
	}
}

func (o object) container(name string) containerState {
	for _, c := range slices.Concat(o.Status.InitContainerStatuses, o.Status.ContainerStatuses) {
		if c.Name == name {
			return c.State
		}
	}
	return containerState{}
}

// over is true of a pod that will not run again.
func (o object) over() bool {
	return o.Metadata.DeletionTimestamp != "" || o.Status.Phase == "Failed" || o.Status.Phase == "Succeeded" || o.container(boxContainer).Terminated != nil
}

// doom is the cluster's reason why a pod cannot start, if it is known already.
func (o object) doom() string {
	for _, name := range []string{setupContainer, boxContainer} {
		switch state := o.container(name); {
		case state.Waiting.Reason == "ErrImageNeverPull":
			return state.Waiting.Message + "\n" + noImageAdvice
		case slices.Contains(hopelessReasons, state.Waiting.Reason):
			return state.Waiting.Reason + ": " + state.Waiting.Message
		case state.Terminated != nil && state.Terminated.ExitCode != 0:
			return state.Terminated.Reason + ": " + state.Terminated.Message
		}
	}
	if o.over() {
		return cmp.Or(o.Status.Message, "it was deleted")
	}
	return ""
}

func (o object) unschedulable() string {
	for _, condition := range o.Status.Conditions {
		if condition.Type == "PodScheduled" && condition.Status == "False" {
			return condition.Message
		}
	}
	return ""
}

// await returns once the box's container has started. It calls equip, if given, while the one before it runs.
func (c *cluster) await(ctx context.Context, id string, equip func(pod object) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	versions := c.watch(ctx, id, cancel)
	review := time.NewTicker(reviewPause)
	began := time.Now()
	defer review.Stop()
	var pod object
	for {
		var why string
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case pod = <-versions:
			why = pod.doom()
		case <-review.C:
			why = c.review(ctx, id, pod, time.Since(began))
		}
		switch box := pod.container(boxContainer); {
		case box.Running != nil || box.Terminated != nil && pod.Metadata.DeletionTimestamp == "":
			return nil
		case why != "":
			return fmt.Errorf("the pod %s cannot start: %s", objectName(id), strings.TrimSpace(why))
		case equip != nil && pod.container(setupContainer).Running != nil:
			if err := equip(pod); err != nil {
				return err
			}
			equip = nil
		}
	}
}

// watch gives each version of a pod until ctx ends, and ends ctx if it cannot go on.
func (c *cluster) watch(ctx context.Context, id string, fail context.CancelCauseFunc) <-chan object {
	versions := make(chan object)
	conn, err := c.open("get", "pod", objectName(id), "--watch", "--output=json")
	if err != nil {
		fail(err)
		return nil
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	go func() {
		for decoder := json.NewDecoder(conn); ctx.Err() == nil; {
			var pod object
			if err := decoder.Decode(&pod); err != nil {
				fail(errors.Join(fmt.Errorf("watch the pod %s", objectName(id)), err))
				return
			}
			select {
			case versions <- pod:
			case <-ctx.Done():
			}
		}
	}()
	return versions
}

// review gives a reason to wait no longer, if there is one. The pod and its claim share a name, and so their events.
func (c *cluster) review(ctx context.Context, id string, pod object, waited time.Duration) string {
	events, _ := c.get(ctx, "events", "--field-selector=involvedObject.name="+objectName(id)) // The pod alone says enough.
	var warnings []string
	hopeful := false
	latest := cmp.Or(pod.unschedulable(), "it is "+pod.Status.Phase)
	for _, event := range events {
		hopeful = hopeful || slices.Contains(hopefulReasons, event.Reason)
		if said := event.Reason + ": " + event.Message; event.Type == "Warning" && event.Reason != "FailedScheduling" && !slices.Contains(warnings, said) {
			warnings = append(warnings, said)
		}
	}
	stuck := pod.unschedulable() != "" && !hopeful
	if stuck || len(warnings) > 0 && waited > warningPatience || waited > startTimeout {
		return strings.Join(append([]string{latest}, warnings...), "\n")
	} else if waited < 2*reviewPause {
		fmt.Fprintf(c.config.Progress, "Waiting for the pod %s to start.\n", objectName(id))
	}
	return ""
}
