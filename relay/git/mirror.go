package git

import (
	"bufio"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"agentbox/internal/git"
)

const (
	mirrorLockRetry = 25 * time.Millisecond

	// Special packets of git's protocol.
	flushPacket       = "0000"
	responseEndPacket = "0002"
)

// serveMirror serves a fetch from an HTTP server that lacks version 2 of git's protocol. Git cannot pass such a fetch
// through, so the host updates a mirror for the box and serves that.
func (h *Handler) serveMirror(ctx context.Context, r remote, input io.Reader, output, messages io.Writer) error {
	scratch, err := h.box.Store.Scratch(h.box.ID)
	if err != nil {
		return err
	}
	dir := filepath.Join(scratch, fmt.Sprintf("mirror-%.8x", sha256.Sum256([]byte(r.url))))
	if err := r.updateMirror(ctx, dir, messages); err != nil {
		return err
	}
	if _, err := io.WriteString(output, "\n"); err != nil {
		return err
	}
	responses, writer := io.Pipe()
	cmd := git.Repo{}.WithEnv("GIT_PROTOCOL=version=2").WithConfig("uploadpack.allowFilter", "true").Command(ctx, "upload-pack", "--strict", dir)
	cmd.Stdout = writer
	cmd.Stderr = messages
	done := make(chan error, 1)
	go func() {
		defer writer.Close()
		done <- cmd.Converse(input)
	}()
	err = markResponses(output, bufio.NewReader(responses))
	return errors.Join(err, responses.Close(), <-done)
}

func (r remote) updateMirror(ctx context.Context, dir string, messages io.Writer) error {
	lock := flock.New(dir + ".lock")
	if _, err := lock.TryLockContext(ctx, mirrorLockRetry); err != nil {
		return err
	}
	defer lock.Close()

	var listing strings.Builder
	if err := runRemote(r.git.Command(ctx, "ls-remote", "--symref", "--", r.url), &listing, messages); err != nil {
		return err
	}
	format := "sha1"
	head := "refs/heads/main"
	for _, line := range git.Split(listing.String(), '\n') {
		value, name, _ := strings.Cut(line, "\t")
		if target, ok := strings.CutPrefix(value, "ref: "); ok && name == "HEAD" && git.IsRef(target) {
			head = target
		} else if !ok && len(value) == 2*sha256.Size {
			format = "sha256"
		}
	}

	// The mirror is outside the project, so pass it the credential and HTTP settings that apply in the project.
	mirror := git.Repo{Environ: r.git.Environ}.WithEnv(
		"GIT_DIR="+dir, "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "SSH_ASKPASS=", "GCM_INTERACTIVE=never")
	for _, setting := range r.config {
		if section, _, _ := setting.Parts(); section == "credential" || section == "http" || setting.Key == "core.askpass" {
			mirror = mirror.WithConfig(setting.Key, setting.Value)
		}
	}
	if proxy := r.setting("proxy"); proxy != "" {
		mirror = mirror.WithConfig("http.proxy", proxy)
	}
	if err := mirror.Run(ctx, "init", "--quiet", "--bare", "--template=", "--object-format="+format); err != nil {
		return fmt.Errorf("make a mirror: %v", err) //nolint:errorlint // %w would hide the reason from the box.
	}
	fetch := mirror.Command(ctx, "fetch", "--quiet", "--prune", "--no-write-fetch-head", "--", r.url, "+refs/*:refs/*")
	if err := runRemote(fetch, nil, messages); err != nil {
		return err
	}
	return mirror.Run(ctx, "symbolic-ref", "HEAD", head)
}

// markResponses copies upload-pack's packets, and adds the response-end packet that a stateless connection needs after
// each response. The first flush packet ends only the list of capabilities.
func markResponses(output io.Writer, responses io.Reader) error {
	buffer := make([]byte, 1<<16)
	sentCapabilities := false
	for {
		if _, err := io.ReadFull(responses, buffer[:4]); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		size, err := strconv.ParseUint(string(buffer[:4]), 16, 16)
		if err != nil {
			return fmt.Errorf("read upload-pack's answer: %w", err)
		}
		packet := buffer[:max(size, 4)]
		if _, err := io.ReadFull(responses, packet[4:]); err != nil {
			return err
		}
		if string(packet) == flushPacket {
			if sentCapabilities {
				packet = append(packet, responseEndPacket...)
			}
			sentCapabilities = true
		}
		if _, err := output.Write(packet); err != nil {
			return err
		}
	}
}
