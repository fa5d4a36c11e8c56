package agent

import (
	"agentbox/internal/text"
	"maps"
	"net/netip"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
)

// OwnServer is the name under which agents know `agentbox mcp`.
const OwnServer = "agentbox"

// plainServerFields say what an MCP server is and does, in any agent's format. A scan decides on them.
// Text in any other field, such as env, headers or oauth, goes into a box only if the user allows the server.
var plainServerFields = []string{
	"type", "transport", "command", "args", "cwd", "url", "name", "value", "title", "description", "note",
	"tools", "enabled_tools", "disabled_tools", "default_tools_approval_mode", "scopes",
}

var (
	hostPath = text.LazyRegexp(`(^|[\s="':])(~|\$HOME|\$\{HOME\}|/(Users|home|root|opt|mnt|Volumes|Applications|private|var|nix|srv|tmp))/`)
	// boxFolder matches a path that the agent works out in the box.
	boxFolder = text.LazyRegexp(`^\$\{(CLAUDE_)?(PLUGIN_ROOT|PLUGIN_DATA|PROJECT_DIR)\}(/[\w./-]*)?$`)
	// valueArgument matches a variable or a header that is given on a command line, as to env, docker or a proxy.
	valueArgument = text.LazyRegexp(`(^|[\s"'])([A-Z][A-Z0-9_]*=\S|(-e|--env)[ =]?["']?\w+=|(-H|--headers?)[ ="'])`)
	// secretOption matches an option that is meant for a secret, with its value.
	secretOption = text.LazyRegexp(`(?i)(^|[\s"'])--?[\w-]*(key|token|secret|password)[= ]\S`)
	// literalSecret matches a value that is written out after such an option, a variable or "Bearer", or as a URL's login.
	literalSecret = text.LazyRegexp(`(?i)((^|[\s"'])--?[\w-]*(key|token|secret|password) |(key|token|secret|password)=|bearer )["']?\w|://[^/\s]*:[^/\s$]+@`)
	// programName matches the start of a command, and takes the base name of its program.
	programName = text.LazyRegexp(`^(?:[^\s=]*/)?([\w.-]{1,30})["']?(\s|$)`)
	urlInText   = text.LazyRegexp(`[a-zA-Z][\w+.-]*://[^\s"']+`)
	// urlParts splits a URL into scheme, login, host with path, and query. It also takes what url.Parse refuses.
	urlParts = text.LazyRegexp(`(?s)^([^/?]*://)?([^/?]*@)?([^?]*)(\?.*)?$`)
)

// keepServer reports whether an MCP server can go into a box. If not, it is dropped with the reason.
// A server is never copied without some of its values, since it might then do more than on the host.
func (s *Setup) keepServer(what, name string, value any) bool {
	s.serverNames = append(s.serverNames, name)
	server := asObject(value)
	if isOwnServer(server) {
		return false
	}
	if !isWellFormed(server) {
		s.drop(what, "it is not in the form that the agent expects")
		return false
	}
	allowed := slices.Contains(s.AllowedServers, name)
	if allowed {
		if err := s.resolveServer(server); err != nil {
			s.drop(what, err.Error())
			return false
		}
	}
	why := s.hostDependency(server)
	if why == "" && !allowed {
		why = s.serverSecret(name, server)
		s.HasAllowableServer = s.HasAllowableServer || why != ""
	}
	if why != "" {
		s.drop(what, why)
		return false
	}
	noteScripts(s, commandLine(server))
	return true
}

func isWellFormed(server object) bool {
	_, hasURL := server["url"].(string)
	return server != nil && (server["args"] == nil || asList(server["args"]) != nil) && (server["url"] == nil || hasURL)
}

func commandLine(entry object) string {
	return strings.Join(slices.Concat(allStrings(entry["command"]), allStrings(entry["args"])), " ")
}

func isOwnServer(server object) bool {
	words := strings.Fields(commandLine(server))
	return len(words) > 1 && filepath.Base(words[0]) == "agentbox" && words[1] == "mcp"
}

// serverSecret says why a server may hold a secret, or returns "". No scan finds a password that looks like
// a word, so the places that are meant for secrets count whatever they hold.
func (s *Setup) serverSecret(name string, server object) string {
	for _, field := range slices.Sorted(maps.Keys(server)) {
		if !slices.Contains(plainServerFields, field) && hasValues(server[field]) {
			return "its " + field + " may hold a secret"
		}
	}
	address, _ := server["url"].(string)
	line := commandLine(server)
	switch {
	case urlHasValues(address), strings.Contains(address, "#"):
		return "its URL may hold a secret"
	case valueArgument().MatchString(line), slices.ContainsFunc(urlInText().FindAllString(line, -1), urlHasValues):
		return "a variable, header or URL in its arguments may hold a secret"
	case opencodeReference().MatchString(address + " " + line):
		return "it reads a file or a variable of the host"
	case commandHasSecret(s.Scanner, object{name: server}):
		return holdsSecret
	case secretOption().MatchString(line), literalSecret().MatchString(line):
		return "an option in its arguments is meant for a secret"
	}
	return ""
}

// hasValues is false for a field that is empty, a switch or a number, or a table of only paths in the box.
func hasValues(field any) bool {
	switch field := field.(type) {
	case nil, bool, int, int64, float64:
		return false
	case string:
		return field != ""
	case []any:
		return len(field) > 0
	case object:
		for _, value := range field {
			if text, isText := value.(string); !isText || text != "" && !boxFolder().MatchString(text) {
				return true
			}
		}
		return false
	}
	return true
}

// urlHasValues reports whether a URL has a query or a login. The user name of an SSH address is no login.
func urlHasValues(address string) bool {
	parts := urlParts().FindStringSubmatch(address)
	if parts == nil {
		return false
	}
	scheme := parts[1]
	login := parts[2]
	query := parts[4]
	isSSHUser := strings.HasSuffix(scheme, "ssh://") && !strings.Contains(login, ":")
	return len(query) > 1 || scheme != "" && login != "" && !isSSHUser
}

func withoutURLValues(address string) string {
	if !urlHasValues(address) {
		return address
	}
	return urlParts().ReplaceAllString(address, "$1$3")
}

// hostDependency says why a server or a hook works only on the host, or returns "".
func (h Host) hostDependency(entry any) string {
	// A file reference is filled in on the host, so its path need not exist in the box.
	if h.namesHostPath(opencodeReference().ReplaceAllString(strings.Join(allStrings(entry), " "), "")) {
		return "it names a path that only the host has"
	}
	address, _ := asObject(entry)["url"].(string)
	if parsed, err := url.Parse(address); err == nil && isLocal(parsed.Hostname()) {
		return "its address is on the host"
	}
	return ""
}

func (h Host) namesHostPath(text string) bool {
	return hostPath().MatchString(text) || strings.Contains(text, h.Home+"/") || withBoxPaths(h, text) != text
}

func isLocal(host string) bool {
	ip, err := netip.ParseAddr(host)
	return host == "localhost" || strings.HasSuffix(host, ".localhost") || err == nil && !ip.IsGlobalUnicast()
}
