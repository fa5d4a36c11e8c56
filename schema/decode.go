package schema

import (
	"fmt"
	"math"
	"reflect"
	"regexp"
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

var namePattern = pattern(`^[A-Za-z0-9_-]{1,100}$`)

// decoder fills tagged types from YAML nodes. It goes on after a mistake, so as to report them all.
type decoder struct {
	name     string
	problems Problems
	notices  []string
	// places holds the key and value found at each path, such as services.web.needs[0].
	places map[string]entry
	// faulty holds the paths that have a problem. One for each is enough: the next would follow from it.
	faulty             map[string]bool
	values, valueBytes int
}

func newDecoder(name string) *decoder {
	return &decoder{name: name, places: map[string]entry{}, faulty: map[string]bool{}}
}

func (d *decoder) fail(n *yaml.Node, path, format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	if path != "" {
		message = path + ": " + message
	}
	d.faulty[path] = true
	if len(d.problems) == maxProblems {
		message = fmt.Sprintf("stopping after %d problems", maxProblems)
	}
	if len(d.problems) <= maxProblems {
		d.problems = append(d.problems, Problem{File: d.name, Line: max(n.Line, 1), Column: max(n.Column, 1), Message: message})
	}
}

// expect reports what n should have been, unless ok.
func (d *decoder) expect(n *yaml.Node, path string, ok bool, wanted string) bool {
	if ok {
		return true
	}
	found := fmt.Sprintf("%.60q", n.Value)
	switch {
	case n.Kind == yaml.MappingNode:
		found = "keys with values"
	case n.Kind == yaml.SequenceNode:
		found = "a list"
	case isNull(n):
		found = "nothing"
	case n.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0:
		found += " in quotes"
	}
	d.fail(n, path, "expected %s, found %s", wanted, found)
	return false
}

// suggest spares the search once no more problems are listed.
func (d *decoder) suggest(word string, candidates []string) string {
	if len(d.problems) >= maxProblems {
		return ""
	}
	return suggest(word, candidates)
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
		v.SetString(d.text(n, path, tag))
	case reflect.Bool:
		truth, err := strconv.ParseBool(n.Value)
		v.SetBool(d.expect(n, path, n.Tag == "!!bool" && err == nil, "true or false") && truth)
	case reflect.Float64:
		v.SetFloat(d.number(n, path, tag))
	default:
		number := d.number(n, path, tag)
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

// fields fills a struct. The caller has taken out the keys named in others, which remain worth suggesting.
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
			d.decode(e.value, v.FieldByIndex(fields[i].Index), d.place(join(path, keys[i]), e), fields[i].Tag)
		}
	}
}

func (d *decoder) fillDefaults(v reflect.Value) {
	for _, field := range reflect.VisibleFields(v.Type()) {
		if field.IsExported() && field.Type.Kind() == reflect.Struct {
			d.fillDefaults(v.FieldByIndex(field.Index))
		}
		for _, value := range options(field.Tag, "default") {
			d.decode(plain(value), v.FieldByIndex(field.Index), "", field.Tag)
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
		d.decode(e.value, item, d.place(join(path, e.key.Value), e), "")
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
		d.decode(item, v.Index(i), d.place(index(path, i), entry{key: item, value: item}), "")
	}
}

// text takes any scalar as it is written, so that 1.10 and 007 keep their zeros.
func (d *decoder) text(n *yaml.Node, path string, tag reflect.StructTag) string {
	if !d.expect(n, path, isScalar(n), "text") {
		return ""
	}
	if choices := options(tag, "enum"); len(choices) > 0 && !slices.Contains(choices, n.Value) {
		d.fail(n, path, "%.60q is not one of %s%s", n.Value, strings.Join(choices, ", "), d.suggest(n.Value, choices))
	}
	for _, source := range options(tag, "pattern") {
		if !regexp.MustCompile(source).MatchString(n.Value) {
			d.fail(n, path, "%.60q does not match %s", n.Value, source)
		}
	}
	if n.Value == "" && len(options(tag, "minLength")) > 0 {
		d.fail(n, path, "cannot be empty")
	}
	if strings.ContainsRune(n.Value, 0) {
		d.fail(n, path, "cannot hold a NUL character")
	}
	return n.Value
}

func (d *decoder) number(n *yaml.Node, path string, tag reflect.StructTag) float64 {
	// Decimal comes first: the library would read 0100 as octal, which YAML 1.2 does not.
	number, err := strconv.ParseFloat(n.Value, 64)
	if err != nil && n.Tag == "!!int" {
		err = n.Decode(&number)
	}
	if !d.expect(n, path, err == nil && (n.Tag == "!!int" || n.Tag == "!!float") && math.Abs(number) < 1<<53, "a number") {
		return 0
	}
	least := bound(tag, "minimum", math.Inf(-1))
	most := bound(tag, "maximum", math.Inf(1))
	switch {
	case least == most && number != least:
		d.fail(n, path, "must be %.0f, not %s", least, n.Value)
	case number < least:
		d.fail(n, path, "must be at least %.0f, not %s", least, n.Value)
	case number > most:
		d.fail(n, path, "must be at most %.0f, not %s", most, n.Value)
	}
	return number
}

func (d *decoder) place(path string, e entry) string {
	d.places[path] = e
	return path
}

func (d *decoder) has(path string) bool { return d.places[path].key != nil }

// reject reports a problem with what was decoded at path, unless it has one already.
func (d *decoder) reject(path, format string, args ...any) {
	e := d.places[path]
	if e.key == nil || d.faulty[path] {
		return
	}
	if !isScalar(e.value) {
		e.value = e.key // A block is easier to find by its name than by its first line.
	}
	d.fail(e.value, path, format, args...)
}

func join(path, key string) string { return strings.TrimPrefix(path+"."+key, ".") }

func index(path string, i int) string { return fmt.Sprintf("%s[%d]", path, i) }

// plain is the node for a value written without quotes.
func plain(value string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Value: value}
	n.Tag = n.ShortTag()
	return n
}
