package agent

import (
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

var (
	// codexPreferences are the settings that hold no secret, path, program or permission.
	codexPreferences = []string{
		"model", "review_model", "model_reasoning_effort", "plan_mode_reasoning_effort", "model_reasoning_summary",
		"model_verbosity", "model_context_window", "model_auto_compact_token_limit", "service_tier", "personality",
		"developer_instructions", "web_search", "project_doc_fallback_filenames", "project_doc_max_bytes", "notice",
	}
	codexSubagentKeys = []string{"name", "description", "nickname_candidates"}
)

func bringCodex(s *Setup) {
	folder := codexFolder(s.Home)
	instructions := filepath.Join(folder, "AGENTS.override.md")
	if info, err := os.Stat(instructions); err != nil || info.Size() == 0 {
		instructions = filepath.Join(folder, "AGENTS.md")
	}
	s.bringInstructions(instructions, ".codex/AGENTS.md")

	config := s.decodeCodexFile(filepath.Join(folder, "config.toml"), toml.Unmarshal)
	kept := s.portableCodexConfig(config)
	kept["plugins"] = s.bringCodexPlugins(folder, asObject(config["plugins"]))
	s.Files = append(s.Files, tomlSettings(".codex/config.toml", kept))

	hooks := s.decodeCodexFile(filepath.Join(folder, "hooks.json"), json.Unmarshal)
	if kept := s.portableCodexHooks(asObject(hooks["hooks"])); len(kept) > 0 {
		s.Files = append(s.Files, settings(".codex/hooks.json", object{"hooks": kept}))
	}

	// Profiles and subagents are layers of settings, and can hold all that config.toml can.
	for _, name := range slices.Concat(s.codexEntries(folder, ".", "*.config.toml"), s.codexEntries(folder, "agents", "*.toml")) {
		if layer := s.decodeCodexFile(filepath.Join(folder, name), toml.Unmarshal); layer != nil {
			s.Files = append(s.Files, tomlSettings(".codex/"+name, s.portableCodexConfig(layer, codexSubagentKeys...)))
		}
	}
	// Codex unpacks its own skills into skills/.system.
	for _, name := range s.codexEntries(folder, "skills", "[^.]*") {
		s.bring(filepath.Join(folder, name), ".codex/"+name)
	}
	s.bring(filepath.Join(s.Home, ".agents/skills"), ".agents/skills")
}

// codexEntries lists what matches in a subfolder, relative to folder.
func (s *Setup) codexEntries(folder, sub, glob string) (names []string) {
	entries, err := os.ReadDir(filepath.Join(folder, sub))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		s.drop(filepath.Join(folder, sub), err.Error())
	}
	for _, entry := range entries {
		if matches, err := path.Match(glob, entry.Name()); err == nil && matches {
			names = append(names, path.Join(sub, entry.Name()))
		}
	}
	return names
}

func (s *Setup) decodeCodexFile(file string, unmarshal func([]byte, any) error) (keys object) {
	if content := s.read(file); len(content) > 0 {
		if err := unmarshal(content, &keys); err != nil {
			s.drop(file, "it cannot be read: "+err.Error())
			return nil
		}
	}
	return keys
}

func (s *Setup) portableCodexConfig(config object, alsoAllowed ...string) object {
	kept := maps.Collect(maps.All(config))
	maps.DeleteFunc(kept, func(key string, _ any) bool {
		return !slices.Contains(codexPreferences, key) && !slices.Contains(alsoAllowed, key)
	})
	if provider, set := config["model_provider"].(string); set && provider != openAI.Name {
		s.drop("Codex's provider "+provider, "a box calls OpenAI, or the host's OPENAI_BASE_URL")
	}
	if config["notify"] != nil {
		s.drop("Codex's notify", "it runs a program of the host's")
	}
	servers := asObject(config["mcp_servers"])
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		if !s.portable("Codex's MCP server "+name, codexServer(asObject(servers[name]))) {
			delete(servers, name)
		}
	}
	if len(servers) > 0 {
		kept["mcp_servers"] = servers
	}
	if hooks := s.portableCodexHooks(asObject(config["hooks"])); len(hooks) > 0 {
		kept["hooks"] = hooks
	}
	return kept
}

// codexServer reads an MCP server or a hook.
func codexServer(keys object) serverSpec {
	server := serverSpec{Values: map[string]string{}}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		switch value := keys[key]; key {
		case "url":
			server.URL, _ = value.(string)
		case "command", "args", "cwd", "http_headers_helper":
			server.Command = append(server.Command, codexStrings(value)...)
		case "env_vars", "bearer_token_env_var":
			for _, name := range codexStrings(value) {
				server.Values[name] = ""
			}
			if key != "env_vars" {
				server.Values["bearer token"] = ""
			}
		case "env", "headers", "http_headers", "env_http_headers", "oauth":
			for name, inner := range asObject(value) {
				server.Values[name] = strings.Join(codexStrings(inner), " ")
			}
		default:
			if text := codexStrings(value); len(text) > 0 && secretName().MatchString(key) {
				server.Values[key] = strings.Join(text, " ")
			}
		}
	}
	return server
}

func (s *Setup) portableCodexHooks(events object) object {
	return filterHooks(events, func(event string, hook any) bool {
		return s.portable("Codex's "+event+" hook", codexServer(asObject(hook)))
	})
}

// bringCodexPlugins copies the installed files of each enabled plugin, and returns their settings.
func (s *Setup) bringCodexPlugins(folder string, plugins object) object {
	kept := object{}
	for _, id := range slices.Sorted(maps.Keys(plugins)) {
		name, marketplace, _ := strings.Cut(id, "@")
		if asObject(plugins[id])["enabled"] == false || !filepath.IsLocal(name) || !filepath.IsLocal(marketplace) {
			continue
		}
		if cache := path.Join("plugins/cache", marketplace, name); s.codexPluginPortable(id, filepath.Join(folder, cache)) {
			s.bring(filepath.Join(folder, cache), ".codex/"+cache)
			kept[id] = object{"enabled": true}
		}
	}
	return kept
}

// codexPluginPortable checks the MCP servers of each installed version of a plugin.
func (s *Setup) codexPluginPortable(id, dir string) bool {
	for _, version := range s.codexEntries(dir, ".", "[^.]*") {
		servers := s.decodeCodexFile(filepath.Join(dir, version, ".mcp.json"), json.Unmarshal)
		if inner := asObject(servers["mcpServers"]); inner != nil {
			servers = inner
		}
		for _, server := range servers {
			if !s.portable("Codex's plugin "+id, codexServer(asObject(server))) {
				return false
			}
		}
	}
	return true
}

// codexStrings returns a string, or the strings of a list.
func codexStrings(value any) (all []string) {
	for _, item := range append([]any{value}, asList(value)...) {
		if text, ok := item.(string); ok {
			all = append(all, text)
		}
	}
	return all
}
