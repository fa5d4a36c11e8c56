package git

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/ondisk"
	"agentbox/internal/text"
)

var (
	// shellWord matches a word in quotes, or one without. What lies between them is the shell's own syntax.
	shellWord = text.LazyRegexp(`"[^"]*"|'[^']*'|(?:\\.|[^\s"'|&;<>()=\\` + "`" + `])+`)
	escaped   = text.LazyRegexp(`\\(.)`)
)

// taskFiles maps a program to the files that it runs by default.
var taskFiles = map[string][]string{
	"npm": {"package.json"}, "npx": {"package.json"}, "pnpm": {"package.json"}, "yarn": {"package.json"}, "bun": {"package.json"},
	"make": {"GNUmakefile", "makefile", "Makefile"}, "just": {"justfile", "Justfile"}, "rake": {"Rakefile"}, "bundle": {"Gemfile"},
	"uv": {"pyproject.toml"}, "poetry": {"pyproject.toml"}, "pdm": {"pyproject.toml"}, "hatch": {"pyproject.toml"},
}

// FilesRunBy returns the sorted files below top that a filter's commands may run. It treats every word as a possible
// file name, so it errs towards listing too many. It skips files in git directories.
func FilesRunBy(r Repo, filter Filter, top string) []string {
	var files []string
	for _, line := range filter.Commands() {
		for _, candidate := range candidatePaths(r, shellWords(line)) {
			resolved, err := filepath.EvalSymlinks(candidate)
			if info, statErr := os.Stat(candidate); err != nil || statErr != nil || !info.Mode().IsRegular() {
				continue
			}
			if inCheckout(top, candidate) {
				files = append(files, candidate)
			} else if inCheckout(top, resolved) {
				files = append(files, resolved)
			}
		}
	}
	return text.Unique(files)
}

func inCheckout(top, file string) bool {
	return ondisk.Within(top, file) && !slices.Contains(strings.Split(strings.TrimPrefix(file, top), "/"), ".git")
}

// shellWords also lists the words inside quotes, which may be a command line themselves.
func shellWords(line string) (words []string) {
	for _, word := range shellWord().FindAllString(line, -1) {
		if word[0] != '"' && word[0] != '\'' {
			words = append(words, escaped().ReplaceAllString(word, "$1"))
			continue
		}
		inside := word[1 : len(word)-1]
		afterSubstitution := inside[strings.LastIndexAny(inside, ")`")+1:]
		words = append(words, inside, afterSubstitution)
		words = append(words, shellWords(inside)...)
	}
	return words
}

// candidatePaths lists all the paths that the words may mean.
func candidatePaths(r Repo, words []string) (paths []string) {
	folders := []string{r.Dir}
	previous := ""
	for _, word := range words {
		word = expandWord(r, word)
		names := slices.Concat([]string{word}, taskFiles[filepath.Base(word)])
		switch previous {
		case "cd", "-C":
			folders = append(folders, filepath.Join(r.Dir, word))
		case "-m":
			module := strings.ReplaceAll(word, ".", "/")
			names = append(names, module+".py", module+"/")
		case "node":
			names = append(names, word+".js")
		case "npx", "pnpm", "yarn", "exec":
			names = append(names, "node_modules/.bin/"+word)
		}
		previous = word
		for _, name := range names {
			paths = append(paths, resolveName(r, name, folders)...)
		}
	}
	return paths
}

// resolveName lists the paths that a name may refer to. A name with a leading slash is also tried as relative, since it
// may follow $(git rev-parse --show-toplevel).
func resolveName(r Repo, name string, folders []string) (paths []string) {
	if !strings.Contains(name, "/") {
		folders = slices.Concat(folders, filepath.SplitList(r.Getenv("PATH")))
	} else if filepath.IsAbs(name) {
		folders = slices.Concat(folders, []string{"/"})
	}
	for _, folder := range folders {
		path := filepath.Join(ondisk.Absolute(r.Dir, folder), name)
		paths = append(paths, path)
		// A folder may be a program, as for `go run` and `python -m`.
		if strings.Contains(name, "/") && path != r.Dir && ondisk.Within(r.Dir, path) {
			entries, _ := os.ReadDir(path) // Most paths are not folders.
			for _, entry := range entries {
				paths = append(paths, filepath.Join(path, entry.Name()))
			}
		}
	}
	return paths
}

func expandWord(r Repo, word string) string {
	if rest, found := strings.CutPrefix(word, "~/"); found {
		word = "$HOME/" + rest
	}
	return os.Expand(word, func(name string) string {
		if name == "PWD" || name == "GIT_WORK_TREE" {
			return r.Dir
		}
		return r.Getenv(name)
	})
}
