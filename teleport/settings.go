package teleport

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/ondisk"
	"agentbox/internal/store"
	"agentbox/internal/text"
)

// copiedSettings affect how git treats files, or are the user's preferences. Other settings are not copied, because
// they may hold host paths, programs, signing keys or secrets.
var copiedSettings = []string{
	"core.autocrlf", "core.eol", "core.safecrlf", "core.filemode", "core.symlinks", "core.whitespace", "core.commentchar",
	"core.sparsecheckout", "core.sparsecheckoutcone", "core.checkroundtripencoding", "i18n.commitencoding",
	"merge.conflictstyle", "merge.ff", "pull.rebase", "pull.ff", "rebase.autostash", "rebase.autosquash", "fetch.prune",
	"push.recursesubmodules", "submodule.recurse",
	"status.showuntrackedfiles", "status.renames", "diff.ignoresubmodules", "lfs.fetchinclude", "lfs.fetchexclude",
}

// copySettings adds the repository's configuration, and its local ignore and attributes files, to the manifest.
func (c *Capture) copySettings(k *checkout, finder branchFinder) error {
	config := &k.manifest.Config
	for _, setting := range k.config {
		section, subsection, name := setting.Parts()
		sparse := strings.HasPrefix(setting.Key, "core.sparse")
		switch {
		case sparse && k.manifest.Convert:
			// A checkout of another commit is never sparse.
		case slices.Contains(copiedSettings, setting.Key), section == "submodule" && (name == "active" || name == "ignore" || name == "branch"):
			*config = append(*config, setting)
		case section == "submodule" && name == "url":
			url := git.StripCredentials(setting.Value)
			k.Submodules = append(k.Submodules, store.Remote{Name: subsection, URL: url})
			if filepath.IsAbs(url) {
				url = "file://" + url // Git would look for a plain path on the box's own disk.
			}
			config.Add(setting.Key, url)
		}
	}
	k.manifest.SHA256 = k.config.Get("extensions.objectformat") == "sha256"
	k.manifest.LFS = k.config.Get("filter.lfs.clean") != "" || k.config.Get("filter.lfs.process") != ""
	c.copyIdentity(k)
	c.copyFilters(k)
	k.copyRemotes()
	configurePull(k)
	configurePush(k, finder)

	for name, source := range map[string]string{
		"info/exclude":         filepath.Join(k.CommonDir, "info/exclude"),
		"info/attributes":      filepath.Join(k.CommonDir, "info/attributes"),
		"info/grafts":          filepath.Join(k.CommonDir, "info/grafts"),
		"info/sparse-checkout": filepath.Join(k.GitDir, "info/sparse-checkout"),
		repoapi.UserExcludes:   k.userFile("ignore", "core.excludesfile"),
		repoapi.UserAttributes: k.userFile("attributes", "core.attributesfile"),
	} {
		content, err := ondisk.ReadOptional(source)
		if err != nil {
			return err
		} else if content != nil {
			k.manifest.Files[name] = content
		}
	}
	return nil
}

// userFile returns the path that the setting key names, or else git's default path for it.
func (k *checkout) userFile(name, key string) string {
	home := os.Getenv("HOME")
	file := k.config.Get(key)
	if rest, ok := strings.CutPrefix(file, "~/"); ok {
		return filepath.Join(home, rest)
	} else if file == "" {
		return filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "git", name)
	}
	return ondisk.Absolute(k.WorkTree, file)
}

func (c *Capture) copyIdentity(k *checkout) {
	name := cmp.Or(os.Getenv("GIT_AUTHOR_NAME"), k.config.Get("author.name"), k.config.Get("user.name"))
	email := cmp.Or(os.Getenv("GIT_AUTHOR_EMAIL"), k.config.Get("author.email"), k.config.Get("user.email"), os.Getenv("EMAIL"))
	if (name == "" || email == "") && !k.Plain {
		c.notice("git's user.name or user.email is not set, so commits in the box are by agentbox.")
	}
	k.manifest.Config.Add("user.name", cmp.Or(name, "agentbox"))
	k.manifest.Config.Add("user.email", cmp.Or(email, "agentbox@localhost"))
}

// copyRemotes records the remotes, and has the box reach each one through the relay.
func (k *checkout) copyRemotes() {
	config := &k.manifest.Config
	for _, name := range k.config.Subsections("remote", "url") {
		fetch, push := k.config.RemoteURLs(name)
		remote := store.Remote{Name: name, URL: boxURL(k.WorkTree, fetch)}
		key := "remote." + name + "."
		config.Add(key+"url", remote.URL)
		config.Add(key+"vcs", "agentbox")
		for _, url := range push {
			remote.PushURLs = append(remote.PushURLs, boxURL(k.WorkTree, url))
			if len(push) > 1 || url != fetch {
				config.Add(key+"pushurl", boxURL(k.WorkTree, url))
			}
		}
		// These outrank the box's global rules, so that `git remote -v` shows the real URLs.
		for _, url := range slices.Compact(append([]string{remote.URL}, remote.PushURLs...)) {
			config.Add("url."+url+".insteadof", url)
		}
		for _, carried := range []string{"fetch", "tagopt", "prune", "promisor", "partialclonefilter"} {
			for _, value := range k.config.All(key + carried) {
				config.Add(key+carried, value)
			}
		}
		if k.config.Get("extensions.partialclone") == name {
			config.Add(key+"promisor", "true")
		}
		k.Remotes = append(k.Remotes, remote)
	}
	k.manifest.Partial = isPartial(k.config)
	config.Add("protocol.agentbox.allow", "always")
}

func isPartial(config git.Config) bool {
	return config.Get("extensions.partialclone") != "" || len(config.Subsections("remote", "promisor")) > 0
}

func hasRemote(remotes []store.Remote, name string) bool {
	return slices.ContainsFunc(remotes, func(r store.Remote) bool { return r.Name == name })
}

// boxURL returns a remote's URL for the box: absolute if it is a path, and otherwise without credentials.
func boxURL(top, url string) string {
	if git.IsPath(url) && !strings.HasPrefix(url, "~") {
		return ondisk.Absolute(top, url)
	}
	return git.StripCredentials(url)
}

// Identity is the user's name and address, for the repositories that are made in the box later.
func (c *Capture) Identity() git.Config { return identityIn(c.checkouts[0].manifest.Config) }

func identityIn(config git.Config) git.Config {
	return slices.DeleteFunc(slices.Clone(config), func(s git.Setting) bool { return s.Key != "user.name" && s.Key != "user.email" })
}

// copyFilters configures each of the host's filters in the box, even one that no file uses yet.
func (c *Capture) copyFilters(k *checkout) {
	k.manifest.Filters = k.config.Filters()
	for _, name := range k.manifest.Filters {
		// Git smudges a blob before it runs textconv, so cat is enough to show an encrypted file's diff as the host
		// does.
		if k.config.Get("diff."+name+".textconv") != "" {
			k.manifest.Config.Add("diff."+name+".textconv", "cat")
		}
		if !slices.Contains(k.usedFilters, name) {
			continue
		}
		if files := git.FilesRunBy(k.Git(), k.config.Filter(name), c.checkouts[0].WorkTree); len(files) > 0 {
			c.notice("The git filter %s runs %s, so the box waits for your approval whenever that is new or has changed.", name, text.Some(files, 3))
		}
	}
}

// IdentityIn is the user's name and address in a repository on the host.
func IdentityIn(ctx context.Context, repo store.Repo) (git.Config, error) {
	config, err := git.ReadConfig(ctx, repo.Git())
	return identityIn(config), err
}
