package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"golang.org/x/text/encoding/unicode"
	"gopkg.in/yaml.v3"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func same(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %#v\nwant %#v", got, want)
	}
}

func fails(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want one with %q", err, want)
	}
}

func sample() string { return string(must(os.ReadFile("testdata/agentbox.yaml"))) }

func parse(source string) (*File, error) { return Parse("f", []byte(source)) }

func TestValuesArriveExactly(t *testing.T) {
	file := must(parse(sample()))
	same(t, file.Tasks["install"], Task{Unit{
		Command: []string{"bash", "-c", "npm ci\necho \"готово 完了\"\n"},
		Env:     map[string]string{"VERSION": "2.0", "AGENT": "007"},
	}, &RunOnce{}})
	same(t, file.Tasks["seed"].RunOnce.Check, []string{"bash", "-c", "test -f seeded"})
	same(t, file.Services["db"].Image, &Image{Name: "postgres:17", Ports: []string{"5433:5432", "80"}, Args: []string{"-c", "search_path=a, b"}, ContainerName: "db"})
	web := file.Services["web"]
	same(t, []any{web.Autostart, web.Restart, web.Backoff}, []any{true, "on-failure", Backoff{500, 30000, 2}})
	same(t, web.ReadyWhen, &Probe{Port: 3000, Host: "127.0.0.1", IntervalMs: 500, TimeoutMs: 60000, OnTimeout: "kill"})
	same(t, file.Carry, []Carry{
		{Src: "~/.npmrc", Dest: "~/.npmrc", User: 1000},
		{Src: "./a", Dest: "/workspace/b", User: 1000},
		{Src: "~/clé", Dest: "~/clé", Mode: 0o600, Rules: []string{"host"}},
	})
	for _, mode := range []string{"0600", `"600"`, `"0o600"`, "384"} {
		same(t, must(parse("carry: [{src: /a, mode: " + mode + "}]")).Carry[0].Mode, os.FileMode(0o600))
	}
}

func TestEncodingsAndLineEndings(t *testing.T) {
	crlf := strings.ReplaceAll(sample(), "\n", "\r\n")
	for _, saved := range []string{"\ufeff" + sample(), crlf, "\ufeff" + crlf, "---\n" + sample() + "---\n",
		must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf))} {
		same(t, must(parse(saved)), must(parse(sample())))
	}
}

// samples gives the error for each file, or none. The JSON Schema must agree.
var samples = map[string]string{
	"":                                       "",
	"tasks:\nservices:":                      "",
	"version: 1\nralph: {max_iterations: 3}": "",
	"defaults: {box: {vnc: false, docker: true, cpus: .5}}": "",
	"services: {a: {image: redis, env: , ide: {x: 1}}}":     "",
	"tasks: {a: {command: true, run_once: false}}":          "",

	"servises: {}":                                          `f:1:1: unknown key "servises"; did you mean "services"?`,
	"tasks: {a: {}}":                                        "f:1:9: tasks.a: command is missing",
	"tasks: {é: {command: x}}":                              "cannot be a name",
	"tasks: {a: {command: []}}":                             "cannot be empty",
	"tasks: {a: {command: x, env: {A: [1]}}}":               "f:1:34: tasks.a.env.A: expected text",
	"tasks: {a: {command: x, run_once: {}}}":                "check is missing",
	"services: {a: {command: x, image: y}}":                 "cannot be combined with command",
	"services: {a: {image: --privileged}}":                  `"--privileged" is not the name of an image`,
	"services: {a: {command: x, restart: alwys}}":           `did you mean "always"?`,
	"services: {a: {command: x, autostart: no}}":            "expected true or false",
	"services: {a: {command: x, ready_when: {}}}":           "needs one of port, http, log_match",
	"services: {a: {command: x, ready_when: {port: 1.5}}}":  "a whole number",
	"services: {a: {command: x, expose: {port: 70000}}}":    "at most 65535",
	"services: {a: {command: x, expose: {port: 1, as: 8}}}": "must be 80",
	"carry: [./a]":                               "needs a dest",
	"carry: [{src: a}]":                          "must start with",
	"carry: [{src: /a, mode: 600}]":              "write 0o600",
	"replacements: {a: [{from: x}]}":             "to is missing",
	"defaults: {box: {memroy: 1}}":               `did you mean "memory"?`,
	"defaults: {box: {memory: lots}}":            "not a size",
	"defaults: {box: {defaultCheckpoint: ../x}}": `"../x" is not a checkpoint's name`,
}

func TestParserAndJSONSchemaAgree(t *testing.T) {
	compiler := jsonschema.NewCompiler()
	same(t, compiler.AddResource("file.json", must(jsonschema.UnmarshalJSON(bytes.NewReader(must(JSONSchema()))))), nil)
	editor := must(compiler.Compile("file.json"))
	check := func(source, want string) {
		if _, err := parse(source); want == "" {
			same(t, err, nil)
		} else {
			fails(t, err, want)
		}
		var value any
		same(t, yaml.Unmarshal([]byte(source), &value), nil)
		if err := editor.Validate(must(jsonschema.UnmarshalJSON(bytes.NewReader(must(json.Marshal(value)))))); (err == nil) != (want == "") {
			t.Errorf("the JSON Schema disagrees about %q: %v", source, err)
		}
	}
	check(sample(), "")
	for source, want := range samples {
		check(source, want)
	}
}

