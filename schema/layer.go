package schema

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"agentbox/internal/text"
)

// layer holds the settings that one file gives, by key, each in the type of its field.
type layer map[string]any

// layer reads a mapping in the shape of config.yaml, found at path.
func (d *decoder) layer(n *yaml.Node, path string, source Layer) layer {
	values := layer{}
	var unsupported, refused []string
	keys := SettingKeys()
	known := slices.Concat(keys, unsupportedSettings())

	var visit func(n *yaml.Node, section string)
	visit = func(n *yaml.Node, section string) {
		within := strings.TrimSuffix(join(path, section), ".")
		for _, e := range d.entries(n, within) {
			key := join(section, e.key.Value)
			switch i := slices.Index(keys, key); {
			case strings.Contains(e.key.Value, "."):
				d.fail(e.key, within, "write %q as one key inside another, such as box: {memory: 4g}", e.key.Value)
			case slices.ContainsFunc(known, func(k string) bool { return strings.HasPrefix(k, key+".") }):
				visit(e.value, key)
			case !slices.Contains(known, key):
				d.fail(e.key, within, "unknown setting %q%s", e.key.Value, d.suggestWithin(section, e.key.Value, known))
			case isNull(e.value):
			case i < 0 && source != LayerRepository && perProvider().MatchString(key):
				values[key] = d.setting(e, settingFields()[slices.Index(keys, "box.size")], join(path, key))
			case i < 0:
				unsupported = append(unsupported, key)
			case source == LayerRepository && settingFields()[i].Tag.Get("repository") == "":
				refused = append(refused, key)
			default:
				values[key] = d.setting(e, settingFields()[i], join(path, key))
			}
		}
	}
	visit(n, "")

	if len(unsupported) > 0 {
		d.notices = append(d.notices, fmt.Sprintf("%s: ignoring what agentbox has no setting for: %s", d.name, text.Some(unsupported, 8)))
	}
	if len(refused) > 0 {
		d.notices = append(d.notices, fmt.Sprintf("%s: ignoring what a repository may not set: %s (see `agentbox config set`)", d.name, text.Some(refused, 8)))
	}
	return values
}

func (d *decoder) setting(e entry, field reflect.StructField, path string) any {
	value := reflect.New(field.Type).Elem()
	d.decode(e.value, value, d.locate(path, e), field.Tag)
	return value.Interface()
}

// suggestWithin prefers a key of the same section to a setting elsewhere.
func (r *report) suggestWithin(section, word string, known []string) string {
	var siblings []string
	for _, key := range known {
		if rest, ok := strings.CutPrefix(key, section+"."); ok || section == "" {
			sibling, _, _ := strings.Cut(rest, ".")
			siblings = append(siblings, sibling)
		}
	}
	if hint := r.suggest(word, siblings); hint != "" {
		return hint
	}
	return suggestSetting(word)
}

// suggestSetting also finds a key that was given without its section.
func suggestSetting(word string) string {
	keys := SettingKeys()
	for _, key := range keys {
		if strings.HasSuffix(strings.ToLower(key), "."+strings.ToLower(word)) {
			return suggest(key, keys)
		}
	}
	return suggest(word, keys)
}
