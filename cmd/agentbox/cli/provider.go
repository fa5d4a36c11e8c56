package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"agentbox/app/box/providers"
)

// newProvider is `agentbox PROVIDER` alone, or with login. withProviderFlag has rewritten all other uses.
func newProvider(con *console, name string) *cobra.Command {
	example := fmt.Sprintf("  agentbox %[1]s doctor\n  agentbox %[1]s claude\n  agentbox fork %[1]s", name)
	cmd := parent(name, "Run boxes on "+name, example, newProviderLogin(con, name))
	cmd.Long = fmt.Sprintf("Run boxes on %[1]s. `agentbox %[1]s COMMAND` is `agentbox COMMAND --provider %[1]s`.", name)
	if name == "docker" {
		cmd.Short = "Run boxes on Docker, or as docker:HOST on a server over SSH"
	}
	cmd.Hidden = name == "local"
	if slices.Contains(providers.Clouds(), name) {
		cmd.Long += "\nIts machines are rented: they bill until `agentbox destroy` removes them."
		cmd.Example = fmt.Sprintf("  agentbox %[1]s login\n%[2]s\n  agentbox %[1]s create --size SIZE --location LOCATION", name, example)
	}
	return cmd
}
