package forge

import (
	"fmt"
	"strings"

	"agentbox/internal/text"
	"agentbox/relay"
)

// What a box writes on a pull request appears under the user's name, so bots obey it as if the user had written it.
var (
	// botCommand matches a line that a bot could read as a command.
	botCommand = text.LazyRegexp(`(?i)` + strings.Join([]string{
		`^\s*[/.!][a-z][\w-]*(\s|$)`,                               // /merge, .deploy staging, !build
		`(^|[^\w@./` + "`" + `-])@[a-z0-9][\w-]*([^\w/-]|$)`,       // @dependabot merge, @claude
		`^\s*(bors|atlantis|terraform|terrateam|digger|jenkins)\b`, // bors r+, atlantis apply
		`^\W*(r\+|lgtm|ship ?it|merge|deploy|release|approved?)( (it|this|now|please))*\W*$`,
		`\b(ok to test|test this please)\b`,
	}, "|"))
	// botLabel matches the labels that make a bot merge or deploy a pull request, or run it with secrets.
	botLabel = text.LazyRegexp(`(?i)merge|deploy|release|publish|ship|approve|lgtm|queue|(ok|safe).to.test`)
)

// maxQuotedLines is how many lines of a body a question shows.
const maxQuotedLines = 12

// Post is what a box wants to write on a pull request.
type Post struct {
	Title  string
	Body   string
	Labels []string
}

// WithPost adds a post to an action, so that its question shows the start of the body. An action that was marked safe
// is no longer safe if a bot could read the post as a command.
func WithPost(action relay.Action, post Post) relay.Action {
	if command := findBotCommand(post); command != "" {
		action.Details = append(action.Details, command)
		action.Safe = false
	}
	if post.Body != "" {
		action.Details = append(action.Details, "Text, "+text.Bytes(int64(len(post.Body)))+":")
		quoted := strings.SplitN(strings.TrimSpace(post.Body), "\n", maxQuotedLines+1)
		if len(quoted) > maxQuotedLines {
			quoted[maxQuotedLines] = "…"
		}
		for _, line := range quoted {
			if shown := fmt.Sprintf("%.200s", line); shown != line {
				line = shown + "…"
			}
			action.Details = append(action.Details, "> "+line)
		}
	}
	return action
}

// findBotCommand describes the first part of a post that a bot could read as a command. It returns "" if there is none.
func findBotCommand(post Post) string {
	for _, label := range post.Labels {
		if botLabel().MatchString(label) {
			return fmt.Sprintf("A bot could act on the label %.200q.", label)
		}
	}
	isLineEnd := func(r rune) bool { return r == '\n' || r == '\r' }
	for line := range strings.FieldsFuncSeq(post.Title+"\n"+post.Body, isLineEnd) {
		if botCommand().MatchString(line) {
			return fmt.Sprintf("A bot could take this for your command: %.200q", line)
		}
	}
	return ""
}
