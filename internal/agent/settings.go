package agent

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"agentbox/internal/guestapi"
)

type object = map[string]any

// asObject and asList read a part of a user's settings. Anything of another type counts as empty.
func asObject(value any) object {
	o, _ := value.(object)
	return o
}

func asList(value any) []any {
	list, _ := value.([]any)
	return list
}

// settings is a JSON file whose other keys are left as they are.
func settings(path string, keys any) guestapi.File {
	content, err := json.Marshal(keys)
	if err != nil {
		panic(err) // The keys are literals of this package, or were read as JSON.
	}
	return guestapi.File{Path: path, Content: content, Merge: true}
}

// MergeKeys copies the keys of added into base, at any depth, as agents combine their settings files.
func MergeKeys(base, added map[string]any) {
	for key, value := range added {
		inner, isObject := value.(object)
		if existing, wasObject := base[key].(object); isObject && wasObject {
			MergeKeys(existing, inner)
		} else {
			base[key] = value
		}
	}
}

// allStrings returns the strings in a setting, at any depth.
func allStrings(value any) (all []string) {
	switch value := value.(type) {
	case string:
		return []string{value}
	case []any:
		for _, item := range value {
			all = append(all, allStrings(item)...)
		}
	case object:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			all = append(all, allStrings(value[key])...)
		}
	}
	return all
}

// replaceStrings changes the strings in a setting, at any depth, and returns it.
func replaceStrings(value any, replace func(string) string) any {
	switch value := value.(type) {
	case string:
		return replace(value)
	case []any:
		for i, item := range value {
			value[i] = replaceStrings(item, replace)
		}
	case object:
		for key, item := range value {
			value[key] = replaceStrings(item, replace)
		}
	}
	return value
}

func isSwitchedOn(value string) bool {
	return slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(strings.TrimSpace(value)))
}
