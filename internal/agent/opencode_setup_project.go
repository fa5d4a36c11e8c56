package agent

import (
	"slices"
	"strings"

	"agentbox/internal/text"
)

var opencodeProjectEntries = []projectEntry{
	{
		name:          ".opencode",
		settings:      map[string]settingsFilter{"opencode.json": filterOpencodeSettings, "opencode.jsonc": filterOpencodeSettings},
		state:         text.LazyRegexp(`^(worktrees|.*\.db(-wal|-shm)?|\W?opencode.*\.json.*)$`),
		resolveServer: resolveOpencodeServer,
		afterCopy:     chooseOpencodePackages,
	},
	{name: "opencode.json", settings: map[string]settingsFilter{".": filterOpencodeSettings}, resolveServer: resolveOpencodeServer},
	{name: "opencode.jsonc", settings: map[string]settingsFilter{".": filterOpencodeSettings}, resolveServer: resolveOpencodeServer},
}

func filterOpencodeSettings(s *Setup, file settingsFile) []byte {
	file.content = []byte(withBoxPaths(s.Host, string(file.content)))
	keys := decodeSettings(s, file)
	if keys == nil {
		return nil
	}
	if file.onlyBlocking {
		if keys["permission"] == nil {
			return nil
		}
		keys = object{"permission": keys["permission"]}
	}
	// A plugin's relative path leads to the same file in a box.
	var plugins []any
	keys["plugin"] = slices.DeleteFunc(asList(keys["plugin"]), func(item any) bool {
		name, _ := item.(string)
		isRelative := strings.HasPrefix(name, "./") && !containsSecret(s.Scanner, name) && !opencodeReference().MatchString(name)
		if isRelative {
			plugins = append(plugins, item)
		}
		return isRelative
	})
	kept := opencodeSettings(s, keys)
	if plugins != nil {
		kept["plugin"] = append(asList(kept["plugin"]), plugins...)
	}
	s.scripts = append(s.scripts, allStrings(plugins)...)
	s.instructions = append(s.instructions, allStrings(kept["instructions"])...)
	// OpenCode rewrites a file that lacks this key.
	kept["$schema"] = opencodeSchema
	order := keyOrder{}
	order.add(file.content)
	return encodeSettings(order.apply(s.Scanner, "", kept))
}

// chooseOpencodePackages leaves out the lock files that OpenCode has made, which describe the host's node_modules.
// It treats the plugins and tools as copyOpencodePlugins does.
func chooseOpencodePackages(p *projectSetup, folder string) {
	var scripts []copiedFile
	p.setup.copies = slices.DeleteFunc(p.setup.copies, func(file copiedFile) bool {
		name := strings.TrimPrefix(file.Path, folder+"/")
		if top, _, _ := strings.Cut(name, "/"); slices.Contains(opencodeScriptFolders, top) {
			scripts = append(scripts, file)
		}
		return name == "package-lock.json" || name == "bun.lock"
	})
	if len(scripts) > 0 && !importsPackage(scripts) {
		p.setup.Files = append(p.setup.Files, opencodeInstalledMarks(folder+"/")...)
	}
}
