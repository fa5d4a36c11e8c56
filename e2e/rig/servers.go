package rig

import (
	"bytes"
	"crypto/rand"
	"io"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"

	"agentbox/e2e/rig/mockmodel"
)

// MadeUp returns a new secret that is valid nowhere, and easy to search for.
func MadeUp(kind string) string {
	return "made-up-" + kind + "-" + rand.Text()
}

// Model is a scripted model on loopback.
type Model struct {
	*mockmodel.Server
	URL string
	// Key is the user's API key. The server records keys, but does not check them.
	Key string
}

// ServeModel starts a scripted model, and gives the user its address and a key for both APIs.
func (w *World) ServeModel() *Model {
	handler := &mockmodel.Server{}
	model := &Model{Server: handler, URL: w.serve(handler), Key: MadeUp("key")}
	w.Setenv("ANTHROPIC_BASE_URL", model.URL)
	w.Setenv("ANTHROPIC_API_KEY", model.Key)
	w.Setenv("OPENAI_BASE_URL", model.URL+"/v1")
	w.Setenv("OPENAI_API_KEY", model.Key)
	return model
}

func (w *World) serve(handler http.Handler) (url string) {
	server := httptest.NewServer(handler)
	w.t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server.URL
}

// GitServer hosts bare repositories for a world's user.
type GitServer struct {
	// URL is the start of every repository's address, and Dir is where they lie.
	URL string
	Dir Dir
	// Secret is the token, or a line of the private key, that lets the user in.
	Secret string
}

// Publish makes a bare copy of a project on the server, sets it as the project's origin, and returns it.
func (s *GitServer) Publish(project Dir, name string) Dir {
	s.Dir.w.t.Helper()
	s.Dir.Run("git", "init", "-q", "--bare", name+".git")
	project.Run("git", "remote", "add", "origin", s.URL+"/"+name+".git")
	project.Run("git", "push", "-q", "-u", "origin", "HEAD")
	return s.Dir.Sub(name + ".git")
}

// ServeGitByPath returns a server that is only a folder on the user's disk.
func (w *World) ServeGitByPath() *GitServer {
	w.t.Helper()
	dir := w.Root.Mkdir("path-remotes")
	return &GitServer{URL: dir.Path, Dir: dir}
}

// ServeGitOverHTTP starts git's smart HTTP behind basic authentication, for reading and writing
// alike. The user gets a credential helper that knows the token.
func (w *World) ServeGitOverHTTP() *GitServer {
	w.t.Helper()
	git, err := w.lookPath("git")
	if err != nil {
		w.t.Fatalf("%v", err)
	}
	dir := w.Root.Mkdir("http-remotes")
	token := MadeUp("token")
	backend := &cgi.Handler{Path: git, Args: []string{"http-backend"}, Dir: dir.Path, Env: []string{
		"GIT_PROJECT_ROOT=" + dir.Path, "GIT_HTTP_EXPORT_ALL=1", "GIT_CONFIG_NOSYSTEM=1", "REMOTE_USER=me",
	}}
	url := w.serve(requireToken(token, withLength(backend)))
	helper := "!f() { echo username=me; echo password=" + token + "; }; f"
	w.Home.Run("git", "config", "--global", "credential."+url+".helper", helper)
	return &GitServer{URL: url, Dir: dir, Secret: token}
}

func requireToken(token string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != token {
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			http.Error(w, "who are you?", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// withLength reads a body ahead, since git sends a large push in chunks and CGI needs its length.
func withLength(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		r.ContentLength = int64(len(body))
		r.TransferEncoding = nil
		next.ServeHTTP(w, r)
	})
}
