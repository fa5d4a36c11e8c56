package git

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/guestapi"
	"agentbox/internal/ondisk"
	"agentbox/relay"
)

const maxLFSSize = 1 << 40

func checkLargeFile(file guestapi.LargeFile) error {
	if !git.IsLFSID(file.ID) || file.Size <= 0 || file.Size > maxLFSSize {
		return errors.New("a large file is named by its SHA-256 and a size of at most 1 TiB")
	}
	return nil
}

// downloadLFS writes the content of a large file to output. The host's git-lfs downloads it, so the box sees neither
// the server's URLs nor its tokens.
func (r remote) downloadLFS(ctx context.Context, file guestapi.LargeFile, output, messages io.Writer) error {
	if err := checkLargeFile(file); err != nil {
		return err
	}
	// Read a stored copy directly. git-lfs would delete that copy if the box gave a wrong size.
	_, err := ondisk.CopyTo(output, filepath.Join(r.config.LFSStore(r.repo.CommonDir), git.LFSObject(file.ID)))
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	pointer := git.LFSPointer{ID: file.ID, Size: file.Size}.String()
	return r.runLFS(ctx, strings.NewReader(pointer), output, messages, "smudge", "--", file.ID[:10])
}

// pushLFS uploads the commits' large files, as git-lfs's pre-push hook would, so that no pointer arrives without its file.
func (r remote) pushLFS(ctx context.Context, commits []string, dryRun bool, messages io.Writer) error {
	_, err := os.Stat(filepath.Join(r.config.LFSStore(r.repo.CommonDir), "objects"))
	usesLFS := !errors.Is(err, fs.ErrNotExist) && r.config.Get("filter.lfs.clean") != ""
	if dryRun || len(commits) == 0 || !usesLFS {
		return nil
	}
	return r.runLFS(ctx, nil, messages, messages, append([]string{"push", r.name}, commits...)...)
}

// runLFS runs git-lfs with a copy of the user's git configuration, because git-lfs writes to that configuration.
func (r remote) runLFS(ctx context.Context, input io.Reader, output, messages io.Writer, args ...string) (err error) {
	scratch, err := os.MkdirTemp("", "agentbox-lfs-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	settings := filepath.Join(scratch, "settings")
	if err := os.WriteFile(settings, []byte(r.lfsSettings().String()), 0o600); err != nil {
		return err
	}
	repo := r.git.WithEnv("GIT_CONFIG="+settings, "GIT_LFS_SKIP_SMUDGE=0", "GIT_LFS_SKIP_DOWNLOAD_ERRORS=0")
	if r.access != projectRemote {
		// The project's .lfsconfig does not apply to a submodule.
		repo.Dir = scratch
	}
	redacted := &relay.Redactor{W: messages, URL: r.url}
	cmd := repo.Command(ctx, append([]string{"lfs"}, args...)...)
	cmd.Stdin = input
	if output == messages {
		output = redacted
	}
	err = runRemote(cmd, output, redacted)
	return errors.Join(err, redacted.Flush())
}

// lfsSettings returns the user's git configuration with only this remote and this URL, and with no file excluded.
func (r remote) lfsSettings() git.Config {
	name := "origin"
	if r.access == projectRemote {
		name = r.name
	}
	config := slices.DeleteFunc(slices.Clone(r.config), func(s git.Setting) bool {
		switch section, subsection, key := s.Parts(); section {
		case "include", "includeif", "branch", "url":
			return true
		case "remote":
			return r.access != projectRemote || subsection != name || key == "url" || key == "pushurl"
		default:
			return r.access != projectRemote && (s.Key == "lfs.url" || s.Key == "lfs.pushurl")
		}
	})
	url := r.url
	if git.IsPath(url) && !filepath.IsAbs(url) {
		url = filepath.Join(r.repo.WorkTree, url)
	}
	config.Add("remote."+name+".url", url)
	config.Add("remote.lfsdefault", name)
	config.Add("lfs.fetchinclude", "")
	config.Add("lfs.fetchexclude", "")
	config.Add("lfs.skipdownloaderrors", "false")
	return config
}
