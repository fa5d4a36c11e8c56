package agent

import (
	"agentbox/internal/text"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"
	"gopkg.in/yaml.v3"
)

// document is a copied file, or its front matter, in which a plugin, a skill or a subagent can declare MCP servers and hooks.
type document struct {
	source, name string
	format       format
	// listsServers is set if a plugin's manifest names the file as its list of servers.
	listsServers bool
}

type format struct {
	unmarshal func([]byte, any) error
	marshal   func(any) ([]byte, error)
}

var (
	jsonFormat        = format{unmarshal: unmarshalJSONC, marshal: func(value any) ([]byte, error) { return json.MarshalIndent(value, "", "  ") }}
	frontMatterFormat = format{unmarshal: unmarshalFrontMatter, marshal: yaml.Marshal}
)

func formatOf(name string) (format, bool) {
	switch strings.ToLower(filepath.Ext(name)) {
	case ".json", ".jsonc":
		return jsonFormat, true
	case ".yaml", ".yml":
		return format{unmarshal: yaml.Unmarshal, marshal: yaml.Marshal}, true
	case ".toml":
		return format{unmarshal: toml.Unmarshal, marshal: toml.Marshal}, true
	}
	return format{}, false
}

// maxJSONCBrackets bounds the nesting of a file with comments, since its parser has no limit of its own.
const maxJSONCBrackets = 50000

// unmarshalJSONC reads JSON that may have comments and trailing commas.
func unmarshalJSONC(content []byte, value any) error {
	if json.Valid(content) || bytes.Count(content, []byte("["))+bytes.Count(content, []byte("{")) > maxJSONCBrackets {
		return json.Unmarshal(content, value)
	}
	standard, err := hujson.Standardize(slices.Concat(content, []byte("\n")))
	if err != nil {
		return err
	}
	return json.Unmarshal(standard, value)
}

// unquotedText matches a top-level value with a colon in it, which agents accept and YAML does not.
var unquotedText = text.LazyRegexp(`(?m)^([\w-]+: +)([^"'\[{|>\s].*: [^\r\n]*)`)

func unmarshalFrontMatter(content []byte, value any) error {
	if yaml.Unmarshal(content, value) == nil {
		return nil
	}
	return yaml.Unmarshal(unquotedText().ReplaceAllFunc(content, func(line []byte) []byte {
		match := unquotedText().FindSubmatch(line)
		return strconv.AppendQuote(slices.Clone(match[1]), string(match[2]))
	}), value)
}

// describeSyntaxError leaves out the parser's message, which may quote the file.
func describeSyntaxError(err error) string {
	if inTOML, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := inTOML.Position()
		return fmt.Sprintf("it has a syntax error in line %d", line)
	}
	return "it has a syntax error"
}

// serverKeys are those under which agents and their plugins list MCP servers.
var serverKeys = []string{"mcpServers", "mcp_servers", "mcp-servers", "mcp"}

var serverKey = text.LazyRegexp(`mcp(Servers|[_-]servers)["']?\s*[:=.\]]`)

// referencedServerFiles returns the base names of the files that plugins' manifests give as their lists of servers.
func referencedServerFiles(files []copiedFile) map[string]bool {
	names := map[string]bool{}
	for _, file := range files {
		var manifest object
		isManifest := file.name == "plugin.json" || file.name == "marketplace.json"
		if !isManifest || unmarshalJSONC(decodeText(file.Content), &manifest) != nil {
			continue
		}
		for _, plugin := range append([]any{manifest}, asList(manifest["plugins"])...) {
			servers := asObject(plugin)["mcpServers"]
			for _, item := range append([]any{servers}, asList(servers)...) {
				if name, isPath := item.(string); isPath {
					names[filepath.Base(name)] = true
				}
			}
		}
	}
	return names
}

// scanDocument removes the servers and hooks that must not be copied. If a secret is left, it returns false.
func (s *Setup) scanDocument(d document, content []byte) ([]byte, bool) {
	filtered, ok := s.filterDocument(d, content)
	if !ok {
		return nil, false
	}
	toScan := filtered
	if len(s.AllowedServers) > 0 {
		// The secrets of an allowed server must not count against the file.
		strict := Setup{Host: s.Host}
		strict.AllowedServers = nil
		toScan, ok = strict.filterDocument(d, content)
	}
	return filtered, ok && s.isClean(d.source, d.name, toScan)
}

