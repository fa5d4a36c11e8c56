//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"testing"

	"agentbox/e2e/rig"
)

type object = map[string]any

// gitHub implements the part of GitHub's API that gh needs, for the repository me/app. It listens on a
// unix socket, to which gh's settings send every request.
type gitHub struct {
	token string

	mu    sync.Mutex
	pulls []object
	// writes holds each mutation's name and input.
	writes []string
}

func serveGitHub(t *testing.T, w *rig.World) *gitHub {
	t.Helper()
	rig.Need(t, "gh")
	api := &gitHub{token: rig.MadeUp("gh")}
	socket := w.Root.Join("github.sock")
	listener, err := net.Listen("unix", socket)
	if err != nil {
		t.Fatal(err)
	}
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: api}}
	server.Start()
	t.Cleanup(server.Close)
	w.Home.Write(".config/gh/config.yml", "version: \"1\"\npager: 'false'\nhttp_unix_socket: "+socket+"\n")
	w.Setenv("GH_HOST", "127.0.0.1")
	w.Setenv("GH_ENTERPRISE_TOKEN", api.token)
	return api
}

var pullHead = strings.Repeat("ab", 20)

func (g *gitHub) addPull(title, head string, fork bool) object {
	number := len(g.pulls) + 1
	g.pulls = append(g.pulls, object{
		"id": fmt.Sprint("PR", number), "number": number, "title": title, "state": "OPEN", "url": fmt.Sprint("https://127.0.0.1/me/app/pull/", number),
		"baseRefName": "main", "headRefName": head, "headRefOid": pullHead, "isCrossRepository": fork, "mergeStateStatus": "CLEAN",
		"headRepositoryOwner": object{"login": map[bool]string{false: "me", true: "them"}[fork]},
	})
	return g.pulls[number-1]
}

func (g *gitHub) written() string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return strings.Join(g.writes, "\n")
}

func (g *gitHub) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	g.mu.Lock()
	defer g.mu.Unlock()
	var request struct {
		Query     string
		Variables object
	}
	var answer any
	switch path := strings.TrimPrefix(r.URL.Path, "/api/v3/repos/me/app"); {
	case !strings.HasSuffix(r.Header.Get("Authorization"), " "+g.token):
		http.Error(w, "bad credentials", http.StatusUnauthorized)
		return
	case path == "/api/graphql" && json.NewDecoder(r.Body).Decode(&request) == nil:
		answer = g.graphQL(request.Query, request.Variables)
	case strings.HasPrefix(path, "/pulls/"):
		fmt.Fprintln(w, "+the diff")
		return
	case path == "/actions/runs":
		answer = object{"workflow_runs": []object{{"id": 77, "workflow_id": 1, "status": "completed"}}}
	case path == "/actions/workflows":
		answer = object{"workflows": []object{{"id": 1, "name": "CI"}}}
	default:
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(answer) // gh reports a broken answer.
}

var operationName = regexp.MustCompile(`(?:query|mutation)\s*(\w*)`)

func (g *gitHub) graphQL(query string, variables object) object {
	data := func(key string, value object) object { return object{"data": object{key: value}} }
	operation := operationName.FindStringSubmatch(query)[1]
	input, _ := variables["input"].(object)
	if input != nil {
		g.writes = append(g.writes, fmt.Sprint(operation, " ", input))
	}
	switch operation {
	case "RepositoryInfo":
		return data("repository", object{"id": "R", "name": "app", "owner": object{"login": "me"}, "defaultBranchRef": object{"name": "main"}, "viewerPermission": "WRITE"})
	case "PullRequestCreate":
		return data("createPullRequest", object{"pullRequest": g.addPull(fmt.Sprint(input["title"]), fmt.Sprint(input["headRefName"]), false)})
	case "CommentCreate":
		return data("addComment", object{"commentEdge": object{"node": object{"url": "https://127.0.0.1/comment"}}})
	case "PullRequestByNumber":
		if number, _ := variables["pr_number"].(float64); int(number) <= len(g.pulls) {
			return data("repository", object{"pullRequest": g.pulls[int(number)-1]})
		}
		return object{"errors": []object{{"message": "Could not resolve to a PullRequest"}}}
	case "PullRequestForBranch", "PullRequestList":
		nodes := []object{}
		for _, pull := range g.pulls {
			if head := variables["headRefName"]; head == nil || head == pull["headRefName"] {
				nodes = append(nodes, pull)
			}
		}
		return data("repository", object{"pullRequests": object{"nodes": nodes, "totalCount": len(nodes)}})
	case "IssueList":
		return data("repository", object{"hasIssuesEnabled": true, "issues": object{"nodes": []object{{"number": 40, "title": "An issue"}}}})
	}
	// The remaining queries are merges and gh's feature detection.
	return object{"data": object{}}
}
