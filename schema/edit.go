package schema

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
	"gopkg.in/yaml.v3"
)

const lockTimeout = 10 * time.Second

var errShared = errors.New("an anchor or alias shares the value with other keys\nRun `agentbox config edit`")

// SetSetting writes a value to the user's file for a project, or to the global one if project is empty.
// The value of a list or a map is YAML, such as [a, b].
func SetSetting(home, project, key, value string) error {
	field, err := settingField(key)
	if err != nil {
		return err
	}
	if pattern := field.Tag.Get("setPattern"); pattern != "" {
		field.Tag += reflect.StructTag(fmt.Sprintf(" pattern:%q", pattern))
	}
	d := newDecoder(key)
	n := plainScalar(value)
	switch field.Type.Kind() {
	case reflect.String:
		n.Tag = "!!str"
	case reflect.Slice, reflect.Map, reflect.Struct:
		n = d.parseRoot([]byte(value))
	}
	d.setting(entry{key: n, value: n}, field, key)
	if len(d.problems) > 0 {
		return SettingError(d.problems[0].Message)
	}
	return edit(home, project, func(document *yaml.Node) error { return put(document.Content[0], strings.Split(key, "."), n) })
}

// UnsetSetting removes a value, if it is there, from the file that SetSetting writes.
func UnsetSetting(home, project, key string) error {
	if _, err := settingField(key); err != nil && !slices.Contains(unsupportedSettings(), key) {
		return err
	}
	return edit(home, project, func(document *yaml.Node) error {
		orphans, err := remove(document.Content[0], strings.Split(key, "."))
		document.FootComment = comments(orphans, document.FootComment)
		return err
	})
}

// edit changes a settings file under a lock.
// The file must be YAML but need not be valid, so that a wrong value can be fixed.
func edit(home, project string, change func(document *yaml.Node) error) error {
	path := SettingsPath(home, project)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return fmt.Errorf("make a folder for the settings: %w", err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), lockTimeout)
	defer cancel()
	lock := flock.New(filepath.Join(home, "config.lock"))
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return fmt.Errorf("lock %s: %w", lock.Path(), err)
	}

	before, err := readSettings(path)
	if err != nil {
		return err
	}
	after, err := rewrite(path, before, change)
	if err != nil || bytes.Equal(before, after) {
		return err
	}
	target, err := followLinks(path)
	if err == nil {
		err = renameio.WriteFile(target, after, 0o600, renameio.WithTempDir(filepath.Dir(target)))
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return nil
}

func rewrite(name string, data []byte, change func(document *yaml.Node) error) ([]byte, error) {
	d := newDecoder(name)
	document := d.parseDocument(data)
	if document != nil {
		d.entries(document.Content[0], "")
	}
	if len(d.problems) > 0 {
		return nil, d.problems.sorted()
	}
	if document == nil {
		// The library drops the comments of a file that has nothing else.
		source, err := toText(data)
		if err != nil {
			return nil, err
		}
		lines := slices.DeleteFunc(strings.Split(source, "\n"), func(line string) bool { return !strings.HasPrefix(strings.TrimSpace(line), "#") })
		document = &yaml.Node{Kind: yaml.DocumentNode, HeadComment: comments(lines...), Content: []*yaml.Node{{Kind: yaml.MappingNode}}}
	}
	if err := change(document); err != nil {
		return nil, fmt.Errorf("change %s: %w", name, err)
	}
	out, err := encode(document)
	if bytes.Contains(data, []byte("\r\n")) {
		out = bytes.ReplaceAll(out, []byte("\n"), []byte("\r\n"))
	}
	return out, err
}

func encode(document *yaml.Node) ([]byte, error) {
	if len(document.Content[0].Content) == 0 {
		return []byte(strings.TrimPrefix(comments(document.HeadComment, document.FootComment)+"\n", "\n")), nil
	}
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(document), encoder.Close())
	return out.Bytes(), err
}

// find gives the index in a mapping's content of a key, or -1.
func find(mapping *yaml.Node, key string) int {
	for i := 0; i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return i
		}
	}
	return -1
}

func shared(n *yaml.Node) bool { return n.Anchor != "" || n.Kind == yaml.AliasNode }

// inherited reports whether << may bring in a key that mapping does not have itself.
func inherited(mapping *yaml.Node, key string) bool {
	return find(mapping, key) < 0 && find(mapping, "<<") >= 0
}

func put(mapping *yaml.Node, keys []string, value *yaml.Node) error {
	if len(keys) > 1 && inherited(mapping, keys[0]) {
		return errShared
	}
	i := find(mapping, keys[0])
	if i < 0 {
		i = len(mapping.Content)
		mapping.Content = append(mapping.Content, plainScalar(keys[0]), plainScalar(""))
	}
	key := mapping.Content[i]
	old := mapping.Content[i+1]
	switch {
	case shared(old):
		return errShared
	case len(keys) == 1:
		value.HeadComment = old.HeadComment
		value.LineComment = old.LineComment
		value.FootComment = old.FootComment
		*old = *value
		return nil
	case old.Kind != yaml.MappingNode:
		key.LineComment = comments(key.LineComment, old.LineComment)
		*old = yaml.Node{Kind: yaml.MappingNode}
	}
	return put(old, keys[1:], value)
}

// remove deletes a key, and its section if that is then empty. It returns the comments that have lost their key.
func remove(mapping *yaml.Node, keys []string) (orphans string, err error) {
	if inherited(mapping, keys[0]) {
		return "", errShared
	}
	i := find(mapping, keys[0])
	if i < 0 {
		return "", nil
	}
	key := mapping.Content[i]
	value := mapping.Content[i+1]
	if shared(value) {
		return "", errShared
	}
	if len(keys) > 1 && value.Kind == yaml.MappingNode {
		if orphans, err = remove(value, keys[1:]); err != nil || len(value.Content) > 0 {
			return orphans, err
		}
	}
	orphans = comments(key.HeadComment, key.LineComment, orphans, value.LineComment, key.FootComment, value.FootComment)
	mapping.Content = slices.Delete(mapping.Content, i, i+2)
	if i < len(mapping.Content) {
		mapping.Content[i].HeadComment = comments(orphans, mapping.Content[i].HeadComment)
		orphans = ""
	}
	return orphans, nil
}

func comments(all ...string) string {
	return strings.Join(slices.DeleteFunc(all, func(comment string) bool { return comment == "" }), "\n")
}

// followLinks finds the file to replace, so that a link into the user's dotfiles stays a link. The file need not exist.
func followLinks(path string) (string, error) {
	target, err := filepath.EvalSymlinks(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return target, err
	}
	folder, name := filepath.Split(path)
	if folder, err = filepath.EvalSymlinks(folder); err != nil {
		return "", err
	}
	path = filepath.Join(folder, name)
	target, err = os.Readlink(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return path, nil
	case err != nil:
		return "", err
	case !filepath.IsAbs(target):
		target = folder + "/" + target
	}
	return followLinks(target)
}
