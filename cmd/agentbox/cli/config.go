package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/spf13/cobra"

	"agentbox/app"
	"agentbox/cmd/agentbox/terminal"
	"agentbox/schema"
)

// configOptions is the state of a config command. Its methods are the subcommands.
type configOptions struct {
	con    *console
	global bool
	config app.Config
}

func newConfig(con *console) *cobra.Command {
	o := &configOptions{con: con}
	const (
		reads  = false
		writes = true
	)
	subcommand := func(use, short, example string, argCount int, access bool, body func(args []string) error) *cobra.Command {
		cmd := &cobra.Command{Use: use, Short: short, Example: "  agentbox config " + example, Args: cobra.ExactArgs(argCount)}
		cmd.RunE = runE(con, func(ctx context.Context, args []string) (err error) {
			if o.config, err = con.app.Config(ctx, con, o.global, access); err != nil {
				return err
			}
			return asUsage[schema.SettingError](body(args))
		})
		return cmd
	}
	list := subcommand("list", "List every setting, and the layer that it comes from", "list --json", 0, reads, o.list)
	list.Aliases = []string{"ls"}
	list.Flags().BoolVar(&con.asJSON, "json", false, "print JSON")
	get := subcommand("get KEY", "Print the value in force", "get box.provider", 1, reads, o.get)
	get.Flags().BoolVar(&con.asJSON, "json", false, "print JSON, with the layer")

	cmd := parent("config", "Show and change your settings",
		"  agentbox config list\n  agentbox config set --global box.provider local",
		list, get,
		subcommand("set KEY VALUE", "Set a value for this project, or for all", "set --global box.memory 4g", 2, writes, o.set),
		subcommand("unset KEY", "Remove a value", "unset box.memory", 1, writes, o.unset),
		subcommand("path", "Print where the settings are stored", "path --global", 0, reads, o.path),
		subcommand("edit", "Open the settings in your editor, then check them", "edit --global", 0, writes, o.edit))
	cmd.PersistentFlags().BoolVarP(&o.global, "global", "g", false, "your settings for every project, not those for this one")
	return cmd
}

func (o *configOptions) list([]string) error {
	settings, err := o.config.Load()
	if err != nil {
		return err
	}
	return settingsTable.print(o.con, settings.All())
}

var settingsTable = table[schema.Setting]{
	header: []string{"KEY", "VALUE", "FROM", "MEANING"},
	row: func(s schema.Setting) []string {
		return []string{s.Key, cmp.Or(app.SettingText(s), "-"), string(s.Layer), s.Description}
	},
}

func (o *configOptions) get(args []string) error {
	setting, err := o.config.Get(args[0])
	if err != nil {
		return err
	}
	if o.con.asJSON {
		return o.con.printJSON(setting)
	}
	o.con.print("%s", app.SettingText(setting))
	if isTerminal(o.con.out) {
		o.con.say("(%s)", setting.Layer)
	}
	return nil
}

func (o *configOptions) set(args []string) error {
	// Only this front end knows which keys a terminal can use as the prefix.
	if args[0] == "attach.prefix" {
		if _, err := terminal.ParsePrefix(args[1]); err != nil {
			return app.InputError{Err: err}
		}
	}
	return o.config.Set(args[0], args[1])
}

func (o *configOptions) unset(args []string) error { return o.config.Unset(args[0]) }

func (o *configOptions) path([]string) error {
	o.con.print("%s", o.config.Path())
	return nil
}

func (o *configOptions) edit([]string) error {
	editor := cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"))
	if editor == "" && !o.con.interactive() {
		return errors.New("there is no terminal to edit in\nSet EDITOR, or run `agentbox config set`")
	}
	if err := os.MkdirAll(filepath.Dir(o.config.Path()), 0o700); err != nil {
		return fmt.Errorf("make a folder for the settings: %w", err)
	}
	// As in git, the variable is a shell command, so "code --wait" works.
	editor = cmp.Or(editor, "vi")
	cmd := exec.Command("sh", "-c", editor+` "$@"`, "editor", o.config.Path())
	cmd.Stdin = o.con.in
	cmd.Stdout = o.con.out
	cmd.Stderr = o.con.err
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("run the editor %s: %w", editor, err)
	}
	return o.config.Validate()
}
