package kubernetes

import (
	"cmp"
	"slices"
)

// object holds the fields that are read of a pod, a claim or an event.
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

// finished is true of a pod that will not run again.
func (o object) finished() bool {
	return o.Metadata.DeletionTimestamp != "" || o.Status.Phase == "Failed" || o.Status.Phase == "Succeeded" || o.container(boxContainer).Terminated != nil
}

// failure returns the cluster's reason why a pod cannot start, if it is known already.
func (o object) failure() string {
	for _, name := range []string{setupContainer, boxContainer} {
		switch state := o.container(name); {
		case state.Waiting.Reason == "ErrImageNeverPull":
			return state.Waiting.Message + "\n" + noImageAdvice
		case slices.Contains(fatalReasons, state.Waiting.Reason):
			return state.Waiting.Reason + ": " + state.Waiting.Message
		case state.Terminated != nil && state.Terminated.ExitCode != 0:
			return state.Terminated.Reason + ": " + state.Terminated.Message
		}
	}
	if o.finished() {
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
