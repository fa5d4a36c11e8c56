package web

import (
	"io"
	"mime"
	"net/http"
	"path"
	"strings"

	"agentbox/app"
	"agentbox/app/box"
	"agentbox/internal/text"
)

const (
	namesPerPage = 200
	maxUpload    = 1 << 30
)

type filesView struct {
	Path  string     `json:"path"`
	Files []box.File `json:"files"`
	Paging
}

// file is the path in the workspace that a request names.
func (r *request) file() string { return path.Clean("/" + r.URL.Query().Get("path"))[1:] }

func (s *Server) files(r *request) (any, error) {
	v := filesView{Path: r.file()}
	err := s.ifRunning(r, func(c *box.Connection) error {
		all, err := c.Files().List(r.Context(), v.Path)
		v.Files, v.Paging = pageOf(r, all, namesPerPage)
		return err
	})
	return v, err
}

// breadcrumbs lists the path of each folder from the top down to dir.
func breadcrumbs(dir string) (folders []string) {
	for name := range strings.FieldsFuncSeq(dir, func(r rune) bool { return r == '/' }) {
		if len(folders) > 0 {
			name = folders[len(folders)-1] + "/" + name
		}
		folders = append(folders, name)
	}
	return folders
}

// attachment is a response that a browser saves and never renders, since a box's HTML would run with this site's origin.
type attachment struct {
	http.ResponseWriter
	name    string
	started bool
}

func (a *attachment) Write(p []byte) (int, error) {
	if !a.started {
		a.started = true
		a.Header().Set("Content-Type", "application/octet-stream")
		a.Header().Set("Content-Security-Policy", "sandbox; default-src 'none'")
		a.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": text.Line(a.name)}))
	}
	return a.ResponseWriter.Write(p)
}

// serveAttachment breaks the connection if write fails midway, so that the browser does not take a partial file for a whole one.
func serveAttachment(w http.ResponseWriter, name string, write func(io.Writer) error) error {
	file := &attachment{ResponseWriter: w, name: name}
	err := write(file)
	if err != nil && file.started {
		panic(http.ErrAbortHandler)
	} else if err == nil {
		_, _ = file.Write(nil) // An empty file has its headers too.
	}
	return err
}

func (s *Server) download(w http.ResponseWriter, r *request) error {
	return s.ifRunning(r, func(c *box.Connection) error {
		return serveAttachment(w, path.Base(r.file()), func(out io.Writer) error { return c.Files().Read(r.Context(), r.file(), out) })
	})
}

func (s *Server) upload(r *request) (any, error) {
	if r.ContentLength < 0 || r.ContentLength > maxUpload || r.file() == "" {
		return nil, app.Invalidf("an upload needs a path, and a Content-Length of at most %s", text.Bytes(maxUpload))
	}
	err := s.App.Connect(r.Context(), r.report.Box, func(c *box.Connection) error {
		return c.Files().Write(r.Context(), r.file(), r.ContentLength, r.Body)
	})
	return outcome{Message: "Uploaded " + r.file() + "."}, err
}
