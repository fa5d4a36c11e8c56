package git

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

// Limits on one push.
const (
	maxPushRefs    = 1000
	maxPushOptions = 50
)

// push fetches the commits from the box, authorizes the updates, pushes those that are allowed, and reports on each.
// The end of waiting withdraws a question. It does not interrupt a push that has started.
func (h *Handler) push(ctx, waiting context.Context, r remote, request guestapi.GitRequest, messages io.Writer) (guestapi.GitResult, error) {
	result := guestapi.GitResult{Refused: map[string]string{}}
	if err := checkPush(request); err != nil {
		return result, err
	}
	err := h.box.WithClient(ctx, func(client *link.Client) error {
		return h.lander.Fetch(ctx, h.box.ID, client, r.repo, request.GitDir, commitsOf(request.Updates))
	})
	if err != nil {
		return result, fmt.Errorf("fetch the commits from the box: %v", err) //nolint:errorlint // %w would hide the reason from the box.
	}
	request.Updates = h.authorizePush(waiting, r, request, result.Refused, messages)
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
		} else if err == nil && !request.DryRun && isBoxBranch(r.repo, update, nil) {
			r.recordPushed(update.New)
		}
	}
	title := r.pushTitle(request.Updates)
	if request.DryRun {
		title += ", as a dry run"
	}
	h.box.AuditResult("push", title, errors.Join(failures...))
	return result, err
}

func checkPush(request guestapi.GitRequest) error {
	if len(request.Updates) > maxPushRefs || len(request.PushOptions) > maxPushOptions {
		return fmt.Errorf("a push is limited to %d refs and %d options", maxPushRefs, maxPushOptions)
	}
	seen := map[string]bool{}
	for _, update := range request.Updates {
		if !isValidUpdate(update) || seen[update.Ref] {
			return fmt.Errorf("the update of %q is malformed", update.Ref)
		}
		seen[update.Ref] = true
	}
	return nil
}

func isValidUpdate(update guestapi.RefUpdate) bool {
	validNew := update.New == "" || git.IsID(update.New) && !git.IsZero(update.New)
	validLease := update.Lease == "" || git.IsID(update.Lease)
	return git.IsRef(update.Ref) && validNew && validLease
}

func commitsOf(updates []guestapi.RefUpdate) (commits []string) {
	for _, update := range updates {
		if update.New != "" {
			commits = append(commits, update.New)
		}
	}
	return commits
}

// send uploads the large files of an authorized push, and then pushes.
func (r remote) send(ctx context.Context, request guestapi.GitRequest, result *guestapi.GitResult, messages io.Writer) error {
	if err := r.pushLFS(ctx, commitsOf(request.Updates), request.DryRun, messages); err != nil {
		return err
	}
	return r.push(ctx, request, result, messages)
}

// push runs `git push` and adds each ref's outcome to result. It pushes to the remote's URL, because a push to its name
// would also move the host's tracking refs.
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
	// A push reads each pack once from start to end, so small windows save memory at no cost.
	lowMemory := r.git.WithConfig("core.packedGitWindowSize", "4m").WithConfig("core.packedGitLimit", "16m")
	cmd := lowMemory.WithConfig("advice.pushUpdateRejected", "false").Command(ctx, slices.Concat(args, []string{"--", r.url}, refspecs)...)
	// Git in the box prints this line itself.
	err := runRemote(cmd, &report, &lineDropper{w: messages, prefix: "error: failed to push some refs"})

	statuses := parsePushReport(report.String())
	if len(statuses) == 0 {
		return cmp.Or(err, errors.New("the host's git push reported nothing"))
	}
	for _, update := range request.Updates {
		switch status, reported := statuses[update.Ref]; {
		case !reported:
			result.Refused[update.Ref] = "the remote did not report on it"
		case status.flag == '!':
			result.Refused[update.Ref] = status.reason
		case status.flag == '+':
			result.Forced = append(result.Forced, update.Ref)
		}
	}
	return nil
}

// refStatus is what `git push` reports for one ref.
type refStatus struct {
	flag   byte
	reason string
}

// nonFastForward is git's "non-fast-forward" as a remote helper must spell it.
const nonFastForward = "non-fast forward"

// parsePushReport reads the "FLAG\tFROM:TO\tSUMMARY (REASON)" lines of `git push --porcelain`.
func parsePushReport(report string) map[string]refStatus {
	statuses := map[string]refStatus{}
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
		statuses[ref] = refStatus{flag: fields[0][0], reason: reason}
	}
	return statuses
}

// lineDropper drops the lines that start with prefix. Each write must consist of whole lines.
type lineDropper struct {
	w      io.Writer
	prefix string
}

func (d *lineDropper) Write(p []byte) (int, error) {
	for line := range strings.Lines(string(p)) {
		if !strings.HasPrefix(line, d.prefix) {
			if _, err := io.WriteString(d.w, line); err != nil {
				return 0, err
			}
		}
	}
	return len(p), nil
}
