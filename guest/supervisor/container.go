package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"agentbox/internal/guestapi"
	"agentbox/internal/wait"
)

const (
	// engineTimeout is how long the box's Docker engine may take to answer after boot.
	engineTimeout = time.Minute
	// specLabel holds the digest of the settings that a container was created with.
	specLabel = "agentbox.spec"
)

var errNoEngine = errors.New("an image service needs a Docker engine in the box, and this one has none: create the box with --docker")

func (r *run) containerName() string { return cmp.Or(r.spec.service.Image.ContainerName, r.unit.name) }

// prepareContainer makes sure that the service's container exists and is stopped, and returns the command that starts
// it. An existing container is reused with its data, unless agentbox created it from different settings.
func (r *run) prepareContainer(ctx context.Context) ([]string, error) {
	if err := r.awaitEngine(ctx); err != nil {
		return nil, err
	}
	name := r.containerName()
	settings := r.containerSettings()
	start := []string{"docker", "start", "--attach", "--", name}
	// If inspect fails for any other reason than a missing container, create fails too and reports it.
	if label, err := docker(ctx, "container", "inspect", "--format", `{{index .Config.Labels "`+specLabel+`"}}`, "--", name); err == nil {
		if _, err := docker(ctx, "stop", "--", name); err != nil {
			return nil, err
		}
		if label == "" || label == digest(settings) {
			return start, nil
		}
		r.log.note("the settings have changed, so the container %s is recreated", name)
		if _, err := docker(ctx, "rm", "--", name); err != nil {
			return nil, err
		}
	}
	r.setState(guestapi.Starting, "fetching "+r.spec.service.Image.Name)
	create := append([]string{"docker", "create", "--name", name, "--label", specLabel + "=" + digest(settings)}, settings...)
	if err := r.execute(ctx, create); err != nil {
		return nil, fmt.Errorf("docker create %w", err)
	}
	return start, nil
}

func (r *run) containerSettings() (args []string) {
	image := r.spec.service.Image
	for _, port := range image.Ports {
		args = append(args, "--publish", port)
	}
	for _, env := range []map[string]string{r.spec.Env, image.Env} {
		for _, name := range slices.Sorted(maps.Keys(env)) {
			args = append(args, "--env", name+"="+env[name])
		}
	}
	return slices.Concat(args, []string{"--", image.Name}, image.Args)
}

func (r *run) awaitEngine(ctx context.Context) error {
	if os.Getenv("AGENTBOX_ENGINE") != "1" {
		return errNoEngine
	}
	r.setState(guestapi.Starting, "waiting for the Docker engine")
	ctx, cancel := context.WithTimeout(ctx, engineTimeout)
	defer cancel()
	for {
		_, err := docker(ctx, "version")
		if err == nil || errors.Is(err, exec.ErrNotFound) {
			return err
		}
		if wait.Sleep(ctx, 250*time.Millisecond) != nil {
			return fmt.Errorf("the box's Docker engine did not answer within %s: %w", engineTimeout, err)
		}
	}
}

// stopContainer stops a container that is still running after `docker start` forwarded SIGTERM to it and exited.
func (r *run) stopContainer() {
	ctx, cancel := context.WithTimeout(r.s.closeTimeout, stopGrace)
	defer cancel()
	if _, err := docker(ctx, "stop", "-t", "1", "--", r.containerName()); err != nil {
		r.log.note("%v", err)
	}
}

func docker(ctx context.Context, args ...string) (string, error) {
	out, err := exec.CommandContext(ctx, "docker", args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("docker %s: %s", args[0], cmp.Or(strings.TrimSpace(string(exit.Stderr)), exit.Error()))
	}
	return strings.TrimSpace(string(out)), err
}
