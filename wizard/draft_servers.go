package wizard

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"agentbox/internal/text"
)

const maxPort = 65535

// server is a service of the draft.
type server struct {
	folder   *folder
	language string
	// process is its name in a Procfile, if it is from one.
	process string
	command string
	// port is 0 for a service that does not listen. fixedPort is set if the command names it.
	port      int
	fixedPort bool
	// portFormat, if set, is added to the command to choose the port. Without it the server is expected to read PORT.
	portFormat string
	// page is set if it serves a front end, and launcher if it only starts the servers of other folders.
	page, launcher bool
}

var (
	procfileLine = text.LazyRegexp(`^([A-Za-z0-9_-]+)\s*:\s*(\S.*)$`)
	portOption   = text.LazyRegexp(`(?:\s--port[ =]|\s-p ?|\bPORT=|(?:runserver|--bind|\s-b)[ =](?:[\w.]*:)?)(\d{2,5})\b`)
)

// listenOn sets the port that a script names, or else defaultPort.
func (s *server) listenOn(script string, defaultPort int) {
	s.port = defaultPort
	if match := portOption().FindStringSubmatch(script); match != nil {
		if port, err := strconv.ParseUint(match[1], 10, 16); err == nil && port > 0 {
			s.port = int(port)
			s.fixedPort = true
		}
	}
}

// serve adds a dev server, unless a Procfile covers its folder: its own, its workspace's, or one that names it.
func (d *draft) serve(s server) {
	for f := s.folder; f != nil; f = f.parent {
		if f.hasProcfile && (f == s.folder || f == s.folder.workspace(s.language) || d.procfileMentions(f, s.folder)) {
			return
		}
	}
	d.servers = append(d.servers, s)
}

// procfileMentions reports whether a command in the Procfile of f names a folder in it.
func (d *draft) procfileMentions(f, inner *folder) bool {
	return slices.ContainsFunc(d.servers, func(s server) bool {
		return s.folder == f && strings.Contains(s.command, path.Base(inner.path))
	})
}

func (d *draft) procfile(f *folder) error {
	name := f.first("Procfile.dev", "Procfile")
	if name == "" {
		return nil
	}
	content, err := f.read(name)
	if err != nil {
		return err
	}
	var servers []server
	for line := range strings.Lines(content) {
		match := procfileLine().FindStringSubmatch(strings.TrimSpace(line))
		if match == nil || match[1] == "release" || strings.HasPrefix(match[1], "install") {
			continue
		}
		s := server{folder: f, process: unitName(match[1]), command: match[2]}
		if strings.EqualFold(s.process, "web") {
			s.process = "web"
			s.listenOn(s.command, 5000)
		}
		servers = append(servers, s)
	}
	for _, s := range servers {
		d.serve(s)
	}
	f.hasProcfile = len(servers) > 0
	return nil
}

// dropLaunchers removes each script that would start servers that have services of their own.
func (d *draft) dropLaunchers() {
	all := slices.Clone(d.servers)
	d.servers = slices.DeleteFunc(d.servers, func(s server) bool {
		return s.launcher && slices.ContainsFunc(all, func(inner server) bool { return inner.folder != s.folder && s.folder.contains(inner.folder) })
	})
}

// assignPorts gives each server a port of its own. Ports that the project names come first, then the servers' defaults.
func (d *draft) assignPorts() {
	owners := map[int]*server{}
	for _, fixed := range []bool{true, false} {
		for i := range d.servers {
			if s := &d.servers[i]; s.fixedPort == fixed && owners[s.port] == nil {
				owners[s.port] = s
			}
		}
	}
	var kept []server
	for i := range d.servers {
		s := &d.servers[i]
		if owner := owners[s.port]; s.port != 0 && owner != s {
			if s.fixedPort && s.portFormat == "" || s.port > maxPort-2*maxUnits {
				d.note("The draft has no service for %s, whose command asks for port %d as that of %s does.",
					s.folder.describe(), s.port, owner.folder.describe())
				continue
			}
			for owners[s.port] != nil {
				s.port++
			}
			s.fixedPort = false
			owners[s.port] = s
		}
		kept = append(kept, *s)
	}
	d.servers = kept
}

var pageFolder = text.LazyRegexp(`(?i)^app$|front|\b(web|webapp|client|ui|www|site|website)\b`)

// chooseExposed returns the index of the server that the user most likely wants to open, or -1.
func chooseExposed(servers []server) int {
	hasPageName := func(s server) bool {
		return pageFolder().MatchString(path.Base(s.folder.path))
	}
	for _, prefers := range []func(server) bool{
		func(s server) bool { return s.folder.parent == nil && s.process != "" },
		func(s server) bool { return s.page && (s.folder.parent == nil || hasPageName(s)) },
		func(s server) bool { return s.page || hasPageName(s) },
		func(server) bool { return true },
	} {
		if i := slices.IndexFunc(servers, func(s server) bool { return s.port != 0 && prefers(s) }); i >= 0 {
			return i
		}
	}
	return -1
}

// names lists the names for the service, from the best.
func (s server) names() []string {
	switch {
	case s.folder.parent == nil && s.process != "":
		return []string{s.process}
	case s.folder.parent == nil:
		return []string{"dev", "dev-" + s.language}
	case s.process != "":
		return []string{unitName(path.Base(s.folder.path) + "-" + s.process)}
	}
	return s.folder.names(s.language)
}

// needs reports whether the server waits for an install. A Procfile or a launcher may start anything below its folder.
func (s server) needs(i install) bool {
	if i.folder == s.folder || i.language == s.language && i.folder == s.folder.workspace(s.language) {
		return true
	}
	if s.process != "" || s.launcher {
		return s.folder.contains(i.folder)
	}
	if s.language == python {
		return i.language == python && i.folder == s.folder.parent && s.folder.apps[python] == nil
	}
	// Node also looks for modules in the folders above.
	return s.language == node && i.language == node && i.folder.contains(s.folder)
}

func (s server) unit(exposed bool) *unit {
	service := &unit{Command: s.command, Cwd: s.folder.cwd(), Env: maps.Clone(s.folder.env)}
	if s.port == 0 {
		return service
	}
	// The default port is passed too, since a configuration file may name another.
	if s.portFormat != "" && !s.fixedPort {
		service.Command += fmt.Sprintf(s.portFormat, s.port)
	}
	service.Env["PORT"] = s.port
	service.ReadyWhen = map[string]int{"port": s.port}
	if exposed {
		service.Expose = map[string]int{"port": s.port}
	}
	return service
}
