package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"agentbox/schema"
)

func newSchema(con *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of agentbox.yaml, for editors",
		Example: `  agentbox schema > agentbox.schema.json
  agentbox schema --settings > ~/.agentbox/config.schema.json`,
		Args: cobra.NoArgs,
	}
	settings := cmd.Flags().Bool("settings", false, "describe config.yaml instead")
	cmd.RunE = func(*cobra.Command, []string) error {
		con.started = true
		generate := schema.JSONSchema
		if *settings {
			generate = schema.SettingsJSONSchema
		}
		document, err := generate()
		if err == nil {
			_, err = fmt.Fprintf(con.out, "%s\n", document)
		}
		return err
	}
	return cmd
}
