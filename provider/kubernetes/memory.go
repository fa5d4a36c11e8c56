package kubernetes

import (
	"context"

	"agentbox/provider"
)

// killedCode is the exit code of a container that SIGKILL has ended.
const killedCode = 137

var _ provider.MemoryReporter = (*cluster)(nil)

func (c *cluster) KilledForMemory(ctx context.Context, id string) (bool, error) {
	_, pod, err := c.find(ctx, id)
	return pod != nil && pod.killedForMemory(), err
}

// killedForMemory checks the exit code too: a runtime may give that reason for any container that once lost a process.
func (o object) killedForMemory() bool {
	ended := o.container(boxContainer).Terminated
	return ended != nil && ended.Reason == "OOMKilled" && ended.ExitCode == killedCode
}
