package relay

import (
	"fmt"
	"regexp"
	"strings"

	"agentbox/internal/guestapi"
)

// What a box writes on a pull request appears under the user's name, so a bot obeys it as it would the user.
var (
	// botCommand matches a line in one of the forms that bots take commands in.
	botCommand = regexp.MustCompile(`(?i)` + strings.Join([]string{
		`^\s*[/.!][a-z][\w-]*(\s|$)`,                               // /merge, .deploy staging, !build
		`(^|[^\w@./` + "`" + `-])@[a-z0-9][\w-]*([^\w/-]|$)`,       // @dependabot merge, @claude
		`^\s*(bors|atlantis|terraform|terrateam|digger|jenkins)\b`, // bors r+, atlantis apply
		`^\W*(r\+|lgtm|ship ?it|merge|deploy|release|approved?)( (it|this|now|please))*\W*$`,
		`\b(ok to test|test this please)\b`,
	}, "|"))
	// botLabel matches the labels that have a bot merge or ship a pull request, or run it with secrets.
	botLabel = regexp.MustCompile(`(?i)merge|deploy|release|publish|ship|approve|lgtm|queue|(ok|safe).to.test`)
)

// findBotCommand describes the first thing in a call that a bot could take for a command. It is empty if there is none.
func findBotCommand(call *guestapi.GHCall) string {
	for _, label := range call.Flags["label"] {
		if botLabel.MatchString(label) {
			return fmt.Sprintf("A bot could act on the label %.200q.", label)
		}
	}
	isLineEnd := func(r rune) bool { return r == '\n' || r == '\r' }
	for line := range strings.FieldsFuncSeq(call.Get("title")+"\n"+call.Get("body"), isLineEnd) {
		if botCommand.MatchString(line) {
			return fmt.Sprintf("A bot could take this for your command: %.200q", line)
		}
	}
	return ""
}
