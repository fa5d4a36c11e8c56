package git

import (
	"fmt"
	"slices"
	"strings"

	"agentbox/internal/text"
	"agentbox/internal/trace"
)

// maxTracedArgs bounds the arguments that a line of --verbose shows.
const maxTracedArgs = 12

var (
	// tracedWord matches an option, a ref, a refspec, an id or a path. Text, assignments and URLs do not match.
	tracedWord   = text.LazyRegexp(`^[\w./*^~{}:+-]{1,200}$`)
	tracedOption = text.LazyRegexp(`^--[\w-]+=`)
	// textOptions are those whose next argument is free text.
	textOptions = []string{"-m", "--message", "-c", "-o", "--push-option"}
)

// beginTrace starts to time the command, if steps are shown.
func (c *Cmd) beginTrace() {
	switch {
	case !trace.Enabled():
	case c.Args[0] == "git":
		c.step = trace.Begin("git %s", describeArgs(c.Args[1:]))
	default:
		// The user's command line may hold a secret.
		c.step = trace.Begin("git: a command from its configuration")
	}
}

// endTrace reports how the command ended, and returns err.
func (c *Cmd) endTrace(err error) error {
	if code := ExitCode(err); code != 0 {
		c.step.EndWith(fmt.Sprint("exit ", code))
		return err
	}
	return c.step.End(err)
}

// describeArgs shows the arguments that are names, and "..." for any that may be a message or hold a secret.
func describeArgs(args []string) string {
	var shown []string
	for i, arg := range args[:min(len(args), maxTracedArgs)] {
		previous := args[max(i-1, 0)]
		isText := slices.Contains(textOptions, previous) && !strings.HasPrefix(arg, "--")
		isSetting := args[0] == "config" && i > 0 && !strings.HasPrefix(arg, "-")
		switch {
		case isText, isSetting:
			arg = "..."
		case tracedOption().MatchString(arg):
			arg = tracedOption().FindString(arg) + "..."
		case strings.Contains(arg, "://"), !tracedWord().MatchString(arg):
			arg = "..."
		case IsID(arg):
			arg = arg[:12]
		}
		shown = append(shown, arg)
	}
	if len(args) > maxTracedArgs {
		shown = append(shown, fmt.Sprintf("and %d more", len(args)-maxTracedArgs))
	}
	return strings.Join(shown, " ")
}
