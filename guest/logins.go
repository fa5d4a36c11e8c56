package guest

import (
	"os"
	"path/filepath"
	"regexp"
)

// loginFiles are where the CLIs of registries, clouds and forges store their credentials.
var loginFiles = []string{
	".git-credentials", ".config/git/credentials", ".config/gh", ".config/glab-cli", ".config/tea", ".netrc", ".ssh", ".gnupg",
	".pypirc", ".cargo/credentials*", ".gem/credentials", ".local/share/gem/credentials", ".config/composer/auth.json", ".composer/auth.json",
	".config/pypoetry/auth.toml", ".local/share/uv/credentials", ".local/share/keyrings", ".cache/huggingface/*token*",
	".docker/config.json", ".config/containers/auth.json", ".kube/config", ".aws", ".azure", ".config/gcloud", ".config/hcloud", ".config/doctl",
	".fly/config.yml", ".local/share/com.vercel.cli", ".config/netlify", ".config/.wrangler/config", ".config/stripe",
	".terraform.d/credentials*", ".vault-token", ".pgpass",
}

// settingsFiles hold settings that new boxes may need. They count as logins only if they contain a credential.
var settingsFiles = []string{".npmrc", ".yarnrc.yml"}

// loginPaths lists the files and folders in a home folder that hold a login.
func loginPaths(home string) []string {
	paths := globIn(home, loginFiles...)
	// A value that starts with $ refers to a variable, and is not a credential.
	credential := regexp.MustCompile(`(?i)(_auth|_authToken|_password|npmAuthToken|npmAuthIdent)\s*[=:]\s*["']?[^\s"'$]`)
	for _, name := range settingsFiles {
		path := filepath.Join(home, name)
		content, err := os.ReadFile(path)
		if os.IsPermission(err) || credential.Match(content) {
			paths = append(paths, path)
		}
	}
	return paths
}
