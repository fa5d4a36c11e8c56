package guestapi

import (
	"regexp"
	"strings"

	"agentbox/internal/git"
)

// ghCommands is the allowlist. A flag is spelled "name" or "name,shorthand".
var ghCommands = map[string]ghFlags{
	"pr create": {
		"title,t": prose, "body,b": prose, "body-file,F": inBox, "fill,f": inBoxToggle, "draft,d": toggle,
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
	"pr comment": {"body,b": prose, "body-file,F": inBox},
	"pr merge": {
		"merge,m": toggle, "squash,s": toggle, "rebase,r": toggle, "match-head-commit": word,
		"subject,t": prose, "body,b": prose, "body-file,F": inBox,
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
	// wants completes "--flag takes".
	wants  string
	allows func(string) bool
	// bare is set if the flag needs no value, and local if only the box may act on it.
	bare, local bool
}

var (
	toggle      = ghKind{wants: "true or false", allows: matching(`true|false`), bare: true}
	inBoxToggle = ghKind{wants: toggle.wants, allows: toggle.allows, bare: true, local: true}
	inBox       = ghKind{allows: anything, local: true}
	prose       = ghKind{allows: anything}
	number      = ghKind{wants: "a number", allows: matching(`[0-9]+`)}
	word        = ghKind{wants: "one word", allows: matching(`\w+`)}
	fields      = ghKind{wants: "field names with commas between", allows: matching(`\w+(,\w+)*`)}
	branch      = ghKind{wants: "the name of a branch", allows: IsGHBranch}
	// gh puts a workflow's name into the path of a URL.
	workflow = ghKind{wants: `a name or file name without / \ ? # or %`, allows: matching(`[^/\\?#%]+`)}
	// gh puts names into searches, and between quotes only if they have a space.
	name = ghKind{wants: `a name without quotes, parentheses, \, repo:, org:, user: or owner:`, allows: func(s string) bool {
		return !strings.ContainsAny(s, `"\`) && !otherScope.MatchString(s) && (strings.Contains(s, " ") || !strings.ContainsAny(s, "()"))
	}}
	// gh appends repo:OWNER/NAME to a search, which an operator or an open quote could undo.
	search = ghKind{
		wants: `a search of this repository: no repo:, org:, user:, owner:, OR, NOT, parentheses, \ or open quote`,
		allows: func(s string) bool {
			unquoted := strings.ReplaceAll(s, `"`, "")
			return (len(s)-len(unquoted))%2 == 0 && !otherScope.MatchString(unquoted) && !searchOperator.MatchString(s)
		},
	}

	otherScope     = regexp.MustCompile(`(?i)\b(repo|org|user|owner)\s*:`)
	searchOperator = regexp.MustCompile(`\b(OR|NOT)\b|[()\\]`)
)

func anything(string) bool { return true }

func matching(pattern string) func(string) bool {
	return regexp.MustCompile(`^(?:` + pattern + `)$`).MatchString
}

// IsGHBranch reports whether s names a branch, and gh cannot take it for a flag, a URL or a fork's branch.
func IsGHBranch(s string) bool {
	return s != "" && !strings.HasPrefix(s, "-") && !strings.ContainsAny(s, `:*?[\ `) && git.IsRef("refs/heads/"+s)
}

// ghAdvice says what to do without a flag that people often reach for.
var ghAdvice = map[string]string{
	"template":      "Use --json with --jq, or --body-file.",
	"web":           "There is no browser: `--json url` gives the address.",
	"editor":        "Use --body or --body-file.",
	"delete-branch": "Merge without it; `git push origin --delete BRANCH` then asks the user.",
	"auto":          "It could merge commits that the user has not seen. Wait with `gh pr checks --watch`, then merge.",
}
