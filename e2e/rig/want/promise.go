package want

import (
	"cmp"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// Promised requires all that testdata/promised.txt lists, and that it lists all. With AGENTBOX_RIG_PROMISE set,
// it adds what is new to the file. Nothing ever takes a line out.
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

// Keys lists the JSON keys of each value's type, with their kinds, after the value's name.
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
				keys = append(keys, key+" "+strings.TrimRight(field.Type.Kind().String(), "0123456789"))
				walk(key, field.Type, append(within, t))
			}
		}
	}
	for name, value := range values {
		walk(name+" ", reflect.TypeOf(value), nil)
	}
	return keys
}
