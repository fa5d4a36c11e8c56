package ctl

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/guestapi"
)

// remoteHelper speaks git's remote helper protocol, and passes the work to the relay. For a fetch, the relay connects
// it to the remote's upload-pack. For a push, the relay runs the host's git.
type remoteHelper struct {
	in   *bufio.Reader
	out  io.Writer
	repo git.Repo
	// config is the box's git configuration. remote is the remote's name, or its URL if it has none.
	config git.Config
	remote string
	// stateless is set if the host reaches the remote over HTTP, and needsApproval if it must ask first.
	stateless, needsApproval bool
	// request gathers the options that git sets before it pushes.
	request guestapi.GitRequest
	leases  map[string]string
	// wantsFormat is set when git has asked for the remote's hash function.
	wantsFormat bool
	// listed is the remote's refs as `git ls-remote` prints them, once git has asked for them in order to push.
	listed string
}

// RemoteHelperName is the program that git runs for a remote with `vcs = agentbox`.
const RemoteHelperName = "git-remote-agentbox"

// RemoteHelper is that program.
func RemoteHelper(args []string) int {
	return reportError(serveRemoteHelper(context.Background(), args))
}

func serveRemoteHelper(ctx context.Context, args []string) error {
	if len(args) != 2 {
		return fmt.Errorf("%s is for git to run, with a remote and a URL", RemoteHelperName)
	}
	gitDir, err := filepath.Abs(os.Getenv("GIT_DIR"))
	if err != nil {
		return err
	}
	h := &remoteHelper{
		in:      bufio.NewReader(os.Stdin),
		out:     os.Stdout,
		repo:    git.Repo{}.WithEnv("GIT_DIR=" + gitDir),
		remote:  args[0],
		request: guestapi.GitRequest{URL: args[1], Remote: args[0], GitDir: gitDir},
		leases:  map[string]string{},
	}
	if os.Getenv("GIT_DIR") == "" {
		h.repo = git.Repo{} // ls-remote needs no repository.
	}
	if h.config, err = git.ReadConfig(ctx, h.repo); err != nil {
		return err
	}
	if err := h.preparePull(ctx); err != nil {
		return err
	}
	direct, err := h.chooseRoute(ctx)
	if err != nil {
		return err
	}
	if err := h.saveRoute(ctx, direct); err != nil {
		fmt.Fprintf(os.Stderr, "agentbox: the route to %s was not saved in the repository: %v\n", h.remote, err)
	}
	if direct {
		return h.serveDirectly(ctx)
	}
	return h.serve(ctx)
}

func (h *remoteHelper) serve(ctx context.Context) error {
	for {
		line, err := h.readLine()
		if line == "" || err != nil {
			h.explainRejection(ctx)
			return err
		}
		verb, argument, _ := strings.Cut(line, " ")
		switch {
		case verb == "capabilities":
			connect := "connect"
			if h.stateless {
				connect = "stateless-connect"
			}
			fmt.Fprintf(h.out, "%s\npush\noption\nobject-format\n\n", connect)
		case verb == "option":
			fmt.Fprintln(h.out, h.setOption(argument))
		case strings.HasSuffix(verb, "connect") && argument == "git-upload-pack":
			return h.fetch(ctx)
		case strings.HasSuffix(verb, "connect"):
			fmt.Fprintln(h.out, "fallback")
		case line == "list for-push":
			err = h.listForPush(ctx)
		case verb == "push":
			err = h.push(ctx, line)
		default:
			err = errors.New("fetching over HTTP through the relay needs git's protocol version 2")
		}
		if err != nil {
			return err
		}
	}
}

func (h *remoteHelper) readLine() (string, error) {
	line, err := h.in.ReadString('\n')
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return strings.TrimSuffix(line, "\n"), err
}

func (h *remoteHelper) setOption(option string) string {
	name, value, _ := strings.Cut(option, " ")
	if unquoted, err := strconv.Unquote(value); err == nil && value[0] == '"' {
		value = unquoted
	}
	switch name {
	case "atomic":
		h.request.Atomic = value == "true"
	case "dry-run":
		h.request.DryRun = value == "true"
	case "push-option":
		h.request.PushOptions = append(h.request.PushOptions, value)
	case "cas":
		ref, id, _ := strings.Cut(value, ":")
		h.leases[ref] = id
	case "object-format":
		h.wantsFormat = true
	case "force-if-includes", "verbosity", "progress":
		// Git in the box has acted on these already.
	default:
		return "unsupported"
	}
	return "ok"
}

func (h *remoteHelper) callRelay(ctx context.Context, action string, input io.Reader, output io.Writer) (guestapi.GitResult, error) {
	h.request.Action = action
	return sendGitRequest(ctx, h.request, input, output, os.Stderr)
}

func (h *remoteHelper) fetch(ctx context.Context) error {
	if h.needsApproval {
		if _, err := h.callRelay(ctx, guestapi.GitAuthorizeRead, nil, io.Discard); err != nil {
			return err
		}
	}
	h.request.Protocol = 2
	if version, err := strconv.Atoi(h.config.Get("protocol.version")); err == nil {
		h.request.Protocol = version
	}
	_, err := h.callRelay(ctx, guestapi.GitFetch, h.in, h.out)
	return err
}

func (h *remoteHelper) listForPush(ctx context.Context) error {
	var listing strings.Builder
	if _, err := h.callRelay(ctx, guestapi.GitList, nil, &listing); err != nil {
		return err
	}
	h.listed = listing.String()
	if id, _, _ := strings.Cut(h.listed, "\t"); h.wantsFormat && len(id) == 64 {
		fmt.Fprintln(h.out, ":object-format sha256")
	}
	_, err := fmt.Fprintln(h.out, strings.ReplaceAll(h.listed, "\t", " "))
	return err
}

// push reads a batch of "push [+]SOURCE:REF" lines, and answers with the result for each ref.
func (h *remoteHelper) push(ctx context.Context, line string) (err error) {
	h.request.Updates = nil
	for ; line != ""; line, err = h.readLine() {
		spec, force := strings.CutPrefix(strings.TrimPrefix(line, "push "), "+")
		colon := strings.LastIndexByte(spec, ':')
		update := guestapi.RefUpdate{Ref: spec[colon+1:], Force: force}
		update.Lease = h.leases[update.Ref]
		if source := spec[:max(colon, 0)]; source != "" {
			if update.New, err = h.repo.Output(ctx, "rev-parse", "--verify", "--end-of-options", source); err != nil {
				return err
			}
		}
		h.request.Updates = append(h.request.Updates, update)
	}
	if err != nil {
		return err
	}
	result, err := h.callRelay(ctx, guestapi.GitPush, nil, io.Discard)
	if err != nil {
		return err
	}
	for _, update := range h.request.Updates {
		if reason, refused := result.Refused[update.Ref]; refused {
			fmt.Fprintf(h.out, "error %s %s\n", update.Ref, reason)
		} else if slices.Contains(result.Forced, update.Ref) {
			fmt.Fprintf(h.out, "ok %s forced update\n", update.Ref)
		} else {
			fmt.Fprintf(h.out, "ok %s\n", update.Ref)
		}
	}
	_, err = fmt.Fprintln(h.out)
	return err
}
