package ctl

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"agentbox/internal/git"
	"agentbox/internal/guestapi"
)

// probeTimeout limits the box's attempt to reach a repository directly, before it falls back on the relay.
const probeTimeout = 15 * time.Second

// chooseRoute decides whether the box connects to the remote directly or through the relay. It goes directly if it can
// and the remote is not one of the project's. So a public repository needs no approval, and the box's network mode
// applies to it.
func (h *remoteHelper) chooseRoute(ctx context.Context) (direct bool, err error) {
	url := h.request.URL
	if slices.Contains(h.config.All(guestapi.RemoteSetting), url) {
		h.stateless = guestapi.IsHTTP(url)
		return false, nil
	}
	located, err := h.callRelay(ctx, guestapi.GitResolveRemote, nil, io.Discard)
	h.stateless = located.Stateless
	h.needsApproval = located.NeedsApproval
	if (err != nil || located.NeedsApproval) && h.canConnectDirectly(ctx) {
		return true, nil
	}
	return false, err
}

func (h *remoteHelper) canConnectDirectly(ctx context.Context) bool {
	url := h.request.URL
	if folder, isURL := strings.CutPrefix(url, "file://"); isURL || git.IsPath(url) {
		// Git forbids a submodule's URL to be a local path. Apply the same rule here.
		_, err := os.Stat(folder)
		return err == nil && os.Getenv("GIT_PROTOCOL_FROM_USER") != "0"
	}
	if !guestapi.IsHTTP(url) {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	probe := h.httpHelper(ctx)
	probe.Stdin = strings.NewReader("option verbosity 0\nlist\n\n")
	return probe.Lingering().Run() == nil
}

// httpHelper is git's built-in HTTP helper. It gets the URL as the remote's name, so that it ignores the remote's settings.
func (h *remoteHelper) httpHelper(ctx context.Context) *git.Cmd {
	scheme, _, _ := strings.Cut(h.request.URL, ":")
	return h.repo.Command(ctx, "remote-"+scheme, h.request.URL, h.request.URL)
}

// serveDirectly connects git to the remote without the relay.
func (h *remoteHelper) serveDirectly(ctx context.Context) error {
	cmd := h.httpHelper(ctx)
	// The user ran this git, so keep its hooks and prompts.
	cmd.Env = os.Environ()
	if !guestapi.IsHTTP(h.request.URL) {
		service, err := h.awaitConnect()
		if service == "" || err != nil {
			return err
		}
		cmd = git.Repo{}.Command(ctx, service, strings.TrimPrefix(h.request.URL, "file://"))
		cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "GIT_") })
	}
	cmd.Stdin = os.Stdin
	cmd.Stdout = h.out
	cmd.Stderr = os.Stderr
	return cmd.Run()
}

// awaitConnect offers git the connect capability, and returns the service that git asks for.
func (h *remoteHelper) awaitConnect() (string, error) {
	if _, err := h.readLine(); err != nil {
		return "", err
	}
	fmt.Fprint(h.out, "connect\n\n")
	line, err := h.readLine()
	service, ok := strings.CutPrefix(line, "connect git-")
	if !ok || err != nil {
		return "", err
	}
	_, err = fmt.Fprintln(h.out)
	return service, err
}

// saveRoute writes the route into the repository's config, if only the box's global URL rules sent the remote here, as
// after a clone. Then `git remote -v` shows the real URL, and git-lfs downloads through the relay.
func (h *remoteHelper) saveRoute(ctx context.Context, direct bool) error {
	url := h.request.URL
	key := "remote." + h.remote + "."
	if h.config.Get(key+"url") != url || h.config.Get(key+"vcs") != "" {
		return nil
	}
	var settings git.Config
	if !direct {
		settings.Add(key+"vcs", "agentbox")
		if _, err := exec.LookPath("git-lfs"); err == nil && h.config.Get("lfs.url") == "" {
			settings = append(settings, guestapi.LFSSettings()...)
		}
	}
	settings.Add("url."+url+".insteadOf", url)
	for _, setting := range settings {
		if err := h.repo.Run(ctx, "config", "--local", "--replace-all", setting.Key, setting.Value); err != nil {
			return err
		}
	}
	return nil
}
