package ctl

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"agentbox/guest/internal/files"
	"agentbox/guest/internal/rendered"
	"agentbox/guest/supervisor"
	"agentbox/internal/link"
	"agentbox/schema"
)

var placeholderNames = []string{
	"AGENTBOX_BOX_NAME", "AGENTBOX_BOX_HOST", "AGENTBOX_BOX_ID", "AGENTBOX_BOX_KIND", "AGENTBOX_HOST_WORKSPACE", "AGENTBOX_PROJECT_ROOT",
}

type renderOptions struct {
	out                     string
	inPlace, env            bool
	named, literal, regular []string
}

func newRender() *cobra.Command {
	var options renderOptions
	cmd := &cobra.Command{
		Use:   "render file",
		Short: "Fill in a template with this box's names, generated secrets and replacement rules",
		Example: `  agentbox-ctl render .env.example --out .env --env
  agentbox-ctl render config.json --in-place --rule 'db.example.com=>localhost'`,
		Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error { return options.render(args[0]) },
	}
	flags := cmd.Flags()
	flags.StringVar(&options.out, "out", "", "write to this file instead of standard output")
	flags.BoolVar(&options.inPlace, "in-place", false, "write over the file")
	flags.BoolVar(&options.env, "env", false, "expand {{AGENTBOX_BOX_NAME}} and the other placeholders")
	flags.StringSliceVar(&options.named, "rules", nil, "apply these lists from replacements: in agentbox.yaml")
	flags.StringArrayVar(&options.literal, "rule", nil, "replace text, as 'from=>to'")
	flags.StringArrayVar(&options.regular, "rule-regex", nil, "replace a regular expression, as 'from=>to'")
	return cmd
}

func (o renderOptions) render(source string) error {
	if o.inPlace && o.out != "" {
		return usageError(errors.New("give --out or --in-place, not both"))
	} else if o.inPlace {
		o.out = source
	}
	rules, err := o.rules()
	if err != nil {
		return err
	}
	values, err := placeholders()
	if err != nil {
		return err
	}
	template, err := readInput(source)
	if err != nil {
		return err
	}
	replace := schema.ApplyRules
	if o.env {
		replace = schema.Replace
	}
	replaced, err := replace(string(template), values, rules)
	if err != nil {
		return usageError(err)
	}
	content, err := expandSecrets(replaced)
	if err != nil {
		return err
	}
	info, err := os.Stat(source)
	if err != nil {
		return err
	}
	mode := info.Mode().Perm() | 0o200
	hasSecret := content != replaced
	if hasSecret {
		mode &= 0o700
	}
	return writeRendered(o.out, content, mode, hasSecret)
}

// rules returns the rules of --rules, then --rule, then --rule-regex.
func (o renderOptions) rules() ([]schema.Rule, error) {
	rules, err := namedRules(o.named)
	if err != nil {
		return nil, err
	}
	for i, rule := range slices.Concat(o.literal, o.regular) {
		from, to, found := strings.Cut(rule, "=>")
		if !found || from == "" {
			return nil, usageError(fmt.Errorf("the rule %q is not of the form 'from=>to'", rule))
		}
		rules = append(rules, schema.Rule{From: from, To: to, Regex: i >= len(o.literal)})
	}
	return rules, nil
}

func namedRules(names []string) (rules []schema.Rule, err error) {
	if len(names) == 0 {
		return nil, nil
	}
	file, err := schema.Load(link.Workspace)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		list, known := file.Replacements[name]
		if !known {
			have := cmp.Or(strings.Join(slices.Sorted(maps.Keys(file.Replacements)), ", "), "none")
			return nil, usageError(fmt.Errorf("there is no list %q under replacements: in %s, which has %s", name, schema.FileName, have))
		}
		rules = append(rules, list...)
	}
	return rules, nil
}

// placeholders returns the value of each placeholder. It falls back on the stored environment, since sudo clears the real one.
func placeholders() (map[string]string, error) {
	set := map[string]string{}
	values := map[string]string{}
	err := files.ReadJSON(files.Environment, &set)
	for _, name := range placeholderNames {
		if value := cmp.Or(os.Getenv(name), set[name]); value != "" {
			values[name] = value
		}
	}
	return values, err
}

// writeRendered writes to standard output if path is empty. A file that exists keeps its mode.
func writeRendered(path, content string, mode fs.FileMode, hasSecret bool) (err error) {
	out := os.Stdout
	if path != "" {
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if out, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, out.Close()) }()
	}
	// Ask the kernel for the file's path, which resolves symbolic links and shell redirections.
	var file string
	info, err := out.Stat()
	if err == nil && info.Mode().IsRegular() {
		file, err = os.Readlink(fmt.Sprint("/proc/self/fd/", out.Fd()))
	} else if err == nil && hasSecret {
		err = rendered.RecordPiped(content)
	}
	if err == nil {
		err = rendered.Record(file, os.Getenv(supervisor.UnitVariable))
	}
	if err != nil {
		return fmt.Errorf("keep the rendered file out of checkpoints: %w", err)
	}
	_, err = out.WriteString(content)
	return err
}
