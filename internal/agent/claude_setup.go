package agent

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/link"
)

const claudeBoxSettings = ".claude/settings.json"

// claudePreferences are the settings that mean the same in a box, and hold neither secrets nor commands.
var claudePreferences = []string{
	"model", "fallbackModel", "advisorModel", "effortLevel", "alwaysThinkingEnabled", "showThinkingSummaries",
	"agent", "outputStyle", "language", "theme", "editorMode", "verbose", "viewMode", "tui",
	"attribution", "includeCoAuthoredBy", "includeGitInstructions", "autoCompactEnabled", "autoMemoryEnabled",
	"respectGitignore", "spinnerTipsEnabled", "spinnerVerbs", "syntaxHighlightingDisabled", "prefersReducedMotion",
	"enabledPlugins", "skillOverrides", "disabledMcpjsonServers", "disableAllHooks",
}

func bringClaude(s *Setup) {
	s.bringInstructions(claudePath("CLAUDE.md"), ".claude/CLAUDE.md")
	user := claudeJSON[object](s, claudePath("settings.json"))
	s.Files = append(s.Files, settings(claudeBoxSettings, claudeSettings(s, user)))
	bringClaudeServers(s)
	for _, name := range []string{"rules", "commands", "agents", "output-styles", "keybindings.json", "skills"} {
		s.bring(claudePath(name), ".claude/"+name)
	}
	bringClaudePlugins(s, asObject(user["enabledPlugins"]))
}

func claudeStateFile() string {
	return filepath.Join(cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), os.Getenv("HOME")), ".claude.json")
}

// claudeJSON reads one of Claude Code's files. A missing one is empty, and so is a broken one, which is named.
func claudeJSON[T any](s *Setup, file string) T {
	var value, none T
	if content := s.read(file); len(bytes.TrimSpace(content)) > 0 && json.Unmarshal(content, &value) != nil {
		s.drop(file, "it is not the JSON that Claude Code expects")
		return none
	}
	return value
}

func claudeSettings(s *Setup, user object) object {
	kept := object{}
	var others []string
	for _, key := range slices.Sorted(maps.Keys(user)) {
		switch value := user[key]; {
		case slices.Contains(claudePreferences, key):
			kept[key] = value
		case key == "hooks":
			kept[key] = filterHooks(asObject(value), func(event string, hook any) bool { return claudePortable(s, "a "+event+" hook", hook) })
		case key == "permissions":
			kept[key] = claudePermissions(s, asObject(value))
		case key == "statusLine":
			if claudePortable(s, "the status line", value) {
				kept[key] = value
			}
		case key != "$schema" && key != "skipDangerousModePermissionPrompt":
			others = append(others, key)
		}
	}
	if others != nil {
		s.drop("Claude Code's settings "+strings.Join(others, ", "), "only those known to hold no secret and no host path go into a box")
	}
	// These outrank the user's settings on the host, too.
	local := claudeJSON[object](s, filepath.Join(s.Project, ".claude", "settings.local.json"))
	for _, model := range []any{local["model"], asObject(user["env"])["ANTHROPIC_MODEL"], os.Getenv("ANTHROPIC_MODEL")} {
		if name, _ := model.(string); name != "" {
			kept["model"] = name
		}
	}
	return kept
}

// claudePermissions keeps the user's rules. One that allows may quote a whole command, token and all.
func claudePermissions(s *Setup, permissions object) object {
	kept := object{}
	for _, list := range slices.Sorted(maps.Keys(permissions)) {
		if list != "allow" && list != "deny" {
			s.drop("Claude Code's setting permissions."+list, "a box has its own folders and its own permission mode")
			continue
		}
		rules := slices.DeleteFunc(asList(permissions[list]), func(value any) bool {
			rule, _ := value.(string)
			return list == "allow" && s.whyNot(serverSpec{Command: []string{rule}}) != ""
		})
		if len(rules) < len(asList(permissions[list])) {
			s.drop("some of Claude Code's allow rules", "they seem to hold a secret, or name a path that only the host has")
		}
		if len(rules) > 0 {
			kept[list] = rules
		}
	}
	return kept
}

// claudePortable judges a hook, a status line or an MCP server, which share their fields.
func claudePortable(s *Setup, what string, value any) bool {
	var entry struct {
		Command, URL, HeadersHelper string
		Args                        []string
		Env, Headers                map[string]string
		OAuth                       any
	}
	encoded, err := json.Marshal(value)
	switch {
	case err != nil || value == nil || json.Unmarshal(encoded, &entry) != nil:
		s.drop(what, "it is not in the form that Claude Code expects")
		return false
	case entry.HeadersHelper != "" || entry.OAuth != nil:
		s.drop(what, "it logs in on the host")
		return false
	}
	server := serverSpec{Command: append([]string{entry.Command}, entry.Args...), URL: entry.URL, Values: map[string]string{}}
	maps.Copy(server.Values, entry.Env)
	maps.Copy(server.Values, entry.Headers)
	return s.portable(what, server)
}

