package web

import (
	"fmt"
	"io"
	"mime"
	"net/http"
	"path"
	"strings"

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
	return look(r, func(c *box.Connection) (v filesView, err error) {
		all, err := c.ListFiles(r.Context(), r.file())
		v.Path = r.file()
		v.Files, v.Paging = pageOf(r, all, namesPerPage)
		return v, err
	})
}

// crumbs lists the folders that lead to one.
func crumbs(dir string) (folders []string) {
	for name := range strings.FieldsFuncSeq(dir, func(r rune) bool { return r == '/' }) {
		if len(folders) > 0 {
			name = folders[len(folders)-1] + "/" + name
		}
		folders = append(folders, name)
	}
	return folders
}

// attachment is an answer that a browser saves and never shows, since a box's page would run as ours.
type attachment struct {
	http.ResponseWriter
	name  string
	begun bool
}

func (a *attachment) Write(p []byte) (int, error) {
	if !a.begun {
		a.begun = true
		a.Header().Set("Content-Type", "application/octet-stream")
		a.Header().Set("Content-Security-Policy", "sandbox; default-src 'none'")
		a.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": text.Line(a.name)}))
	}
	return a.ResponseWriter.Write(p)
}

// serveAttachment breaks the connection if write fails midway, so that no part passes for the whole.
func serveAttachment(w http.ResponseWriter, name string, write func(io.Writer) error) error {
	file := &attachment{ResponseWriter: w, name: name}
	err := write(file)
	if err != nil && file.begun {
		panic(http.ErrAbortHandler)
	} else if err == nil {
		_, _ = file.Write(nil) // An empty file has its headers too.
	}
	return err
}

func (s *Server) download(w http.ResponseWriter, r *request) error {
	_, err := look(r, func(c *box.Connection) (any, error) {
		return nil, serveAttachment(w, path.Base(r.file()), func(out io.Writer) error { return c.ReadFile(r.Context(), r.file(), out) })
	})
	return err
}

func (s *Server) upload(r *request) (any, error) {
	if r.ContentLength < 0 || r.ContentLength > maxUpload || r.file() == "" {
		return nil, badRequest(fmt.Errorf("an upload has a path, and a stated length of at most %s", text.Bytes(maxUpload)))
	}
	return wake(r, func(c *box.Connection) (outcome, error) {
		return said(c.WriteFile(r.Context(), r.file(), r.ContentLength, r.Body), "Uploaded %s.", r.file())
	})
}
