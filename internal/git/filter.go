package git

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"agentbox/internal/text"
)

// Direction says which way a filter converts a file.
type Direction string

// Clean turns a file into its blob, and Smudge a blob into its file.
const (
	Clean  Direction = "clean"
	Smudge Direction = "smudge"
)

// LFSFilter is the name of the filter of Git LFS.
const LFSFilter = "lfs"

// Filter holds the settings of one filter: see gitattributes(5).
type Filter struct {
	Name string
	// Process converts many files in one run. Where it is set, git ignores Clean and Smudge.
	Process, Clean, Smudge string
	// Required makes it an error if a file is not converted.
	Required bool
}

// Filter reads the settings of a filter.
func (c Config) Filter(name string) Filter {
	key := "filter." + name + "."
	return Filter{Name: name, Process: c.Get(key + "process"), Clean: c.Get(key + "clean"), Smudge: c.Get(key + "smudge"), Required: c.Bool(key+"required", false)}
}

// Defined reports whether git uses the filter.
func (f Filter) Defined() bool { return f.Required || len(f.Commands()) > 0 }

// Commands lists the command lines that git may run.
func (f Filter) Commands() []string {
	if f.Process != "" {
		return []string{f.Process}
	}
	return slices.DeleteFunc([]string{f.Clean, f.Smudge}, func(line string) bool { return line == "" })
}

// Command is the line that converts one file, for a filter with no Process.
func (f Filter) Command(direction Direction) string {
	if direction == Clean {
		return f.Clean
	}
	return f.Smudge
}

// Filters lists the names of the defined filters, except LFS.
func (c Config) Filters() []string {
	var names []string
	for _, setting := range c {
		if section, name, _ := setting.Parts(); section == "filter" && name != "" && name != LFSFilter {
			names = append(names, name)
		}
	}
	return slices.DeleteFunc(text.Unique(names), func(name string) bool { return !c.Filter(name).Defined() })
}

// TakesPath reports whether a filter's command line includes the file's path.
func TakesPath(line string) bool {
	return strings.Contains(strings.ReplaceAll(line, "%%", ""), "%f")
}

// RunFilter converts one file with a command line, as git does. It prefixes a path that looks like an option with "./".
func RunFilter(ctx context.Context, r Repo, line, path string, in io.Reader, out, messages io.Writer) error {
	if strings.HasPrefix(path, "-") {
		path = "./" + path
	}
	quoted := "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
	cmd := r.filterCommand(ctx, strings.NewReplacer("%%", "%", "%f", quoted).Replace(line))
	cmd.Stdin = in
	cmd.Stdout = out
	cmd.Stderr = messages
	err := cmd.Run()
	if code := ExitCode(err); code != 0 {
		return fmt.Errorf("it exited with %d", code)
	}
	return err
}

// StagedFiltersOf is like FiltersOf, but reads the attributes from the index.
func StagedFiltersOf(ctx context.Context, r Repo, paths []string) (map[string]string, error) {
	return FiltersOf(ctx, r, paths, "--cached")
}

// FiltersOf maps each of the paths to the filter that its attributes give it, if any. The options are for `git check-attr`.
func FiltersOf(ctx context.Context, r Repo, paths []string, options ...string) (map[string]string, error) {
	out, err := r.Pipe(ctx, Join(paths, 0), slices.Concat([]string{"check-attr", "-z", "--stdin"}, options, []string{"filter"})...)
	if err != nil {
		return nil, err
	}
	filters := map[string]string{}
	for record := range slices.Chunk(Split(out, 0), 3) {
		if !slices.Contains([]string{"unspecified", "unset", "set"}, record[2]) {
			filters[record[0]] = record[2]
		}
	}
	return filters, nil
}

// WithoutFilters returns a Repo in which the named filters are disabled.
func (r Repo) WithoutFilters(names []string) Repo {
	for _, name := range names {
		for _, key := range []string{"process", "clean", "smudge"} {
			r = r.WithConfig("filter."+name+"."+key, "")
		}
		r = r.WithConfig("filter."+name+".required", "false")
	}
	return r
}

// RoundTrip holds the ids of a blob after smudging, if known, and after cleaning the smudged file.
type RoundTrip struct{ Smudged, Cleaned string }

// IsConverted reports whether a blob can be a filter's output, which means that smudging and cleaning it gives the same
// blob. Some encrypting filters clean differently each time. For those it is enough that smudging changed the blob.
func IsConverted(blob string, roundTrip func() (RoundTrip, error)) (bool, error) {
	first, err := roundTrip()
	if first.Cleaned == blob || first.Smudged == blob || err != nil {
		return first.Cleaned == blob, err
	}
	second, err := roundTrip()
	return second.Cleaned != first.Cleaned && err == nil, err
}
