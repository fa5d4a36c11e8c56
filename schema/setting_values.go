package schema

import (
	"reflect"
	"strings"

	"gopkg.in/yaml.v3"
)

// SettingChoices lists the values of a setting that has only a few. It is empty for any other key.
func SettingChoices(key string) []string {
	field, err := settingField(key)
	switch {
	case err != nil:
		return nil
	case field.Type.Kind() == reflect.Bool:
		return []string{"true", "false"}
	}
	return options(field.Tag, "enum")
}

// IsListSetting reports whether key names a setting whose value is a list.
func IsListSetting(key string) bool {
	field, err := settingField(key)
	return err == nil && field.Type.Kind() == reflect.Slice
}

// ListText writes a list as SetSetting reads it: [a, b].
func ListText(items []string) string {
	list := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
	for _, item := range items {
		scalar := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: strings.ToValidUTF8(item, "?")}
		if strings.Contains(item, ":") {
			// The library would choose single quotes, which are awkward inside a shell's own.
			scalar.Style = yaml.DoubleQuotedStyle
		}
		list.Content = append(list.Content, scalar)
	}
	encoded, _ := yaml.Marshal(list) // Only text that is not UTF-8 could fail.
	return strings.TrimSpace(string(encoded))
}
