package want

import (
	"cmp"
	"encoding"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// Promised checks that testdata/promised.txt lists exactly the names that are present. With AGENTBOX_RIG_PROMISE set,
// it adds new names to the file. It never removes a line.
func Promised(t testing.TB, present []string) {
	t.Helper()
	const file = "testdata/promised.txt"
	data, err := os.ReadFile(file)
	OK(t, err)
	promised := strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' })
	for _, line := range promised {
		if !slices.Contains(present, line) {
			t.Errorf("a promise is broken: %s", line)
		}
	}
	added := slices.DeleteFunc(slices.Clone(present), func(line string) bool { return slices.Contains(promised, line) })
	if len(added) > 0 && os.Getenv("AGENTBOX_RIG_PROMISE") == "" {
		t.Errorf("run make reference to promise these too:\n%s", strings.Join(added, "\n"))
	} else if len(added) > 0 {
		all := slices.Compact(slices.Sorted(slices.Values(append(promised, added...))))
		OK(t, os.WriteFile(file, []byte(strings.Join(all, "\n")+"\n"), 0o644))
	}
}

// Keys lists the JSON keys of each value's type, with their JSON types, after the value's name.
func Keys(values map[string]any) (keys []string) {
	var walk func(path string, t reflect.Type, within []reflect.Type)
	walk = func(path string, t reflect.Type, within []reflect.Type) {
		for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
			t = t.Elem()
		}
		if t.Kind() != reflect.Struct || slices.Contains(within, t) {
			return
		}
		for field := range t.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if field.Anonymous && name == "" {
				walk(path, field.Type, within)
			} else if field.IsExported() && name != "-" {
				key := path + "." + cmp.Or(name, strings.ToLower(field.Name))
				keys = append(keys, key+" "+jsonType(field.Type))
				walk(key, field.Type, append(within, t))
			}
		}
	}
	for name, value := range values {
		walk(name+" ", reflect.TypeOf(value), nil)
	}
	return keys
}

// jsonType names the JSON type that a Go type is encoded as.
func jsonType(t reflect.Type) string {
	if t.Implements(reflect.TypeFor[encoding.TextMarshaler]()) {
		return "string"
	}
	switch t.Kind() {
	case reflect.Pointer:
		return jsonType(t.Elem())
	case reflect.String:
		return "string"
	case reflect.Bool:
		return "boolean"
	case reflect.Float32, reflect.Float64:
		return "number"
	case reflect.Slice, reflect.Array:
		return "array"
	case reflect.Struct, reflect.Map:
		return "object"
	case reflect.Interface:
		return "any"
	}
	return "integer"
}

// Documented checks that a page of the user docs shows each phrase. The test must be three folders below the repository's top.
func Documented(t testing.TB, page string, phrases ...string) {
	t.Helper()
	content, err := os.ReadFile(filepath.Join("../../../docs", page))
	OK(t, err)
	for _, phrase := range phrases {
		if !strings.Contains(string(content), phrase) {
			t.Errorf("%s is promised, but docs/%s does not show it", phrase, page)
		}
	}
}