func (s *Setup) filterDocument(d document, content []byte) ([]byte, bool) {
	listsServers := d.listsServers || strings.Contains(strings.ToLower(d.name), "mcp")
	mayDeclare := listsServers || bytes.Contains(content, []byte("mcp")) || bytes.Contains(content, []byte("hooks"))
	if !mayDeclare || len(bytes.TrimSpace(content)) == 0 {
		return content, true
	}
	var before, after any
	if err := errors.Join(d.format.unmarshal(content, &before), d.format.unmarshal(content, &after)); err != nil {
		if listsServers || serverKey().Match(content) {
			s.drop(d.source, describeSyntaxError(err)+", so its MCP servers cannot be checked")
			return nil, false
		}
		return content, true
	}
	before = withTextKeys(before)
	after = s.filterDeclarations(d.source, withTextKeys(after), listsServers)
	if reflect.DeepEqual(before, after) {
		return content, true
	}
	filtered, err := d.format.marshal(after)
	if err != nil {
		s.drop(d.source, "it cannot be written without its secrets")
	}
	return filtered, err == nil
}

// withTextKeys turns the tables in which YAML has read a key as a number into objects.
func withTextKeys(value any) any {
	switch value := value.(type) {
	case map[any]any:
		keys := object{}
		for key, item := range value {
			keys[fmt.Sprint(key)] = withTextKeys(item)
		}
		return keys
	case object:
		for key, item := range value {
			value[key] = withTextKeys(item)
		}
	case []any:
		for i, item := range value {
			value[i] = withTextKeys(item)
		}
	}
	return value
}

// filterDeclarations looks for servers and hooks at any depth. listsServers says that value is a table or a list of servers.
func (s *Setup) filterDeclarations(source string, value any, listsServers bool) any {
	switch value := value.(type) {
	case []any:
		kept := []any{}
		for _, item := range value {
			entry := asObject(item)
			if (listsServers || entry["type"] == "mcp") && isServer(entry) {
				if s.keepDeclaredServer(source, listedServerName(entry), entry) {
					kept = append(kept, item)
				}
			} else if filtered := s.filterDeclarations(source, item, listsServers); !becameEmpty(entry, listsServers) {
				kept = append(kept, filtered)
			}
		}
		return kept
	case object:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			entry := asObject(value[key])
			switch {
			case listsServers && isServer(entry):
				if !s.keepDeclaredServer(source, key, entry) {
					delete(value, key)
				}
			case key == "hooks" && entry != nil && entry["hooks"] == nil:
				dropped := len(s.Dropped)
				hooks := s.filterHooks(source+": its", entry, s.hookSecret)
				if len(s.Dropped) > dropped {
					value[key] = hooks
				}
			default:
				hasServers := slices.Contains(serverKeys, key) || listsServers && key == "servers"
				value[key] = s.filterDeclarations(source, value[key], hasServers)
			}
		}
	}
	return value
}

// becameEmpty is true for an item of a subagent's list of servers, {name: server}, whose server has been dropped.
func becameEmpty(item object, listsServers bool) bool {
	return listsServers && item != nil && len(item) == 0
}

// listedServerName finds the name of a server that is an item of a list. Codex's skills give it as value.
func listedServerName(server object) string {
	for _, field := range []string{"name", "value"} {
		if name, ok := server[field].(string); ok {
			return name
		}
	}
	return "with no name"
}

func (s *Setup) keepDeclaredServer(source, name string, server object) bool {
	return s.keepServer("the MCP server "+name+" in "+source, name, server)
}

// isServer tells a server from other data under a key of the same name, such as a schema.
func isServer(entry object) bool {
	for _, field := range []string{"command", "url", "httpUrl", "serverUrl"} {
		if _, isText := entry[field].(string); isText || asList(entry[field]) != nil {
			return true
		}
	}
	return slices.ContainsFunc([]string{"env", "environment", "headers", "http_headers"}, func(field string) bool {
		return asObject(entry[field]) != nil && !isServer(asObject(entry[field]))
	})
}
