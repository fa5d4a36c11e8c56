package ctl

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"

	"agentbox/guest/internal/files"
	"agentbox/internal/git"
	"agentbox/internal/guestapi"
	"agentbox/internal/link"
	"agentbox/internal/text"
)

// serveFilter is the process of a git filter in the box. It has the host convert each file.
func serveFilter(ctx context.Context, repo, filter string) error {
	unfiltered := os.Getenv(guestapi.UnfilteredVariable)
	messages := io.Writer(os.Stderr)
	convert := func(direction git.Direction, path string, in io.Reader, out io.Writer) error {
		request := guestapi.FilterRequest{Repo: repo, Path: path, Filter: filter, Direction: direction, Wait: unfiltered == ""}
		return filterOnHost(ctx, request, in, out, messages)
	}
	if filter == git.LFSFilter {
		store, err := openLFSStore(ctx)
		if err != nil {
			return err
		}
		convert = store.convert
	}
	return git.ServeFilter(os.Stdin, os.Stdout, func(direction git.Direction, path string, in io.Reader, out io.Writer) error {
		err := convert(direction, path, in, out)
		if err != nil && unfiltered != "" && direction == git.Clean {
			err = files.Append(unfiltered, git.Join([]string{path, err.Error()}, 0).Bytes(), 0o600)
		}
		if err != nil {
			fmt.Fprintf(messages, "agentbox: %s: %s\n", text.Line(path), text.Block(err.Error()))
		}
		return err
	})
}

func filterOnHost(ctx context.Context, request guestapi.FilterRequest, in io.Reader, out, messages io.Writer) error {
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+link.Gateway+guestapi.FilterRoute+"?"+request.Query(), io.NopCloser(in))
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(post)
	if err != nil {
		return fmt.Errorf("the git filter %s runs on the host, which did not answer: %w", request.Filter, err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the git filter %s runs on the host, and %w", request.Filter, link.ReadRefusal(response))
	}
	result, err := guestapi.ReadGitReply(bufio.NewReader(response.Body), out, messages)
	if err != nil && result.Error == "" {
		return fmt.Errorf("the git filter %s runs on the host, and the link to that was lost", request.Filter)
	}
	_, _ = io.Copy(io.Discard, response.Body) // Then the connection serves the next file too.
	return err
}
