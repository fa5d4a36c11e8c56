package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"

	"github.com/spf13/cobra"

	"agentbox/cmd/agentbox/terminal"
	"agentbox/schema"
)

// configScope is the settings that a config command works on: a project's or, with no project, the global ones.
type configScope struct {
	*console
	home, project string
}

func newConfig(con *console) *cobra.Command {
	var global, asJSON bool
	// Only a command that writes insists on a project: elsewhere the global settings are the ones in force.
	sub := func(use, short, example string, count int, writes bool, body func(configScope, []string) error) *cobra.Command {
		cmd := &cobra.Command{Use: use, Short: short, Example: "  agentbox config " + example, Args: cobra.ExactArgs(count)}
		if count > 0 {
			cmd.ValidArgsFunction = completeSettings
		}
		cmd.RunE = runE(con, func(ctx context.Context, args []string) error {
			scope := configScope{console: con, home: con.host.Store.Path()}
			if !global {
				project, err := con.host.LocateProject(ctx, ".")
				if err != nil && writes {
					return fmt.Errorf("%w, or pass --global", err)
				}
				scope.project = project.Root
			}
			return asUsage[schema.SettingError](body(scope, args))
		})
		return cmd
	}
	list := sub("list", "List every setting, and the layer that it comes from", "list --json", 0, false,
		func(s configScope, _ []string) error { return s.listSettings(asJSON) })
	get := sub("get KEY", "Print the value in force", "get box.provider", 1, false,
		func(s configScope, args []string) error { return s.get(args[0], asJSON) })
	list.Aliases = []string{"ls"}
	list.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	get.Flags().BoolVar(&asJSON, "json", false, "print JSON, with the layer")

	cmd := parent("config", "Show and change your settings", list, get,
		sub("set KEY VALUE", "Set a value for this project, or for all", "set --global box.memory 4g", 2, true, configScope.set),
		sub("unset KEY", "Remove a value", "unset box.memory", 1, true, configScope.unset),
		sub("path", "Print where the settings are kept", "path --global", 0, false, configScope.printPath),
		sub("edit", "Open the settings in your editor, then check them", "edit --global", 0, true, configScope.edit))
	cmd.Example = "  agentbox config list\n  agentbox config set --global box.provider local"
	cmd.PersistentFlags().BoolVarP(&global, "global", "g", false, "your settings for every project, not those for this one")
	return cmd
}

func completeSettings(_ *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return schema.SettingKeys(), cobra.ShellCompDirectiveNoFileComp
}

// load gives the settings in force, and says what their files set in vain.
func (s configScope) load() (settings schema.Settings, err error) {
	file := &schema.File{}
	if s.project != "" {
		if file, err = schema.Load(s.project); err != nil {
			return settings, err
		}
	}
	settings, err = schema.LoadSettings(s.home, s.project, file)
	for _, notice := range append(settings.Notices, file.Notices...) {
		s.say("%s", notice)
	}
	return settings, err
}

func (s configScope) listSettings(asJSON bool) error {
	settings, err := s.load()
	if err != nil {
		return err
	}
	if asJSON {
		return s.printJSON(settings.All())
	}
	rows := [][]string{{"KEY", "VALUE", "FROM", "MEANING"}}
	for _, setting := range settings.All() {
		rows = append(rows, []string{setting.Key, cmp.Or(settingText(setting), "-"), string(setting.Layer), setting.Description})
	}
	return s.printTable(rows)
}

func settingText(setting schema.Setting) string {
	if number, ok := setting.Value.(float64); ok {
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	return fmt.Sprint(setting.Value)
}

func (s configScope) inForce(key string) (schema.Setting, error) {
	settings, err := s.load()
	if err != nil {
		return schema.Setting{}, err
	}
	return settings.Get(key)
}

func (s configScope) get(key string, asJSON bool) error {
	setting, err := s.inForce(key)
	if err != nil {
		return err
	}
	if asJSON {
		return s.printJSON(setting)
	}
	s.print("%s", settingText(setting))
	if isTerminal(s.out) {
		s.say("(%s)", setting.Layer)
	}
	return nil
}

func (s configScope) set(args []string) (err error) {
	key := args[0]
	value := args[1]
	// These two are known to packages that schema does not import.
	switch key {
	case "box.provider":
		err = checkProvider(value)
	case "attach.prefix":
		_, err = terminal.ParsePrefix(value)
	}
	if err != nil {
		return usageError{error: err}
	}
	if err := schema.SetSetting(s.home, s.project, key, value); err != nil {
		return err
	}
	s.say("Set %s in %s.", key, schema.SettingsPath(s.home, s.project))
	if setting, err := s.inForce(key); err != nil {
		s.say("%v", err)
	} else if setting.Layer == schema.LayerRepository {
		s.say("%s sets it to %s, which takes precedence.", schema.FileName, settingText(setting))
	}
	return nil
}

func (s configScope) unset(args []string) error {
	if err := schema.UnsetSetting(s.home, s.project, args[0]); err != nil {
		return err
	}
	s.say("%s is not set in %s now.", args[0], schema.SettingsPath(s.home, s.project))
	return nil
}

func (s configScope) printPath([]string) error {
	s.print("%s", schema.SettingsPath(s.home, s.project))
	return nil
}

func (s configScope) edit([]string) error {
	path := schema.SettingsPath(s.home, s.project)
	editor := cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"))
	if editor == "" && !s.interactive() {
		return errors.New("there is no terminal to edit in\nSet EDITOR, or run `agentbox config set`")
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return fmt.Errorf("make a folder for the settings: %w", err)
	}
	// As for git, the variable is a shell command: "code --wait" works.
	editor = cmp.Or(editor, "vi")
	cmd := exec.Command("sh", "-c", editor+` "$@"`, "editor", path)
	cmd.Stdin = s.in
	cmd.Stdout = s.out
	cmd.Stderr = s.err
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("run the editor %s: %w", editor, err)
	}
	_, err := schema.LoadSettings(s.home, s.project, nil)
	return err
}
