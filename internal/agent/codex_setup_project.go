package agent

import (
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"agentbox/internal/text"
)

var codexProjectEntries = []projectEntry{
	{
		name: ".codex",
		settings: map[string]settingsFilter{
			"config.toml":   filterCodexConfig,
			"*.config.toml": filterCodexConfig,
			"agents/*.toml": filterCodexConfig,
			"hooks.json":    filterCodexHooks,
			"rules/*.rules": filterCodexRules,
		},
		state:         text.LazyRegexp(`^(worktrees|sessions|archived_sessions|shell_snapshots|logs?|\.?tmp|history\.jsonl|.*\.sqlite.*|\W?config.*\.toml.*)$`),
		resolveServer: resolveCodexProjectServer,
	},
	{name: ".agents", resolveServer: resolveCodexProjectServer},
	{name: "AGENTS.md"},
	{name: "AGENTS.override.md"},
}

func resolveCodexProjectServer(s *Setup, _ string, server object) error {
	return resolveCodexServer(s, server)
}

func filterCodexConfig(s *Setup, file settingsFile) []byte {
	if file.onlyBlocking {
		return nil
	}
	var config object
	if err := toml.Unmarshal(file.content, &config); err != nil {
		s.drop(file.source, describeSyntaxError(err))
		return nil
	}
	movePaths(s.Host, config)
	s.instructions = append(s.instructions, allStrings(config["project_doc_fallback_filenames"])...)
	known := slices.Concat(codexPreferences, codexSubagentKeys, []string{"notify", "mcp_servers", "hooks"})
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(config)), func(key string) bool { return slices.Contains(known, key) })
	if len(others) > 0 {
		s.drop("Codex's settings "+strings.Join(others, ", "), onlyKnownSettings)
	}
	return tomlSettings("", portableCodexConfig(s, config, codexSubagentKeys...)).Content
}

func filterCodexHooks(s *Setup, file settingsFile) []byte {
	if file.onlyBlocking {
		return nil
	}
	keys := decodeSettings(s, file)
	if keys == nil {
		return nil
	}
	return encodeSettings(object{"hooks": s.portableHooks("Codex's", asObject(keys["hooks"]))})
}
