package agent

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/netip"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/guestapi"
	"agentbox/internal/text"
)

// What a user's set-up may come to. Past these, the rest is left out and named.
const (
	maxSetupFile  = 8 << 20
	maxSetupBytes = 64 << 20
	maxSetupFiles = 10000
	maxSetupDepth = 16
)

//go:embed note.md
var note []byte

// Setup gathers the parts of a user's set-up that go into a box. What it cannot take, it names.
type Setup struct {
	// Home is the user's home folder, and Project the project's, on the host.
	Home, Project string

	Files []guestapi.File
	// Dropped has a line for each thing that was left out, with the reason.
	Dropped []string

	bytes int
	full  bool
}

// drop records that something stays home.
func (s *Setup) drop(what, why string) { s.Dropped = append(s.Dropped, text.Line(what+": "+why)) }

// read returns a host file's content without any BOM, or nil if there is none to be had.
func (s *Setup) read(file string) []byte {
	return bytes.TrimPrefix(s.readAtMost(file, maxSetupBytes), []byte("\ufeff"))
}

func (s *Setup) readAtMost(file string, limit int64) []byte {
	info, err := os.Stat(file)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular() {
		return nil
	} else if err == nil && info.Size() > limit {
		err = fmt.Errorf("it is over %s", text.Bytes(limit))
	}
	var content []byte
	if err == nil {
		content, err = os.ReadFile(file)
	}
	if err != nil {
		s.drop(file, err.Error())
	}
	return content
}

// bringInstructions copies the user's own, if they have any, followed by the note on where the agent is.
func (s *Setup) bringInstructions(file, boxPath string) {
	content := s.read(file)
	if len(content) > 0 {
		content = append(content, "\n\n"...)
	}
	s.Files = append(s.Files, guestapi.File{Path: boxPath, Content: append(content, note...)})
}

var (
	// unwanted are folders that can be fetched again, and the skill that only works on the host.
	unwanted    = pattern(`(^|/)(\.git|node_modules|__pycache__|\.venv|\.DS_Store|skills/agentbox)$`)
	secretFiles = pattern(`(?i)^(\.env(\..*)?|\.envrc|\.netrc|\.npmrc|\.?credentials.*|auth\.json|secrets?\..*|id_(rsa|ecdsa|ed25519)|.*\.(pem|key|p12))$`)
)

// bring copies a host file or folder, if it exists, to a path in the box's home. It follows links,
// since dotfiles are often kept elsewhere.
func (s *Setup) bring(source, boxPath string) { s.bringBelow(source, boxPath, nil) }

func (s *Setup) bringBelow(source, boxPath string, above []string) {
	target, err := filepath.EvalSymlinks(source)
	if s.full || err != nil || unwanted().MatchString(boxPath) || slices.Contains(above, target) {
		return
	}
	info, err := os.Stat(target)
	var entries []fs.DirEntry
	switch {
	case err != nil:
	case secretFiles().MatchString(filepath.Base(source)) && !strings.HasSuffix(source, ".md"), secretFiles().MatchString(filepath.Base(target)) && !strings.HasSuffix(target, ".md"):
		err = errors.New("its name says that it holds a secret")
	case !info.IsDir():
		s.add(source, boxPath, info.Mode()&0o100 != 0)
	case len(above) == maxSetupDepth:
		err = fmt.Errorf("it is more than %d folders deep", maxSetupDepth)
	default:
		entries, err = os.ReadDir(target)
	}
	if err != nil {
		s.drop(source, err.Error())
	}
	for _, entry := range entries {
		s.bringBelow(filepath.Join(source, entry.Name()), path.Join(boxPath, entry.Name()), append(above, target))
	}
}

func (s *Setup) add(source, boxPath string, executable bool) {
	content := s.readAtMost(source, maxSetupFile)
	if s.bytes += len(content); s.bytes > maxSetupBytes || len(s.Files) >= maxSetupFiles {
		s.full = true
		s.drop(source+" and all after it", fmt.Sprintf("a set-up is limited to %d files and %s", maxSetupFiles, text.Bytes(maxSetupBytes)))
	} else if content != nil {
		s.Files = append(s.Files, guestapi.File{Path: boxPath, Content: content, Executable: executable})
	}
}

// serverSpec is what matters of an MCP server, or of a hook, in any agent's format.
type serverSpec struct {
	// Command is the program and its arguments, or one line for a shell.
	Command []string
	URL     string
	// Values are its environment variables and headers.
	Values map[string]string
}

var (
	secretName  = pattern(`(?i)key|token|secret|passw|auth|credential|cookie|bearer|\bpat\b|dsn`)
	secretValue = pattern(`://[^/\s]*:[^/\s]*@|\b(sk|pk|ghp|gho|glpat|xox[a-z]|github_pat)[-_]\w|[A-Za-z0-9+_=]{32,}`)
	secretFlag  = pattern(`(?i)(--?[\w-]*(key|token|secret|password|header)[\w-]*[= ]|\w*(key|token|secret|password)\w*=|bearer )`)
	hostPath    = pattern(`(^|[\s="':])(~|\$HOME|\$\{HOME\}|/(Users|home|root|opt|mnt|Volumes|Applications|private|var|nix|srv|tmp))/`)
)

// OwnServer is the name under which agents know `agentbox mcp`.
const OwnServer = "agentbox"

// portable reports whether a server or hook can go into a box. If not, it is dropped with the reason.
// agentbox's own server stays at home without a word.
func (s *Setup) portable(what string, server serverSpec) bool {
	if words := strings.Fields(strings.Join(server.Command, " ")); len(words) > 1 && filepath.Base(words[0]) == "agentbox" && words[1] == "mcp" {
		return false
	}
	why := s.whyNot(server)
	if why != "" {
		s.drop(what, why)
	}
	return why == ""
}

// filterHooks takes a table of events, each with groups of hooks, as Claude Code and Codex both write it.
// A group or an event that is left with no hook goes too.
func filterHooks(events object, keep func(event string, hook any) bool) object {
	kept := object{}
	for _, event := range slices.Sorted(maps.Keys(events)) {
		for _, value := range asList(events[event]) {
			group := asObject(value)
			if hooks := slices.DeleteFunc(asList(group["hooks"]), func(hook any) bool { return !keep(event, hook) }); len(hooks) > 0 {
				group["hooks"] = hooks
				kept[event] = append(asList(kept[event]), group)
			}
		}
	}
	return kept
}

func (s *Setup) whyNot(server serverSpec) string {
	line := strings.Join(server.Command, " ")
	values := line + " " + server.URL
	for _, name := range slices.Sorted(maps.Keys(server.Values)) {
		if values += " " + server.Values[name]; secretName().MatchString(name) {
			return "it needs the secret " + name
		}
	}
	address, err := url.Parse(server.URL)
	switch {
	case secretValue().MatchString(values), secretFlag().MatchString(line + " " + server.URL), err != nil, address.User != nil:
		return "it seems to hold a secret"
	case hostPath().MatchString(values), strings.Contains(values, s.Home+"/"), s.Project != "" && strings.Contains(values, s.Project):
		return "it names a path that only the host has"
	case server.URL != "" && isLocal(address.Hostname()):
		return "its address is on the host"
	}
	return ""
}

func isLocal(host string) bool {
	ip, err := netip.ParseAddr(host)
	return host == "localhost" || strings.HasSuffix(host, ".localhost") || err == nil && !ip.IsGlobalUnicast()
}
