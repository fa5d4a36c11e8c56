package guestapi

import (
	"regexp"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/text"
)

// ghCommands is the allowlist. A flag is spelled "name" or "name,shorthand".
var ghCommands = map[string]ghFlags{
	"pr create": {
		"title,t": anyText, "body,b": anyText, "body-file,F": inBox, "fill,f": inBoxToggle, "draft,d": toggle,
		"base,B": branch, "head,H": branch, "no-maintainer-edit": toggle,
		"assignee,a": name, "reviewer,r": name, "label,l": name, "milestone,m": name,
	},
	"pr view": {"comments,c": toggle, "json": fields, "jq,q": inBox},
	"pr list": {
		"app": name, "assignee,a": name, "author,A": name, "base,B": name, "head,H": name, "draft,d": toggle,
		"label,l": name, "limit,L": number, "search,S": search, "state,s": word, "json": fields, "jq,q": inBox,
	},
	"pr diff":    {"color": word, "name-only": toggle, "patch": toggle},
	"pr checks":  {"required": toggle, "watch": toggle, "fail-fast": toggle, "interval,i": number, "json": fields, "jq,q": inBox},
	"pr comment": {"body,b": anyText, "body-file,F": inBox},
	"pr merge": {
		"merge,m": toggle, "squash,s": toggle, "rebase,r": toggle, "match-head-commit": word,
		"subject,t": anyText, "body,b": anyText, "body-file,F": inBox,
	},
	"issue view": {"comments,c": toggle, "json": fields, "jq,q": inBox},
	"issue list": {
		"app": name, "assignee,a": name, "author,A": name, "mention": name, "milestone,m": name,
		"label,l": name, "limit,L": number, "search,S": search, "state,s": word, "json": fields, "jq,q": inBox,
	},
	"run list": {
		"branch,b": branch, "commit,c": word, "event,e": word, "status,s": word, "user,u": name,
		"workflow,w": workflow, "limit,L": number, "json": fields, "jq,q": inBox,
	},
	"run view": {
		"attempt,a": number, "job,j": number, "exit-status": toggle, "log": toggle, "log-failed": toggle,
		"verbose,v": toggle, "json": fields, "jq,q": inBox,
	},
}

type ghFlags map[string]ghKind

// ghKind is what a flag takes.
type ghKind struct {
	// description completes the message "--flag takes".
	description string
	allows      func(string) bool
	// isBool is set if the flag needs no value, and boxOnly if the host's gh must never receive it.
	isBool, boxOnly bool
}

var (
	toggle      = ghKind{description: "true or false", allows: matching(`true|false`), isBool: true}
	inBoxToggle = ghKind{description: toggle.description, allows: toggle.allows, isBool: true, boxOnly: true}
	inBox       = ghKind{allows: anything, boxOnly: true}
	anyText     = ghKind{allows: anything}
	number      = ghKind{description: "a number", allows: matching(`[0-9]+`)}
	word        = ghKind{description: "one word", allows: matching(`\w+`)}
	fields      = ghKind{description: "field names with commas between", allows: matching(`\w+(,\w+)*`)}
	branch      = ghKind{description: "the name of a branch", allows: IsGHBranch}
	// gh puts a workflow's name into the path of a URL.
	workflow = ghKind{description: `a name or file name without / \ ? # or %`, allows: matching(`[^/\\?#%]+`)}
	// gh puts names into search queries, and quotes them only if they have a space.
	name = ghKind{description: `a name without quotes, parentheses, \, repo:, org:, user: or owner:`, allows: func(s string) bool {
		return !strings.ContainsAny(s, `"\`) && !otherScope().MatchString(s) && (strings.Contains(s, " ") || !strings.ContainsAny(s, "()"))
	}}
	// gh appends repo:OWNER/NAME to a search, which an operator or an open quote could undo.
	search = ghKind{
		description: `a search of this repository: no repo:, org:, user:, owner:, OR, NOT, parentheses, \ or open quote`,
		allows: func(s string) bool {
			unquoted := strings.ReplaceAll(s, `"`, "")
			return (len(s)-len(unquoted))%2 == 0 && !otherScope().MatchString(unquoted) && !searchOperator().MatchString(s)
		},
	}

	otherScope     = text.LazyRegexp(`(?i)\b(repo|org|user|owner)\s*:`)
	searchOperator = text.LazyRegexp(`\b(OR|NOT)\b|[()\\]`)
)

func anything(string) bool { return true }

// matching compiles its pattern only when it is used, so that it does not slow down the start of every guest command.
func matching(pattern string) func(string) bool {
	return func(s string) bool { return regexp.MustCompile(`^(?:` + pattern + `)$`).MatchString(s) }
}

// IsGHBranch reports whether s is a branch name that gh cannot parse as a flag, a URL or a fork's branch.
func IsGHBranch(s string) bool {
	return s != "" && !strings.HasPrefix(s, "-") && !strings.ContainsAny(s, `:*?[\ `) && git.IsRef("refs/heads/"+s)
}

// ghAdvice gives the alternative to each common flag that is not allowed.
var ghAdvice = map[string]string{
	"template":      "Use --json with --jq, or --body-file.",
	"web":           "There is no browser: `--json url` gives the address.",
	"editor":        "Use --body or --body-file.",
	"delete-branch": "Merge without it; `git push origin --delete BRANCH` then asks the user.",
	"auto":          "It could merge commits that the user has not seen. Wait with `gh pr checks --watch`, then merge.",
}