func TestMistakesBeyondJSONSchema(t *testing.T) {
	bomb := "x-a: &a [" + strings.Repeat("1,", 300) + "]\nx-b: [" + strings.Repeat("*a,", 300) + "]"
	for source, want := range map[string]string{
		"tasks:\n  a: {command: x, needs: [b]}\n  b: {command: x, needs: [a]}": "f:3:27: tasks.b.needs[0]: these wait for each other in a cycle: a -> b -> a",
		"tasks:\n  build: {command: x}\n  b: {command: x, needs: [biuld]}":     `did you mean "build"?`,
		"tasks:\n  a:\n    command: echo a: b\n":                               "f:3:20: mapping values",
		"tasks:\n\ta: 1":                                                       "f:2:1: YAML is indented with spaces",
		"ide:\nide:":                                                           `f:2:1: "ide" is already set on line 1`,
		"ide: 1\ncarry: 2":                                                     "found \"1\"\nf:2:8: carry: expected a list",
		"ide:\n# caf\xe9":                                                      "f:2:6: this is not UTF-8",
		"ide:\n---\ncarry:":                                                    "second document",
		"x-a: &a [*a]":                                                         "holds itself",
		"replacements: {a: [{from: 'a(?=b)', to: x, regex: true}]}":            "no lookahead",
		"ide:\u00a01\ncarry: []":                                               "f:1:5: this is a no-break space",
		"```yaml\nide:\n```":                                                   "Markdown fence",
		bomb:                                                                   "aliases expanded",
		strings.Repeat("#", maxFileBytes+1):                                    "larger than",
	} {
		_, err := parse(source)
		fails(t, err, want)
	}
}

func TestSyntaxErrorsNameTheirCause(t *testing.T) {
	for source, want := range map[string]string{
		"tasks:\n  a:\n    command: x\n\tcwd: y\n":     "f:4:1: YAML is indented with spaces",
		"tasks:\n  a:\n    command: x\n  \tcwd: y\n":   "f:4:3: YAML is indented with spaces",
		"tasks:\n  a:\n    command: |\n      x\n\ty\n": "f:5:1: YAML is indented with spaces",
		"tasks:\n  a:\n    command: x\n    \tcwd: y\n": "f:4:5: YAML is indented with spaces",
		"x-a: \"b":                                         "f:1:6: this quote is not closed",
		"x-a: \"b\nx-c: d\n":                               "f:1:6: this quote is not closed",
		"tasks:\n  a:\n    command: 'it''s\n":              "f:3:14: this quote is not closed",
		"tasks:\n  a: {cwd: \"é\", command: \"x}\n":        "f:2:26: this quote is not closed",
		"tasks:\n  a:\n    command: \"x\n    cwd: \"y\"\n": "f:3:14: this quote is not closed",
		"tasks:\n  a:\n    command: \"x\n      \\q\"\n":    "unknown escape",
	} {
		_, err := parse(source)
		fails(t, err, want)
	}
}

func TestLoadStaysInTheProject(t *testing.T) {
	same(t, must(Load(t.TempDir())).Exists, false)
	outside := filepath.Join(t.TempDir(), "other.yaml")
	same(t, os.WriteFile(outside, nil, 0o600), nil)
	for want, put := range map[string]func(string) error{
		"does not lead to a file in the project": func(path string) error { return os.Symlink(outside, path) },
		"not a regular file":                     func(path string) error { return syscall.Mkfifo(path, 0o600) },
	} {
		dir := t.TempDir()
		same(t, put(filepath.Join(dir, FileName)), nil)
		_, err := Load(dir)
		fails(t, err, want)
	}
	same(t, os.Symlink(outside, filepath.Join(filepath.Dir(outside), FileName)), nil)
	same(t, must(Load(filepath.Dir(outside))).Exists, true)
}

func FuzzParse(f *testing.F) {
	f.Add(sample())
	for source := range samples {
		f.Add(source)
	}
	f.Fuzz(func(t *testing.T, source string) {
		file, err := parse(source)
		if err != nil {
			problems, _ := errors.AsType[Problems](err)
			if len(problems) == 0 || problems[0].Line < 1 || problems[0].Column < 1 {
				t.Fatalf("an error with no place: %v", err)
			}
			return
		}
		for name, task := range file.Tasks {
			if len(task.Command) == 0 {
				t.Fatalf("the task %s has no command", name)
			}
		}
		for name, service := range file.Services {
			if (len(service.Command) == 0) == (service.Image == nil) {
				t.Fatalf("the service %s has not exactly one thing to run", name)
			}
		}
	})
}

func TestEveryPatternTagHasADescription(t *testing.T) {
	var visit func(reflect.Type)
	visit = func(typ reflect.Type) {
		switch typ.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Map:
			visit(typ.Elem())
		case reflect.Struct:
			for field := range typ.Fields() {
				name, tagged := field.Tag.Lookup("pattern")
				if tagged && textPatterns[name].description == "" || len(options(field.Tag, "pattern")) > 0 {
					t.Errorf("%s.%s needs a pattern of textPatterns", typ, field.Name)
				}
				if field.IsExported() {
					visit(field.Type)
				}
			}
		}
	}
	for _, root := range []any{File{}, Loop{}, Settings{}} {
		visit(reflect.TypeOf(root))
	}
}
