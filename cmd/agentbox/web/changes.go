package web

import (
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"

	"agentbox/app"
	"agentbox/internal/text"
	"agentbox/teleport/work"
)

const (
	filesPerPage = 25
	// maxPatch limits each patch on a page, and maxSinglePatch that of a file that is requested alone.
	maxPatch       = 32 << 10
	maxSinglePatch = 1 << 20
)

type changesView struct {
	// State identifies these changes. An action that names it fails if the box has changed since.
	State   string      `json:"state"`
	Notes   []string    `json:"notes"`
	Files   []filePatch `json:"files"`
	Added   int         `json:"added"`
	Removed int         `json:"removed"`
	Paging
	// Parts are the other changes in the box's commits, such as the user's own uncommitted work.
	Parts []partView `json:"parts"`
}

// partView names all its files, and has the patches of one page of them.
type partView struct {
	Kind  string      `json:"kind"`
	Label string      `json:"label"`
	Names []string    `json:"names"`
	Files []filePatch `json:"files"`
}

type filePatch struct {
	work.ChangedFile
	Patch string `json:"patch"`
	Cut   bool   `json:"cut,omitempty"`
	// Whole is the address of the page with this file alone.
	Whole string `json:"-"`
}

func (s *Server) changes(r *request) (any, error) {
	var v changesView
	err := s.App.Work.Changes(r.Context(), r.report.Box, func(review work.Review) (err error) {
		v, err = r.viewOf(review)
		return err
	})
	return v, err
}

func (r *request) viewOf(review work.Review) (changesView, error) {
	v := changesView{State: review.State, Notes: append([]string{}, review.Warnings()...), Parts: []partView{}}
	files, err := r.filesOf(review.Changes)
	if err != nil {
		return v, err
	}
	for _, file := range files {
		v.Added += file.Added
		v.Removed += file.Removed
	}
	files, v.Paging = pageOf(r, files, filesPerPage)
	if v.Files, err = r.patchesOf(files); err != nil {
		return v, err
	}
	for _, part := range review.Parts {
		if files, err = r.filesOf(part); err != nil {
			return v, err
		}
		patches, err := r.patchesOf(files[:min(len(files), filesPerPage)])
		if err != nil {
			return v, err
		}
		v.Parts = append(v.Parts, partView{Kind: part.Kind, Label: part.Label, Names: part.Names, Files: patches})
	}
	return v, nil
}

// filesOf lists a part's files, or the one that is asked for.
func (r *request) filesOf(part work.Part) ([]work.ChangedFile, error) {
	files, err := part.Files(r.Context())
	if only := r.FormValue("file"); only != "" {
		files = slices.DeleteFunc(files, func(f work.ChangedFile) bool { return f.Path != only })
	}
	return files, err
}

func (r *request) patchesOf(files []work.ChangedFile) ([]filePatch, error) {
	var limit int64 = maxPatch
	if r.FormValue("file") != "" {
		limit = maxSinglePatch
	}
	patches := []filePatch{}
	for _, file := range files {
		patch, cut, err := app.Head(limit, func(out io.Writer) error { return file.Patch(r.Context(), out) })
		if err != nil {
			return nil, err
		}
		whole := "/boxes/" + r.report.ID + "/changes?file=" + url.QueryEscape(file.Path)
		patches = append(patches, filePatch{ChangedFile: file, Patch: patch, Cut: cut, Whole: whole})
	}
	return patches, nil
}

// patchLine is one line of a patch. Number is its line in the new file, or in the old one if it was removed.
type patchLine struct {
	Kind, Text string
	Number     int
}

func patchLines(patch string) (lines []patchLine) {
	var before, after int
	inHunk := false
	for line := range strings.Lines(patch) {
		shown := text.Block(strings.TrimSuffix(line, "\n"))
		inHunk = line[0] == '@' || inHunk && line[0] != 'd'
		showsMode := strings.Contains(line, " mode ") && !strings.Contains(line, "100644") && !strings.HasPrefix(line, "diff ")
		switch {
		case !inHunk && showsMode, inHunk && line[0] == '\\':
			lines = append(lines, patchLine{Kind: "note", Text: shown})
		case !inHunk:
		case line[0] == '@':
			starts := strings.Fields(line)
			_, _ = fmt.Sscanf(starts[1], "-%d", &before) // Git wrote this hunk header, so it is well formed.
			_, _ = fmt.Sscanf(starts[2], "+%d", &after)
			lines = append(lines, patchLine{Kind: "note", Text: shown})
		case line[0] == '-':
			lines = append(lines, patchLine{Kind: "removed", Text: shown, Number: before})
			before++
		case line[0] == '+':
			lines = append(lines, patchLine{Kind: "added", Text: shown, Number: after})
			after++
		default:
			lines = append(lines, patchLine{Kind: "kept", Text: shown, Number: after})
			before++
			after++
		}
	}
	return lines
}
