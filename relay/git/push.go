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
	"agentbox/internal/text"
	"agentbox/relay"
)

// Limits on one push.
const (
	maxPushRefs    = 1000
	maxPushOptions = 50
)

// maxLastMessages is how much of the end of git's messages is searched for the cause of a failure.
const maxLastMessages = 4 << 10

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
	if len(request.Updates) == 0 {
		return result, nil
	}
	if request.Atomic && len(result.Refused) > 0 {
		for _, update := range request.Updates {
			result.Refused[update.Ref] = errAtomic.Error()
		}
		h.box.AuditResult("push", r.pushTitle(request.Updates), errAtomic)
		return result, nil
	}
	h.box.Write(ctx, relay.LinkGrace, func(ctx context.Context) {
		var report pushReport
		report, err = r.send(ctx, request, relay.IgnoreErrors(messages))
		h.recordPush(r, request, report, err)
		if err == nil {
			report.addTo(&result, request.Updates)
		}
	})
	return result, err
}

// errAtomic has the words of git's own refusal.
var errAtomic = errors.New("atomic push failed")

// recordPush logs each result of a push, and notes the commit if the box's branch has arrived. It takes the results of send.
func (h *Handler) recordPush(r remote, request guestapi.GitRequest, report pushReport, failure error) {
	outcomes := report.outcomes(request.Updates)
	if failure != nil {
		outcomes = []outcome{{updates: request.Updates, err: failure}}
	}
	for _, o := range outcomes {
		title := r.pushTitle(o.updates)
		if request.DryRun {
			title += ", as a dry run"
		}
		h.box.AuditResult("push", title, o.err)
	}
	for _, update := range report.filter(request.Updates, refStatus.arrived) {
		if !request.DryRun && isBoxBranch(r.repo, update, nil) {
			r.recordPushed(update.New)
		}
	}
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

// send uploads the large files of an authorized push, and then pushes. An error means that no ref was sent.
func (r remote) send(ctx context.Context, request guestapi.GitRequest, messages io.Writer) (pushReport, error) {
	if err := r.pushLFS(ctx, commitsOf(request.Updates), request.DryRun, messages); err != nil {
		return nil, err
	}
	var output strings.Builder
	lastMessages := text.Tail{Limit: maxLastMessages}
	// A push reads each pack once from start to end, so small windows save memory at no cost.
	lowMemory := r.git.WithConfig("core.packedGitWindowSize", "4m").WithConfig("core.packedGitLimit", "16m")
	cmd := lowMemory.WithConfig("advice.pushUpdateRejected", "false").Command(ctx, r.pushArguments(request)...)
	// Git in the box prints this line itself.
	shown := &lineDropper{w: messages, prefix: "error: failed to push some refs"}
	err := runRemote(cmd, &output, io.MultiWriter(&lastMessages, shown))

	report := parsePushReport(output.String())
	nothingSent := request.DryRun || cmd.Process == nil || neverSent().MatchString(lastMessages.String())
	if len(report) == 0 && nothingSent {
		return nil, cmp.Or(err, errors.New("the host's git push reported nothing"))
	}
	r.confirm(ctx, request.Updates, report)
	return report, nil
}

// pushArguments name the remote by its URL, because a push to its name would also move the host's tracking refs.
func (r remote) pushArguments(request guestapi.GitRequest) []string {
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
	return slices.Concat(args, []string{"--", r.url}, refspecs)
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
