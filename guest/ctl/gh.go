package ctl

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/itchyny/gojq"
	"github.com/spf13/pflag"

	"agentbox/internal/git"
	"agentbox/internal/guestapi"
)

// GHName is the name under which the guest stands in for the GitHub CLI.
const GHName = "gh"

// GH is the gh command. It handles the flags that read files, commits or the environment in the box, and has the relay
// run the rest.
func GH(args []string) int {
	code, err := runGH(context.Background(), args)
	return cmp.Or(code, reportError(err))
}

func runGH(ctx context.Context, args []string) (code int, err error) {
	call, err := guestapi.ParseGH(args)
	if errors.Is(err, pflag.ErrHelp) {
		_, err := fmt.Println(call.Usage())
		return 0, err
	} else if err != nil {
		return exitUsage, err
	}
	var request guestapi.GHRequest
	if request.Dir, err = os.Getwd(); err != nil {
		return 0, err
	}
	// Outside a repository git exits with an error, and there is no branch.
	if request.Branch, err = (git.Repo{}).Output(ctx, "branch", "--show-current"); err != nil && git.ExitCode(err) == 0 {
		return 0, err
	}
	if err := inlineBody(call); err != nil {
		return 0, err
	}
	if err := fillFromCommits(ctx, call, request.Branch); err != nil {
		return 0, err
	}
	query, err := takeQuery(call)
	if err != nil {
		return exitUsage, err
	}
	request.Args = call.Args()
	if query == nil {
		return runHostGH(ctx, request, os.Stdout)
	}
	var answer bytes.Buffer
	if code, err = runHostGH(ctx, request, &answer); err != nil || answer.Len() == 0 {
		return code, err
	}
	return code, printQuery(ctx, query, &answer)
}

func inlineBody(call guestapi.GHCall) (err error) {
	if !call.Has("body-file") {
		return nil
	} else if call.Has("body") {
		return errors.New("give only one of --body and --body-file")
	}
	name := call.Take("body-file")
	file := os.Stdin
	if name != "-" {
		if file, err = os.Open(name); err != nil {
			return fmt.Errorf("read the body: %w", err)
		}
		defer file.Close()
	}
	body, err := io.ReadAll(io.LimitReader(file, guestapi.MaxGHBody+1))
	if err != nil {
		return fmt.Errorf("read the body: %w", err)
	} else if len(body) > guestapi.MaxGHBody {
		return fmt.Errorf("the body in %s is over %d KiB: shorten it", name, guestapi.MaxGHBody>>10)
	}
	call.Set("body", string(body))
	return nil
}

func fillFromCommits(ctx context.Context, call guestapi.GHCall, current string) error {
	if call.Take("fill") != "true" {
		return nil
	}
	head := cmp.Or(call.Get("head"), current, "HEAD")
	title, body, err := guestapi.FillPullRequest(ctx, git.Repo{}, head, head, call.Get("base"))
	if !call.Has("title") {
		call.Set("title", title)
	}
	if !call.Has("body") {
		call.Set("body", body)
	}
	return err
}

// takeQuery removes --jq from the call and compiles it. It must run in the box, since jq can print the environment.
func takeQuery(call guestapi.GHCall) (*gojq.Code, error) {
	source := call.Take("jq")
	if source == "" {
		return nil, nil
	} else if !call.Has("json") {
		return nil, errors.New("--jq needs --json")
	}
	query, err := gojq.Parse(source)
	if err != nil {
		return nil, fmt.Errorf("read --jq: %w", err)
	}
	return gojq.Compile(query, gojq.WithEnvironLoader(os.Environ))
}

// printQuery prints results as gh does: strings bare, null as an empty line, and the rest as JSON.
func printQuery(ctx context.Context, query *gojq.Code, answer io.Reader) error {
	var input any
	decoder := json.NewDecoder(answer)
	decoder.UseNumber()
	if err := decoder.Decode(&input); err != nil {
		return fmt.Errorf("read the answer of the host's gh: %w", err)
	}
	results := query.RunWithContext(ctx, input)
	for {
		result, more := results.Next()
		if !more {
			return nil
		}
		var line []byte
		var err error
		switch result := result.(type) {
		case nil:
		case error:
			err = result
		case string:
			line = []byte(result)
		default:
			line, err = gojq.Marshal(result)
		}
		if err != nil {
			return fmt.Errorf("evaluate --jq: %w", err)
		}
		if _, err := fmt.Printf("%s\n", line); err != nil {
			return err
		}
	}
}

func runHostGH(ctx context.Context, request guestapi.GHRequest, output io.Writer) (code int, err error) {
	conn, err := openRelayStream(ctx, guestapi.GHRoute, request)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	result, err := guestapi.ReadGitReply(bufio.NewReader(conn), output, os.Stderr)
	return result.ExitCode, err
}
