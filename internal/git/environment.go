package git

import (
	"fmt"
	"os"
	"slices"
	"strconv"

	"agentbox/internal/environ"
)

// repoVariables are the variables with which a caller, such as a hook, points git at its own repository.
var repoVariables = []string{
	"GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX",
	"GIT_NAMESPACE", "GIT_QUARANTINE_PATH", "GIT_SHALLOW_FILE", "GIT_PROTOCOL", "GIT_CONFIG", "GIT_EXTERNAL_DIFF",
	"GIT_LITERAL_PATHSPECS", "GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS",
}

// Getenv reads a variable of the user's environment.
func (r Repo) Getenv(name string) string { return r.environ().Get(name) }

func (r Repo) environ() environ.List {
	if r.Environ == nil {
		return os.Environ()
	}
	return r.Environ
}

// Environment returns the variables for git, or for a program that runs on git's behalf.
func (r Repo) Environment() []string {
	env := append(r.environ().Without(repoVariables...), "GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0", "LANGUAGE=en")
	if r.GitDir != "" {
		env = append(env, "GIT_DIR="+r.GitDir, "GIT_WORK_TREE="+r.Dir)
	}

	// Our settings follow any that the user passes the same way.
	count, _ := strconv.Atoi(r.Getenv("GIT_CONFIG_COUNT"))
	for _, setting := range slices.Concat(baseConfig, r.config) {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", count, setting[0]), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", count, setting[1]))
		count++
	}
	return append(append(env, fmt.Sprint("GIT_CONFIG_COUNT=", count)), r.env...)
}

var baseConfig = [][2]string{
	{"core.hooksPath", os.DevNull},
	{"core.fsmonitor", "false"},
	{"gc.auto", "0"},
	{"maintenance.auto", "false"},
	// Packs and large files are streamed, so that memory does not grow with the repository.
	{"core.packedGitWindowSize", "16m"},
	{"core.packedGitLimit", "64m"},
	{"core.deltaBaseCacheLimit", "32m"},
	{"core.bigFileThreshold", "16m"},
}
