package git

import (
	"path"
	"slices"
	"strings"
)

// The patterns are matched in lower case, because some CI systems check out onto case-insensitive disks.
var (
	// ciFolders hold only CI definitions. They match at the top of a repository.
	ciFolders = []string{
		".github/workflows", ".github/actions", ".github/workflow-templates", ".gitea/workflows", ".gitea/actions",
		".forgejo/workflows", ".forgejo/actions", ".gitlab/ci", ".gitlab-ci", ".tangled/workflows", ".circleci", ".woodpecker", ".drone",
		".buildkite", ".builds", ".azure-pipelines", ".azuredevops/pipelines", ".pipelines", ".semaphore", ".teamcity", ".tekton",
		".harness", ".jenkins", ".travis", ".buddy", ".cirrus", ".zuul.d", "zuul.d", "bamboo-specs", ".codefresh", ".cloudbuild", ".ci",
	}
	// ciYAMLFolders hold YAML files that a definition includes, among other files.
	ciYAMLFolders = []string{".gitlab", ".azure", ".azuredevops", ".bitbucket", "ci", "buildkite", "azure-pipelines", "pipelines"}
	// ciYAMLNames omit .yml or .yaml. Like ciNames, they match in any folder, because a CI system can be configured to use any.
	ciYAMLNames = []string{
		"action", "*gitlab-ci", ".gitlab-ci*", "*bitbucket-pipelines*", "*azure-pipeline*", ".vsts-ci", ".woodpecker*", ".drone*",
		"buildkite", ".buildkite", ".build", ".travis", "appveyor", ".appveyor", ".cirrus", "cloudbuild*", "*.cloudbuild", "buildspec*",
		"codefresh", "codemagic", "bitrise", "buddy", "wercker", "shippable", "screwdriver", "zuul", ".zuul", ".vela", ".onedev-buildspec",
		"amplify", ".readthedocs", "codeship-steps", "codeship-services", "*.gocd",
	}
	ciNames = []string{
		"jenkinsfile*", "*.jenkinsfile", ".drone.star", ".drone.jsonnet", ".cirrus.star", "cloudbuild*.json", "buildkite.json", ".space.kts",
	}
)

// isCIDefinition reports whether a path in a repository tells a CI system what to run. So does a symlink or a submodule
// that replaces a CI folder or one of its parents.
func isCIDefinition(name string) bool {
	name = strings.ToLower(name)
	for _, folder := range ciFolders {
		if within(folder, name) || within(name, folder) {
			return true
		}
	}
	base := path.Base(name)
	if matchesAny(ciNames, base) {
		return true
	}
	extension := path.Ext(base)
	if extension != ".yml" && extension != ".yaml" {
		return false
	}
	top, _, _ := strings.Cut(name, "/")
	return slices.Contains(ciYAMLFolders, top) || matchesAny(ciYAMLNames, strings.TrimSuffix(base, extension))
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matches, _ := path.Match(pattern, name) // The patterns are well formed.
		return matches
	})
}
