package schema

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
)

const maxUnits = 256

// checker validates a decoded file.
type checker struct{ *report }

// checkFile validates the rules that span several keys, and fills in the defaults that depend on other values.
func (c checker) checkFile(file *File) {
	c.checkUnits(file)
	var exposed string
	for _, name := range sortedKeys(file.Services) {
		service := file.Services[name]
		path := join("services", name)
		c.checkService(service, name, path)
		if service.Expose != nil && exposed != "" {
			c.reject(path+".expose", "only one service can be exposed, and %s is", exposed)
		} else if service.Expose != nil {
			exposed = name
		}
	}
	lists := sortedKeys(file.Replacements)
	for _, name := range lists {
		c.checkRules(file.Replacements[name], join("replacements", name))
	}
	for i := range file.Carry {
		c.checkCarry(&file.Carry[i], index("carry", i), lists)
	}
}

func (c checker) checkUnits(file *File) {
	if count := len(file.Tasks) + len(file.Services); count > maxUnits {
		block := cmp.Or(c.locations["services"].key, c.locations["tasks"].key)
		c.fail(block, "", "%d tasks and services are more than the limit of %d", count, maxUnits)
		return
	}
	needs := map[string][]string{}
	paths := map[string]string{}
	for name, task := range file.Tasks {
		needs[name] = task.Needs
		paths[name] = join("tasks", name)
		if !c.has(paths[name] + ".command") {
			c.reject(paths[name], "command is missing")
		}
	}
	for name, service := range file.Services {
		if paths[name] != "" {
			c.fail(c.locations[join("services", name)].key, "services", "%q is also the name of a task", name)
		}
		needs[name] = service.Needs
		paths[name] = join("services", name)
	}

	names := sortedKeys(needs)
	visited := map[string]bool{}
	var visit func(trail []string)
	visit = func(trail []string) {
		name := trail[len(trail)-1]
		visited[name] = true
		for i, need := range needs[name] {
			path := index(paths[name]+".needs", i)
			switch start := slices.Index(trail, need); {
			case paths[need] == "":
				c.reject(path, "no task or service is named %.100q%s", need, c.suggest(need, names))
			case start >= 0:
				c.reject(path, "these wait for each other in a cycle: %s -> %s", strings.Join(trail[start:], " -> "), need)
			case !visited[need]:
				visit(append(trail, need))
			}
		}
	}
	for _, name := range names {
		if !visited[name] {
			visit([]string{name})
		}
	}
}

func (c checker) checkService(service Service, name, path string) {
	c.exactlyOne(path, "command", "image")
	if service.Image != nil {
		service.Image.ContainerName = cmp.Or(service.Image.ContainerName, name)
	}
	if pause := service.Backoff; pause.MaxMs < pause.InitialMs && !c.failed[path+".backoff.max_ms"] {
		c.reject(path+".backoff", "max_ms (%d) is less than initial_ms (%d)", pause.MaxMs, pause.InitialMs)
	}
	if service.ReadyWhen != nil {
		c.checkProbe(service.ReadyWhen, path+".ready_when")
	}
}

func (c checker) checkProbe(probe *Probe, path string) {
	c.exactlyOne(path, "port", "http", "log_match")
	if !c.has(path + ".http") {
		c.reject(path+".expect_status", "only applies to an http probe")
	} else if _, err := url.Parse(probe.HTTP); err != nil {
		c.reject(path+".http", "%v", err)
	}
	if expression, err := compile(probe.LogMatch, ""); err != nil {
		c.reject(path+".log_match", "%v", err)
	} else {
		probe.LogMatch = expression.String()
	}
}

func (c checker) exactlyOne(path string, keys ...string) {
	found := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return !c.has(join(path, key)) })
	if len(found) == 0 {
		c.reject(path, "needs one of %s", strings.Join(keys, ", "))
	} else if len(found) > 1 {
		c.reject(join(path, found[1]), "cannot be combined with %s", found[0])
	}
}

func (c checker) checkRules(rules []Rule, path string) {
	for i, rule := range rules {
		if !rule.Regex {
			continue
		}
		if err := checkFlags(rule.Flags); err != nil {
			c.reject(index(path, i)+".flags", "%v", err)
		}
		if _, err := compile(rule.From, ""); err != nil {
			c.reject(index(path, i)+".from", "%v", err)
		}
	}
}

// checkCarry validates only the syntax of the paths. The user approves reading them later.
func (c checker) checkCarry(carry *Carry, path string, lists []string) {
	anchored := func(p string) bool { return strings.HasPrefix(p, "/") || strings.HasPrefix(p, "~/") }
	inProject := strings.HasPrefix(carry.Src, "./")
	if !anchored(carry.Src) && !inProject {
		c.reject(path+".src", "%.100q must start with /, ~/ or ./", carry.Src)
	}
	switch {
	case !c.has(path+".dest") && inProject:
		c.reject(path, "a source in the project needs a dest, such as /workspace/%.100s", carry.Src[2:])
	case !c.has(path + ".dest"):
		carry.Dest = carry.Src
	case !anchored(carry.Dest):
		c.reject(path+".dest", "%.100q must start with / or ~/", carry.Dest)
	}
	if slices.Contains(strings.Split(carry.Dest, "/"), "..") {
		c.reject(path, "the destination %.100q cannot have .. in it", carry.Dest)
	}
	for i, name := range carry.Rules {
		if _, found := slices.BinarySearch(lists, name); !found {
			c.reject(index(path+".rules", i), "no list under replacements is named %.100q%s", name, c.suggest(name, lists))
		}
	}
	c.checkRules(carry.Replace, path+".replace")
}
