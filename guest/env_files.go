package guest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"agentbox/guest/internal/sshd"
	"agentbox/guest/workspace"
	"agentbox/internal/guestapi"
	"agentbox/internal/link"
	"agentbox/internal/ondisk"
)

// notAFile stands for the digest of what is not a readable, regular file.
const notAFile = "not a file"

// serveEnvRefresh adds guestapi.RefreshEnv to ops.
func serveEnvRefresh(ops link.Ops, gate *sshd.Gate, project workspace.Workspace) {
	guestapi.RefreshEnv.HandleStream(ops, func(ctx context.Context, _ link.None, stream io.ReadWriter) ([]guestapi.EnvOutcome, error) {
		done, err := gate.AddTransfer(stream.(io.Closer))
		if err != nil {
			return nil, err
		}
		defer done()
		return refreshEnv(ctx, project, stream)
	})
}

func refreshEnv(ctx context.Context, project workspace.Workspace, stream io.Reader) (outcomes []guestapi.EnvOutcome, err error) {
	var changes []guestapi.EnvChange
	decoder := json.NewDecoder(stream)
	if err := decoder.Decode(&changes); err != nil {
		return nil, err
	}
	var toWrite []string
	for _, change := range changes {
		name := string(change.Name)
		if file := ondisk.FileAbove(project.Dir, name); file != "" {
			return nil, fmt.Errorf("%s has no place in the box, where %s is not a folder", name, file)
		}
		outcome := envOutcome(change, digestOrAbsent(filepath.Join(project.Dir, name)))
		outcomes = append(outcomes, outcome)
		if outcome == guestapi.EnvRemoved {
			err = errors.Join(err, os.Remove(filepath.Join(project.Dir, name)))
		}
		// An equal file that came another way is written too, so that it counts as carried from now on.
		isCurrent := outcome == guestapi.EnvSame && slices.Contains(change.Given, change.Digest)
		if change.Digest != "" && outcome != guestapi.EnvKept && !isCurrent {
			toWrite = append(toWrite, name)
		}
	}
	if err != nil {
		return nil, err
	}
	isWanted := func(file string) bool {
		return slices.ContainsFunc(toWrite, func(name string) bool { return file == filepath.Join(project.Dir, name) })
	}
	write := func() error { return unpackCarried(ctx, io.MultiReader(decoder.Buffered(), stream), isWanted) }
	return outcomes, workspace.CarryMore(ctx, project, toWrite, write)
}

// envOutcome decides what to do with a file whose digest is present, which is empty if there is no file.
func envOutcome(change guestapi.EnvChange, present string) guestapi.EnvOutcome {
	switch {
	case present == change.Digest:
		return guestapi.EnvSame
	case present == "":
		return guestapi.EnvAdded
	case !change.Force && !slices.Contains(change.Given, present):
		return guestapi.EnvKept
	case change.Digest == "":
		return guestapi.EnvRemoved
	}
	return guestapi.EnvUpdated
}

func digestOrAbsent(file string) string {
	info, err := os.Lstat(file)
	if ondisk.IsAbsent(err) {
		return ""
	} else if err != nil || !info.Mode().IsRegular() {
		return notAFile
	}
	digest, err := ondisk.SHA256(file)
	if err != nil {
		return notAFile
	}
	return digest
}
