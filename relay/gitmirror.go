package relay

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

	"github.com/gofrs/flock"

	"agentbox/internal/git"
)

// serveMirror answers a fetch from an HTTP server that lacks version 2 of git's protocol, whose
// conversation git cannot pass on. The host keeps a mirror for the box, and serves that.
func (c *connection) serveMirror(ctx context.Context, r remote, input io.Reader, output, messages io.Writer) error {
	scratch, err := c.Store.Scratch(c.id)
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
	answers, writer := io.Pipe()
	cmd := git.Repo{}.WithEnv("GIT_PROTOCOL=version=2").WithConfig("uploadpack.allowFilter", "true").Command(ctx, "upload-pack", "--strict", dir)
	cmd.Stdout = writer
	cmd.Stderr = messages
	done := make(chan error, 1)
	go func() { done <- errors.Join(cmd.Converse(input), writer.Close()) }()
	err = markResponses(output, bufio.NewReader(answers))
	return errors.Join(err, answers.Close(), <-done)
}

func (r remote) updateMirror(ctx context.Context, dir string, messages io.Writer) error {
	lock := flock.New(dir + ".lock")
	if _, err := lock.TryLockContext(ctx, landingPause); err != nil {
		return err
	}
	defer lock.Close()

	var listing strings.Builder
	cmd := r.git.Command(ctx, "ls-remote", "--symref", "--", r.url)
	cmd.Stdout = &listing
	cmd.Stderr = messages
	if err := cmd.Lingering().Run(); err != nil {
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

	// The mirror lies outside the project, so it is handed the settings that are in effect there.
	mirror := git.Repo{Environ: r.git.Environ}.WithEnv("GIT_DIR="+dir, "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "SSH_ASKPASS=", "GCM_INTERACTIVE=never")
	for _, setting := range r.config {
		if section, _, _ := setting.Parts(); section == "credential" || section == "http" || setting.Key == "core.askpass" {
			mirror = mirror.WithConfig(setting.Key, setting.Value)
		}
	}
	if proxy := r.setting("proxy"); proxy != "" {
		mirror = mirror.WithConfig("http.proxy", proxy)
	}
	if err := mirror.Run(ctx, "init", "--quiet", "--bare", "--template=", "--object-format="+format); err != nil {
		return fmt.Errorf("make a mirror: %v", err) //nolint:errorlint // Its git's words are not among the messages.
	}
	cmd = mirror.Command(ctx, "fetch", "--quiet", "--prune", "--no-write-fetch-head", "--", r.url, "+refs/*:refs/*")
	cmd.Stderr = messages
	if err := cmd.Lingering().Run(); err != nil {
		return err
	}
	return mirror.Run(ctx, "symbolic-ref", "HEAD", head)
}

// markResponses copies upload-pack's packets, and ends each response as a stateless connection
// must. The first flush ends only the list of capabilities.
func markResponses(output io.Writer, answers io.Reader) error {
	const flush, responseEnd = "0000", "0002"
	packet := make([]byte, 1<<16)
	greeted := false
	for {
		if _, err := io.ReadFull(answers, packet[:4]); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		size, err := strconv.ParseUint(string(packet[:4]), 16, 16)
		if err != nil {
			return fmt.Errorf("read upload-pack's answer: %w", err)
		}
		whole := packet[:max(size, 4)]
		if _, err := io.ReadFull(answers, whole[4:]); err != nil {
			return err
		}
		if string(whole) == flush {
			if greeted {
				whole = append(whole, responseEnd...)
			}
			greeted = true
		}
		if _, err := output.Write(whole); err != nil {
			return err
		}
	}
}
