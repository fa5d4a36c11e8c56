package docker

import (
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"slices"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/build"
	"github.com/docker/docker/api/types/image"

	"agentbox/internal/archive"
	"agentbox/provider"
)

var (
	//go:embed Dockerfile
	dockerfile []byte
	//go:embed engine.Dockerfile
	engineDockerfile []byte
)

// DefaultImage is the tag of the image that a box has unless it asks for another.
// It changes whenever the embedded Dockerfile does.
func DefaultImage() string {
	sum := sha256.Sum256(dockerfile)
	return fmt.Sprintf("agentbox/box:%x", sum[:6])
}

// Dockerfile is the recipe of the default image.
func Dockerfile() string { return string(dockerfile) }

// engineImage is the tag of the default image with a Docker engine added.
func engineImage() string {
	sum := sha256.Sum256(slices.Concat(dockerfile, engineDockerfile))
	return fmt.Sprintf("agentbox/box-docker:%x", sum[:6])
}

// recipe is how one of agentbox's own images is built.
type recipe struct {
	tag        string
	dockerfile []byte
	arguments  map[string]*string
	// command builds it ahead of time.
	command string
}

// recipes lists the builds for the default image, with or without an engine. Each builds on the one before.
func recipes(withEngine bool) []recipe {
	steps := []recipe{{tag: DefaultImage(), dockerfile: dockerfile, command: "agentbox prepare"}}
	if withEngine {
		steps = append(steps, recipe{
			tag: engineImage(), dockerfile: engineDockerfile,
			arguments: map[string]*string{"BASE": new(DefaultImage())}, command: "agentbox prepare --docker",
		})
	}
	return steps
}

// boxImage is an image that the engine has.
type boxImage struct {
	name string
	arch string
	// hasVolumes is set if it declares any.
	hasVolumes bool
}

// images builds and pulls the images that boxes run.
type images struct{ engine *engine }

// Prepare builds the default image, and fills the guest's volume.
func (p *dockerProvider) Prepare(ctx context.Context, options provider.PrepareOptions) error {
	if err := p.engine.connect(ctx); err != nil {
		return err
	}
	if err := p.images.buildOnce(ctx, options); err != nil {
		return err
	}
	built, err := p.images.inspect(ctx, DefaultImage())
	if err != nil {
		return err
	}
	_, err = p.volumes.ensure(ctx, built)
	return err
}

// ensure builds a default image, or pulls any other, if the engine lacks it.
func (im images) ensure(ctx context.Context, name string) (boxImage, error) {
	name = cmp.Or(name, DefaultImage())
	found, err := im.inspect(ctx, name)
	if !errdefs.IsNotFound(err) {
		return found, err
	}
	if name == DefaultImage() || name == engineImage() {
		err = im.buildOnce(ctx, provider.PrepareOptions{Engine: name == engineImage()})
	} else {
		err = im.pull(ctx, name)
	}
	if err != nil {
		return boxImage{}, err
	}
	return im.inspect(ctx, name)
}

func (im images) inspect(ctx context.Context, name string) (boxImage, error) {
	found, err := im.engine.api.ImageInspect(ctx, name)
	hasVolumes := found.Config != nil && len(found.Config.Volumes) > 0
	return boxImage{name: name, arch: found.Architecture, hasVolumes: hasVolumes}, im.engine.wrap("inspect the image "+name, err)
}

func (im images) pull(ctx context.Context, name string) error {
	fmt.Fprintf(im.engine.config.Progress, "Pulling %s\n", name)
	messages, err := im.engine.api.ImagePull(ctx, name, image.PullOptions{})
	if err == nil {
		defer messages.Close()
		err = showProgress(messages, im.engine.config.Progress)
	}
	if err != nil {
		return fmt.Errorf("%w\nCheck the name given to --image. If its registry needs a login, run `docker pull %s` first",
			im.engine.wrap("pull "+name, err), name)
	}
	return nil
}

func (im images) buildOnce(ctx context.Context, options provider.PrepareOptions) error {
	for _, r := range recipes(options.Engine) {
		err := im.engine.withLock(ctx, "image", "Waiting for another agentbox to build "+r.tag, func() error {
			if !options.Force {
				if _, err := im.inspect(ctx, r.tag); !errdefs.IsNotFound(err) {
					return err
				}
			}
			if err := im.build(ctx, r, options); err != nil {
				return fmt.Errorf("%w\nIf the build could not reach the network, run `%s --build-network host`", im.engine.wrap("build "+r.tag, err), r.command)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (im images) build(ctx context.Context, r recipe, options provider.PrepareOptions) error {
	fmt.Fprintf(im.engine.config.Progress, "Building the image %s. This takes a few minutes, once.\n", r.tag)
	buildContext, err := archive.OfFile("Dockerfile", 0o644, r.dockerfile)
	if err != nil {
		return err
	}
	response, err := im.engine.api.ImageBuild(ctx, buildContext, build.ImageBuildOptions{
		Tags:        []string{r.tag},
		BuildArgs:   r.arguments,
		Version:     build.BuilderV1,
		NetworkMode: options.BuildNetwork,
		NoCache:     options.Force,
		Remove:      true,
		ForceRemove: true,
	})
	if err != nil {
		return err
	}
	defer response.Body.Close()
	return showProgress(response.Body, im.engine.config.Progress)
}
