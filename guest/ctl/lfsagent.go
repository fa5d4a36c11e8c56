package ctl

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/guestapi"
)

// lfsEvent is a message of git-lfs's custom transfer protocol, in either direction.
type lfsEvent struct {
	Event  string    `json:"event,omitempty"`
	Remote string    `json:"remote,omitempty"`
	ID     string    `json:"oid,omitempty"`
	Size   int64     `json:"size,omitempty"`
	Path   string    `json:"path,omitempty"`
	Error  *lfsError `json:"error,omitempty"`
}

type lfsError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

var errLFSUpload = errors.New("in a box, large files are uploaded with their commits: run `git push`")

// lfsAgent is git-lfs's transfer agent in a box. It has the relay download each file.
func lfsAgent(ctx context.Context) error {
	gitDir, err := git.Repo{}.Output(ctx, "rev-parse", "--absolute-git-dir")
	if err != nil {
		return err
	}
	config, err := git.ReadConfig(ctx, git.Repo{})
	if err != nil {
		return err
	}
	request := guestapi.GitRequest{Action: guestapi.GitLFS, GitDir: gitDir}
	in := json.NewDecoder(os.Stdin)
	out := json.NewEncoder(os.Stdout)
	for {
		var event, answer lfsEvent
		if err := in.Decode(&event); errors.Is(err, io.EOF) || event.Event == "terminate" {
			return nil
		} else if err != nil {
			return fmt.Errorf("read git-lfs's request: %w", err)
		}
		if event.Event == "init" {
			request.URL = cmp.Or(config.Get("remote."+event.Remote+".url"), event.Remote)
			request.Remote = event.Remote
		} else {
			answer = lfsEvent{Event: "complete", ID: event.ID}
			err = errLFSUpload
			request.File = guestapi.LargeFile{ID: event.ID, Size: event.Size}
			if event.Event == "download" {
				answer.Path, err = downloadLargeFile(ctx, request)
			}
			if err != nil {
				answer.Error = &lfsError{Code: 1, Message: "agentbox: " + err.Error()}
			}
		}
		if err := out.Encode(answer); err != nil {
			return err
		}
	}
}

// downloadLargeFile returns a temporary file, which git-lfs checks and moves into its store.
func downloadLargeFile(ctx context.Context, request guestapi.GitRequest) (string, error) {
	file, err := createTemp(filepath.Join(request.GitDir, "lfs/tmp"), "download-")
	if err != nil {
		return "", err
	}
	// git-lfs shows its agent's errors but not its output, so put the output in the error.
	var messages strings.Builder
	_, err = sendGitRequest(ctx, request, nil, file, &messages)
	if err = errors.Join(err, file.Close()); err != nil {
		return "", errors.Join(fmt.Errorf("%w\n%s", err, strings.TrimSpace(messages.String())), os.Remove(file.Name()))
	}
	return file.Name(), nil
}

// createTemp is os.CreateTemp in a folder that may not exist yet.
func createTemp(dir, prefix string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	return os.CreateTemp(dir, prefix)
}
