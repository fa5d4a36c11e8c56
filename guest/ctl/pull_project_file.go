package ctl

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/guestapi"
	"agentbox/internal/ondisk"
	"agentbox/schema"
)

// Git refuses to pull over an untracked or modified file, and the wizard leaves agentbox.yaml as one. The file stays the
// box's work until a pull brings the user's commit of it. The remote helper then moves it out of the way.

// pulledRef returns the remote-tracking ref that is about to be merged, if action is that of a `git pull` from the remote.
// Git gives the commands that it starts its own arguments as the action for the reflog.
func pulledRef(action, remote string) string {
	words := strings.Fields(action)
	if len(words) == 0 || words[0] != "pull" || slices.Contains(words, "--dry-run") {
		return ""
	}
	if i := slices.Index(words, remote); i >= 0 && i+1 < len(words) && !strings.HasPrefix(words[i+1], "-") {
		return "refs/remotes/" + remote + "/" + words[i+1]
	}
	return "@{upstream}"
}

// makeRoomForProjectFile moves agentbox.yaml into the git directory, if it has the digest of the file that the wizard
// has copied to the host, and if the pull of ref brings that file. The repository's Dir and GitDir must be set.
func makeRoomForProjectFile(ctx context.Context, repo git.Repo, digest, remote, ref string) (movedTo string, _ error) {
	file := filepath.Join(repo.Dir, schema.FileName)
	if now, _ := ondisk.SHA256(file); now != digest { // A file that cannot be read stays.
		return "", nil
	}
	if status, err := repo.Output(ctx, "status", "--porcelain", "--untracked-files=all", "--", schema.FileName); err != nil || status == "" {
		return "", err
	}
	// The pull has not fetched yet. It reports a failure of these two by itself.
	_ = repo.WithEnv("GIT_REFLOG_ACTION=fetch").Run(ctx, "fetch", "--quiet", "--no-write-fetch-head", "--no-recurse-submodules", "--", remote)
	incoming, _ := repo.Output(ctx, "diff", "--name-only", "--diff-filter=AM", "HEAD..."+ref, "--", schema.FileName)
	if now, _ := ondisk.SHA256(file); now != digest || incoming == "" {
		return "", nil
	}
	movedTo = filepath.Join(repo.GitDir, "wizard-"+schema.FileName)
	if err := os.Rename(file, movedTo); err != nil {
		return "", err
	}
	if err := repo.Run(ctx, "reset", "--quiet", "--", schema.FileName); err != nil {
		return movedTo, err
	}
	if committed, err := repo.Output(ctx, "ls-files", "--", schema.FileName); err != nil || committed == "" {
		return movedTo, err
	}
	return movedTo, repo.Run(ctx, "checkout", "--quiet", "--", schema.FileName)
}

// preparePull does nothing unless git is pulling in a wizard's box.
func (h *remoteHelper) preparePull(ctx context.Context) error {
	digest := h.config.Get(guestapi.CopiedFileSetting)
	ref := pulledRef(os.Getenv("GIT_REFLOG_ACTION"), h.remote)
	if digest == "" || ref == "" {
		return nil
	}
	// A pull runs in the top folder.
	top, err := os.Getwd()
	if err != nil {
		return err
	}
	movedTo, err := makeRoomForProjectFile(ctx, git.Repo{Dir: top, GitDir: h.request.GitDir}, digest, h.remote, ref)
	if movedTo != "" {
		fmt.Fprintf(os.Stderr, "agentbox: this pull brings %s, so the wizard's copy has moved to %s\n", schema.FileName, movedTo)
	}
	return err
}
