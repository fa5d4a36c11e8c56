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

// serveFilter is a git filter process. It sends each file to the host to be converted.
func serveFilter(ctx context.Context, repo, filter string) error {
	unfiltered := os.Getenv(guestapi.UnfilteredVariable)
	convert := func(direction git.Direction, path string, in io.Reader, out io.Writer) error {
		request := guestapi.FilterRequest{Repo: repo, Path: path, Filter: filter, Direction: direction, Wait: unfiltered == ""}
		return filterOnHost(ctx, request, in, out)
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
			fmt.Fprintf(os.Stderr, "agentbox: %s: %s\n", text.Line(path), text.Block(err.Error()))
		}
		return err
	})
}

func filterOnHost(ctx context.Context, request guestapi.FilterRequest, in io.Reader, out io.Writer) error {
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
	result, err := guestapi.ReadGitReply(bufio.NewReader(response.Body), out, os.Stderr)
	if err != nil && result.Error == "" {
		return fmt.Errorf("the git filter %s runs on the host, and the link to the host was lost", request.Filter)
	}
	_, _ = io.Copy(io.Discard, response.Body) // Read to the end, so that the connection can be reused.
	return err
}
