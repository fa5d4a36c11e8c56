package agent

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"

	"agentbox/internal/hostfile"
	"agentbox/internal/ondisk"
	"agentbox/internal/text"
)

// Registration is an entry for `agentbox mcp` in an agent's settings on the host.
type Registration struct {
	File   string
	Remove func(context.Context) error
}

func claudeRegistrations() []Registration {
	return registeredIn(claudeStateFile(), unmarshalJSONC, "mcpServers", runs("claude", "mcp", "remove", "--scope", "user", OwnServer))
}

func codexRegistrations() []Registration {
	return registeredIn(filepath.Join(codexFolder(os.Getenv("HOME")), "config.toml"), toml.Unmarshal, "mcp_servers", runs("codex", "mcp", "remove", OwnServer))
}

// opencodeRegistrations edits the files itself, since OpenCode has no command that removes a server.
func opencodeRegistrations() (all []Registration) {
	for _, file := range opencodeFilesIn(opencodeFile("XDG_CONFIG_HOME", ".config", "")) {
		remove := func(context.Context) error { return removeFromJSONC(file, "/mcp/"+OwnServer) }
		all = append(all, registeredIn(file, unmarshalJSONC, "mcp", remove)...)
	}
	return all
}

// registeredIn returns a Registration if the file's table of servers has ours. A file that cannot be read has none:
// the agent does not start the server either.
func registeredIn(file string, unmarshal func([]byte, any) error, table string, remove func(context.Context) error) []Registration {
	var all object
	content, err := hostfile.Read(file, hostfile.MaxSettings)
	if err != nil || unmarshal(content, &all) != nil || !isOwnServer(asObject(asObject(all[table])[OwnServer])) {
		return nil
	}
	return []Registration{{File: file, Remove: remove}}
}

func runs(command ...string) func(context.Context) error {
	return func(ctx context.Context) error {
		printed, err := exec.CommandContext(ctx, command[0], command[1:]...).CombinedOutput()
		if err != nil {
			return fmt.Errorf("%s: %w: %s\nDelete the server %s from that file yourself", text.Quote(command...), err, bytes.TrimSpace(printed), OwnServer)
		}
		return nil
	}
}

// removeFromJSONC removes the value at a JSON pointer. The file keeps its comments and its layout.
func removeFromJSONC(file, pointer string) error {
	content, err := hostfile.Read(file, hostfile.MaxSettings)
	if err != nil {
		return err
	}
	document, err := hujson.Parse(content)
	if err != nil {
		return errors.New("it is not valid JSON") // The parser's error quotes the file, which may hold keys.
	}
	if err := document.Patch(fmt.Appendf(nil, `[{"op": "remove", "path": %q}]`, pointer)); err != nil {
		return err
	}
	return ondisk.Rewrite(file, document.Pack())
}
