package git

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// Setting is one line of git's configuration. Its key is spelled as `git config --list` prints it.
type Setting struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

// Parts splits the key. The subsection is empty for a key that has none.
func (s Setting) Parts() (section, subsection, name string) {
	section, rest, _ := strings.Cut(s.Key, ".")
	dot := strings.LastIndexByte(rest, '.')
	return section, rest[:max(dot, 0)], rest[dot+1:]
}

// Config is a list of settings, in which the last of a key wins.
type Config []Setting

// ReadConfig reads the settings that are in effect, from every file.
func ReadConfig(ctx context.Context, r Repo) (Config, error) {
	out, err := r.Pipe(ctx, nil, "config", "--list", "-z")
	var config Config
	for _, record := range Split(out, 0) {
		key, value, hasValue := strings.Cut(record, "\n")
		if !hasValue {
			value = "true"
		}
		config = append(config, Setting{Key: key, Value: value})
	}
	return config, err
}

// Get returns the value of key, or "".
func (c Config) Get(key string) string {
	for _, setting := range slices.Backward(c) {
		if setting.Key == key {
			return setting.Value
		}
	}
	return ""
}

// All returns every value of key.
func (c Config) All(key string) []string {
	var values []string
	for _, setting := range c {
		if setting.Key == key {
			values = append(values, setting.Value)
		}
	}
	return values
}

// Bool reads key as a boolean, or returns unset if it has no value. Values such as "input" count as true.
func (c Config) Bool(key string, unset bool) bool {
	switch strings.ToLower(c.Get(key)) {
	case "":
		return unset
	case "false", "no", "off", "0":
		return false
	}
	return true
}

// Subsections lists the names X for which section.X.name is set, in order of appearance.
func (c Config) Subsections(section, name string) []string {
	var found []string
	for _, setting := range c {
		if s, sub, n := setting.Parts(); s == section && n == name && sub != "" && !slices.Contains(found, sub) {
			found = append(found, sub)
		}
	}
	return found
}

// Add appends a setting.
func (c *Config) Add(key, value string) { *c = append(*c, Setting{Key: key, Value: value}) }

var configQuoting = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// String is the settings as a configuration file.
func (c Config) String() string {
	var file strings.Builder
	var last string
	for _, setting := range c {
		header, subsection, name := setting.Parts()
		if subsection != "" {
			header += ` "` + configQuoting.Replace(subsection) + `"`
		}
		if header != last {
			fmt.Fprintf(&file, "[%s]\n", header)
			last = header
		}
		fmt.Fprintf(&file, "\t%s = \"%s\"\n", name, configQuoting.Replace(setting.Value))
	}
	return file.String()
}
