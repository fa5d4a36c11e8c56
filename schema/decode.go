package schema

import (
	"agentbox/internal/text"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"
)

const (
	maxKey      = 200
	maxName     = 100
	maxProblems = 200
)

var namePattern = text.LazyRegexp(`^[A-Za-z0-9_-]{1,100}$`)

// decoder fills tagged types from YAML nodes. It continues after a mistake, so that all are reported.
type decoder struct{ *report }

func newDecoder(name string) *decoder {
	return &decoder{report: &report{name: name, locations: map[string]entry{}, failed: map[string]bool{}}}
}

// decode fills v from n, in the form and within the limits that tag gives.
func (d *decoder) decode(n *yaml.Node, v reflect.Value, path string, tag reflect.StructTag) {
	if form := tag.Get("form"); form != "" {
		d.decodeForm(form, n, v, path)
		return
	}
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		d.decode(n, v.Elem(), path, tag)
	case reflect.Struct:
		d.object(n, v, path)
	case reflect.Map:
		d.named(n, v, path)
	case reflect.Slice:
		d.list(n, v, path)
	case reflect.String:
		v.SetString(readText(d.report, n, path, tag))
	case reflect.Bool:
		truth, err := strconv.ParseBool(n.Value)
		v.SetBool(d.expect(n, path, n.Tag == "!!bool" && err == nil, "true or false") && truth)
	case reflect.Float64:
		v.SetFloat(readNumber(d.report, n, path, tag))
	default:
		number := readNumber(d.report, n, path, tag)
		d.expect(n, path, number == math.Trunc(number), "a whole number")
		v.SetInt(int64(number))
	}
}

func (d *decoder) object(n *yaml.Node, v reflect.Value, path string) {
	d.fillDefaults(v)
	if carry, ok := v.Addr().Interface().(*Carry); ok && isScalar(n) {
		d.shortCarry(n, carry, path)
		return
	}
	d.fields(d.entries(n, path), v, path)
	for _, field := range keyed(v.Type(), "yaml") {
		key := field.Tag.Get("yaml")
		if len(options(field.Tag, "required")) > 0 && !d.has(join(path, key)) {
			d.reject(path, "%s is missing", key)
		}
	}
}

// fields fills a struct. The keys in others are handled by the caller, and only used for suggestions.
func (d *decoder) fields(entries []entry, v reflect.Value, path string, others ...string) {
	fields := keyed(v.Type(), "yaml")
	var keys []string
	for _, field := range fields {
		keys = append(keys, field.Tag.Get("yaml"))
	}
	for _, e := range entries {
		if i := slices.Index(keys, e.key.Value); i < 0 {
			known := slices.Concat(keys, others)
			hint := d.suggest(e.key.Value, known)
			if hint == "" {
				hint = "; the keys here are " + strings.Join(known, ", ")
			}
			d.fail(e.key, path, "unknown key %q%s", e.key.Value, hint)
		} else if !isNull(e.value) {
			d.decode(e.value, v.FieldByIndex(fields[i].Index), d.locate(join(path, keys[i]), e), fields[i].Tag)
		}
	}
}

func (d *decoder) fillDefaults(v reflect.Value) {
	for _, field := range reflect.VisibleFields(v.Type()) {
		if field.IsExported() && field.Type.Kind() == reflect.Struct {
			d.fillDefaults(v.FieldByIndex(field.Index))
		}
		for _, value := range options(field.Tag, "default") {
			d.decode(plainScalar(value), v.FieldByIndex(field.Index), "", field.Tag)
		}
	}
}

// named fills a map whose keys are names that the user chose.
func (d *decoder) named(n *yaml.Node, v reflect.Value, path string) {
	v.Set(reflect.MakeMap(v.Type()))
	for _, e := range d.entries(n, path) {
		if !namePattern().MatchString(e.key.Value) {
			d.fail(e.key, path, "%q cannot be a name: use up to %d of A-Z, a-z, 0-9, _ and -", e.key.Value, maxName)
		}
		item := reflect.New(v.Type().Elem()).Elem()
		d.decode(e.value, item, d.locate(join(path, e.key.Value), e), "")
		v.SetMapIndex(reflect.ValueOf(e.key.Value), item)
	}
}

func (d *decoder) list(n *yaml.Node, v reflect.Value, path string) {
	if !d.expect(n, path, n.Kind == yaml.SequenceNode, "a list") {
		return
	}
	v.Set(reflect.MakeSlice(v.Type(), len(n.Content), len(n.Content)))
	for i, item := range n.Content {
		item = resolve(item)
		d.decode(item, v.Index(i), d.locate(index(path, i), entry{key: item, value: item}), "")
	}
}

func join(path, key string) string { return strings.TrimPrefix(path+"."+key, ".") }

func index(path string, i int) string { return fmt.Sprintf("%s[%d]", path, i) }

// plainScalar is the node for a value written without quotes.
func plainScalar(value string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Value: value}
	n.Tag = n.ShortTag()
	return n
}
