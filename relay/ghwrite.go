package relay

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/guestapi"
	"agentbox/internal/text"
)

// ghWrites holds, for each command that changes something, the step that pins the call down and
// says what is to be authorized.
var ghWrites = map[string]func(*hub, context.Context, *guestapi.GHCall) (action, error){
	"pr create":  (*hub).planCreate,
	"pr comment": (*hub).planComment,
	"pr merge":   (*hub).planMerge,
}

func (h *hub) planCreate(ctx context.Context, call *guestapi.GHCall) (action, error) {
	if call.Get("title") == "" {
		return action{}, errors.New("a pull request needs --title and --body, or --fill")
	}
	head := call.Get("head")
	if err := h.requirePushed(ctx, head); err != nil {
		return action{}, err
	}
	call.Set("head", h.label(head))
	call.Set("body", call.Get("body"))
	lines := []string{"Title: " + call.Get("title"), "Into: " + cmp.Or(call.Get("base"), "the default branch")}
	for _, flag := range []string{"reviewer", "assignee", "label", "milestone"} {
		if call.Has(flag) {
			lines = append(lines, fmt.Sprintf("With %s: %.200s", flag, strings.Join(call.Flags[flag], ", ")))
		}
	}
	return ghAction(fmt.Sprintf("open a pull request from %s in %s", head, h.target), h.owns(head), lines, call), nil
}

func (h *hub) requirePushed(ctx context.Context, branch string) error {
	r, err := h.c.openRemote(ctx, h.origin, guestapi.GitPush, 0)
	if err != nil {
		return err
	}
	var messages strings.Builder
	cmd := r.git.Command(ctx, slices.Concat([]string{"ls-remote", "--exit-code"}, r.option("--upload-pack", "uploadpack"), []string{"--", r.url, "refs/heads/" + branch})...)
	cmd.Stderr = &messages
	const noSuchRef = 2
	if err := cmd.Lingering().Run(); git.ExitCode(err) == noSuchRef {
		return fmt.Errorf("%s is not on %s yet: run `git push %s` first", branch, r.name, text.Quote(r.name, branch))
	} else if err != nil {
		return fmt.Errorf("look for %s on %s: %w: %s", branch, r.name, err, git.StripMessages(strings.TrimSpace(messages.String()), r.url))
	}
	return nil
}

func (h *hub) planComment(ctx context.Context, call *guestapi.GHCall) (action, error) {
	if call.Get("body") == "" {
		return action{}, errors.New("a comment needs --body or --body-file")
	}
	pull, err := h.pin(ctx, call)
	// Anyone can give a fork's branch the name of the box's.
	own := h.owns(pull.HeadRefName) && !pull.IsCrossRepository
	return ghAction(fmt.Sprintf("comment on pull request #%d in %s", pull.Number, h.target), own, pull.describe(), call), err
}

func (h *hub) planMerge(ctx context.Context, call *guestapi.GHCall) (action, error) {
	methods := slices.DeleteFunc([]string{"merge", "squash", "rebase"}, func(method string) bool { return call.Get(method) != "true" })
	if len(methods) != 1 {
		return action{}, errors.New("merging needs one of --merge, --squash and --rebase")
	}
	pull, err := h.pin(ctx, call)
	if err != nil {
		return action{}, err
	} else if pull.State != "OPEN" {
		return action{}, fmt.Errorf("pull request #%d is %s", pull.Number, strings.ToLower(pull.State))
	} else if wanted := call.Get("match-head-commit"); !git.IsID(pull.HeadRefOid) || !strings.HasPrefix(pull.HeadRefOid, wanted) {
		return action{}, fmt.Errorf("the head of pull request #%d is %q, not the commit to merge", pull.Number, pull.HeadRefOid)
	}
	call.Set("match-head-commit", pull.HeadRefOid)
	lines := append(pull.describe(), "Method: "+methods[0], "Head commit: "+pull.HeadRefOid)
	if call.Has("subject") {
		lines = append(lines, "Subject: "+call.Get("subject"))
	}
	return ghAction(fmt.Sprintf("merge pull request #%d into %s in %s", pull.Number, pull.BaseRefName, h.target), false, lines, call), nil
}

// pullRequest is what the forge says of one, by the names of gh's --json.
type pullRequest struct {
	Number                               int
	Title, State                         string
	BaseRefName, HeadRefName, HeadRefOid string
	IsCrossRepository                    bool
}

// pin looks the selected pull request up and has the call name it by number, so that the decision
// and the write are about the same one.
func (h *hub) pin(ctx context.Context, call *guestapi.GHCall) (pull pullRequest, err error) {
	answer, err := h.output(ctx, "gh", "pr", "view", "--repo="+h.target.String(),
		"--json=number,title,state,baseRefName,headRefName,headRefOid,isCrossRepository", "--", call.Selector)
	if err != nil {
		return pull, err
	}
	if err := json.Unmarshal([]byte(answer), &pull); err != nil {
		return pull, fmt.Errorf("read what the host's gh says of the pull request: %w", err)
	}
	call.Selector = strconv.Itoa(pull.Number)
	return pull, nil
}

func (p pullRequest) describe() []string {
	head := p.HeadRefName
	if p.IsCrossRepository {
		head += " (of a fork)"
	}
	return []string{fmt.Sprintf("#%d %s", p.Number, p.Title), fmt.Sprintf("From %s into %s", head, p.BaseRefName)}
}

// maxQuotedLines is how much of a body a question shows.
const maxQuotedLines = 12

// ghAction describes a write. One on the box's own pull request is safe, unless a bot could take it for a command.
func ghAction(title string, own bool, lines []string, call *guestapi.GHCall) action {
	command := findBotCommand(call)
	if command != "" {
		lines = append(lines, command)
	}
	safe := own && command == ""
	if body := call.Get("body"); body != "" {
		lines = append(lines, "Text, "+text.Bytes(int64(len(body)))+":")
		quoted := strings.SplitN(strings.TrimSpace(body), "\n", maxQuotedLines+1)
		if len(quoted) > maxQuotedLines {
			quoted[maxQuotedLines] = "…"
		}
		for _, line := range quoted {
			if shown := fmt.Sprintf("%.200s", line); shown != line {
				line = shown + "…"
			}
			lines = append(lines, "> "+line)
		}
	}
	return action{kind: "gh", title: title, safe: safe, describe: func(context.Context) ([]string, error) { return lines, nil }}
}
