package agent

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	"github.com/tailscale/hujson"
)

// keyOrder holds the keys of each object of JSON files as they are written, by the object's path.
// Of OpenCode's rules the last match wins, so sorting them could turn a denial into a permission.
type keyOrder map[string][]string

// add records the keys of a file that unmarshalJSONC has accepted.
func (o keyOrder) add(content []byte) {
	if parsed, err := hujson.Parse(slices.Concat(content, []byte("\n"))); err == nil {
		o.addValue("", parsed)
	}
}

// maxOrderedPath bounds the work for a file that is nested far deeper than any rule.
const maxOrderedPath = 1000

func (o keyOrder) addValue(path string, value hujson.Value) {
	parsed, isObject := value.Value.(*hujson.Object)
	if !isObject || len(path) > maxOrderedPath {
		return
	}
	for _, member := range parsed.Members {
		name, _ := member.Name.Value.(hujson.Literal)
		o[path] = append(o[path], name.String())
		o.addValue(path+"\x00"+name.String(), member.Value)
	}
}

// apply returns a value that encodes with its keys in the recorded order. A key whose secret has been masked keeps its place.
func (o keyOrder) apply(scanner Scanner, path string, value any) any {
	keys := maps.Clone(asObject(value))
	if keys == nil {
		return value
	}
	var ordered orderedObject
	take := func(key string) bool {
		item, isLeft := keys[key]
		if isLeft {
			ordered = append(ordered, member{key: key, value: o.apply(scanner, path+"\x00"+key, item)})
			delete(keys, key)
		}
		return isLeft
	}
	for _, key := range o[path] {
		if !take(key) && len(keys) > 0 {
			masked, _ := maskCommand(scanner, key)
			take(masked)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		take(key)
	}
	return ordered
}

type member struct {
	key   string
	value any
}

// orderedObject encodes as a JSON object.
type orderedObject []member

func (o orderedObject) MarshalJSON() ([]byte, error) {
	var members [][]byte
	for _, m := range o {
		encoded, err := json.Marshal(object{m.key: m.value})
		if err != nil {
			return nil, err
		}
		members = append(members, encoded[1:len(encoded)-1])
	}
	return slices.Concat([]byte("{"), bytes.Join(members, []byte(",")), []byte("}")), nil
}
