package relay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/guestapi"
	"agentbox/internal/link"
)

const maxPushRefs = 1000

// push has the host's git make those updates that are permitted, and reports the fate of each.
// A question is withdrawn when waiting ends. A push that has begun is finished regardless.
func (c *connection) push(ctx, waiting context.Context, r remote, request guestapi.GitRequest, messages io.Writer) (guestapi.GitResult, error) {
	result := guestapi.GitResult{Refused: map[string]string{}}
	if err := checkPush(request); err != nil {
		return result, err
	}
	err := c.withClient(ctx, func(client *link.Client) error {
		return c.Boxes.Fetch(ctx, c.id, client, r.repo, request.GitDir, commitsOf(request.Updates))
	})
	if err != nil {
		return result, fmt.Errorf("bring the commits to the host: %v", err) //nolint:errorlint // Its git's words are not among the messages.
	}
	request.Updates = c.permit(waiting, r, request, result.Refused, messages)
	if len(request.Updates) == 0 || request.Atomic && len(result.Refused) > 0 {
		for _, update := range request.Updates {
			result.Refused[update.Ref] = "atomic push failed"
		}
		return result, nil
	}
	err = r.send(ctx, request, &result, messages)
	failures := []error{err}
	for _, update := range request.Updates {
		if reason, refused := result.Refused[update.Ref]; refused {
			failures = append(failures, fmt.Errorf("%s: %s", update.Ref, reason))
		} else if err == nil && !request.DryRun && isOwn(r.repo, update, nil) {
			r.notePushed(update.New)
		}
	}
	title := r.describeBriefly(request.Updates)
	if request.DryRun {
		title += ", as a dry run"
	}
	c.recordResult("push", title, errors.Join(failures...))
	return result, err
}

func checkPush(request guestapi.GitRequest) error {
	if len(request.Updates) > maxPushRefs || len(request.PushOptions) > maxPushOptions {
		return fmt.Errorf("a push is limited to %d refs and %d options", maxPushRefs, maxPushOptions)
	}
	seen := map[string]bool{}
	for _, update := range request.Updates {
		if !wellFormed(update) || seen[update.Ref] {
			return fmt.Errorf("the update of %q is malformed", update.Ref)
		}
		seen[update.Ref] = true
	}
	return nil
}

func commitsOf(updates []guestapi.RefUpdate) (commits []string) {
	for _, update := range updates {
		if update.New != "" {
			commits = append(commits, update.New)
		}
	}
	return commits
}

// send makes a push that has been permitted.
func (r remote) send(ctx context.Context, request guestapi.GitRequest, result *guestapi.GitResult, messages io.Writer) error {
	if err := r.pushLFS(ctx, commitsOf(request.Updates), request.DryRun, messages); err != nil {
		return err
	}
	return r.push(ctx, request, result, messages)
}

// push goes to the URL rather than the name, which would also move the host's tracking refs.
func (r remote) push(ctx context.Context, request guestapi.GitRequest, result *guestapi.GitResult, messages io.Writer) error {
	args := slices.Concat([]string{"push", "--porcelain", "--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no"},
		r.option("--receive-pack", "receivepack"))
	if request.Atomic {
		args = append(args, "--atomic")
	}
	if request.DryRun {
		args = append(args, "--dry-run")
	}
	for _, option := range request.PushOptions {
		args = append(args, "--push-option="+option)
	}
	var refspecs []string
	for _, update := range request.Updates {
		refspec := update.New + ":" + update.Ref
		if update.Lease != "" {
			args = append(args, "--force-with-lease="+update.Ref+":"+update.Lease)
		} else if update.Force {
			refspec = "+" + refspec
		}
		refspecs = append(refspecs, refspec)
	}

	var report strings.Builder
	// A push reads a pack from end to end, so it needs little of it in memory at a time.
	lean := r.git.WithConfig("core.packedGitWindowSize", "4m").WithConfig("core.packedGitLimit", "16m")
	cmd := lean.WithConfig("advice.pushUpdateRejected", "false").Command(ctx, slices.Concat(args, []string{"--", r.url}, refspecs)...)
	// Git in the box will say for itself that some refs failed.
	cmd.Stdout = &report
	cmd.Stderr = &without{w: messages, prefix: "error: failed to push some refs"}
	err := cmd.Lingering().Run()

	fates := parsePushReport(report.String())
	if len(fates) == 0 {
		return cmp.Or(err, errors.New("the host's git push reported nothing"))
	}
	for _, update := range request.Updates {
		switch fate, reported := fates[update.Ref]; {
		case !reported:
			result.Refused[update.Ref] = "the remote did not report on it"
		case fate.flag == '!':
			result.Refused[update.Ref] = fate.reason
		case fate.flag == '+':
			result.Forced = append(result.Forced, update.Ref)
		}
	}
	return nil
}

type fate struct {
	flag   byte
	reason string
}

// nonFastForward is that reason as a remote helper has to spell it.
const nonFastForward = "non-fast forward"

// parsePushReport reads the "FLAG\tFROM:TO\tSUMMARY (REASON)" lines of `git push --porcelain`.
func parsePushReport(report string) map[string]fate {
	fates := map[string]fate{}
	for _, line := range git.Split(report, '\n') {
		fields := strings.SplitN(line, "\t", 3)
		if len(fields) != 3 || len(fields[0]) != 1 {
			continue
		}
		_, ref, _ := strings.Cut(fields[1], ":")
		_, reason, _ := strings.Cut(fields[2], " (")
		reason = cmp.Or(strings.TrimSuffix(reason, ")"), fields[2])
		if reason == "non-fast-forward" {
			reason = nonFastForward
		}
		fates[ref] = fate{flag: fields[0][0], reason: reason}
	}
	return fates
}

// without drops the lines with a prefix from messages that arrive in whole lines.
type without struct {
	w      io.Writer
	prefix string
}

func (f *without) Write(p []byte) (int, error) {
	for line := range strings.Lines(string(p)) {
		if !strings.HasPrefix(line, f.prefix) {
			if _, err := io.WriteString(f.w, line); err != nil {
				return 0, err
			}
		}
	}
	return len(p), nil
}