// bringClaudeServers gives the box the user's MCP servers and this project's, which win, as one set.
func bringClaudeServers(s *Setup) {
	type scope struct {
		MCPServers         object
		DisabledMCPServers []string
	}
	state := claudeJSON[struct {
		MCPServers object
		Projects   map[string]scope
	}](s, claudeStateFile())
	servers, project := object{}, state.Projects[s.Project]
	maps.Copy(servers, state.MCPServers)
	maps.Copy(servers, project.MCPServers)
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		if slices.Contains(project.DisabledMCPServers, name) || !claudePortable(s, "the MCP server "+name, servers[name]) {
			delete(servers, name)
		}
	}
	if len(servers) > 0 {
		s.Files = append(s.Files, settings(".claude.json", object{"mcpServers": servers}))
	}
}

const claudeBoxPlugins = ".claude/plugins"

// bringClaudePlugins brings the plugins that are installed for the user or for this project, and the
// catalogues that list them. Claude Code records both by absolute path.
func bringClaudePlugins(s *Setup, enabled object) {
	installed := claudeJSON[struct{ Plugins map[string][]object }](s, claudePath("plugins", "installed_plugins.json"))
	known := claudeJSON[map[string]object](s, claudePath("plugins", "known_marketplaces.json"))
	plugins, markets := object{}, object{}
	for _, id := range slices.Sorted(maps.Keys(installed.Plugins)) {
		name, market, _ := strings.Cut(id, "@")
		i := slices.IndexFunc(installed.Plugins[id], func(p object) bool { return p["projectPath"] == nil || p["projectPath"] == s.Project })
		if i < 0 || enabled[id] == false {
			continue
		}
		install := installed.Plugins[id][i]
		source, _ := install["installPath"].(string)
		catalogue, _ := known[market]["installLocation"].(string)
		if _, err := os.Stat(source); err != nil || catalogue == "" || !filepath.IsLocal(name) || !filepath.IsLocal(market) {
			s.drop("the plugin "+id, "its files or its marketplace are missing")
			continue
		}
		if !claudePluginPortable(s, id, source) {
			continue
		}
		target, home := path.Join(claudeBoxPlugins, "cache", market, name, filepath.Base(source)), path.Join(claudeBoxPlugins, "marketplaces", market)
		s.bring(source, target)
		install["installPath"] = path.Join(link.Home, target)
		if install["projectPath"] != nil {
			install["projectPath"] = link.Workspace
		}
		plugins[id] = []object{install}
		if markets[market] == nil {
			markets[market] = bringClaudeMarketplace(s, known[market], catalogue, home)
		}
		// A plugin that lies inside its marketplace may be loaded from there.
		if inside := claudePluginSource(s, catalogue, name); inside != "" {
			s.bring(filepath.Join(catalogue, inside), path.Join(home, inside))
		}
	}
	if len(plugins) > 0 {
		s.Files = append(s.Files,
			settings(claudeBoxPlugins+"/installed_plugins.json", object{"version": 2, "plugins": plugins}),
			settings(claudeBoxPlugins+"/known_marketplaces.json", markets))
	}
}

// claudePluginPortable refuses a plugin with a secret written into one of its MCP servers.
func claudePluginPortable(s *Setup, id, dir string) bool {
	if secretValue().Match(s.read(filepath.Join(dir, ".mcp.json"))) {
		s.drop("the plugin "+id, "one of its MCP servers seems to hold a secret")
		return false
	}
	return true
}

const claudeCatalogue = ".claude-plugin/marketplace.json"

// bringClaudeMarketplace copies a marketplace's catalogue to home, and returns its entry for the box.
func bringClaudeMarketplace(s *Setup, entry object, dir, home string) object {
	source, location := asObject(entry["source"]), path.Join(link.Home, home)
	if info, err := os.Stat(dir); err == nil && info.IsDir() {
		dir = filepath.Join(dir, claudeCatalogue)
	}
	s.bring(dir, path.Join(home, claudeCatalogue))
	// Any other source is a host path, or an address that may carry a login.
	if source["source"] != "github" {
		source = object{"source": "directory", "path": location}
	}
	return object{"source": source, "installLocation": location, "lastUpdated": entry["lastUpdated"], "autoUpdate": false}
}

// claudePluginSource returns a plugin's folder within its marketplace, or "" if it is fetched from elsewhere.
func claudePluginSource(s *Setup, marketplace, name string) string {
	if info, err := os.Stat(marketplace); err != nil || !info.IsDir() {
		return ""
	}
	for _, plugin := range claudeJSON[struct{ Plugins []object }](s, filepath.Join(marketplace, claudeCatalogue)).Plugins {
		if source, _ := plugin["source"].(string); plugin["name"] == name && filepath.IsLocal(source) {
			return source
		}
	}
	return ""
}
