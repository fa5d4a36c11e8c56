package web

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"agentbox/internal/fleet"
	"agentbox/internal/text"
	"agentbox/teleport"
)

const (
	filesPerPage = 25
	// A patch is cut at maxPatch among others, and at maxLonePatch when its file is asked for alone.
	maxPatch, maxLonePatch = 32 << 10, 1 << 20
)

type changesView struct {
	Files   []patched `json:"files"`
	Added   int       `json:"added"`
	Removed int       `json:"removed"`
	Paging
}

type patched struct {
	teleport.ChangedFile
	Patch string `json:"patch"`
	Cut   bool   `json:"cut,omitempty"`
}

func (s *Server) changes(r *request) (any, error) {
	files, err := s.Fleet.ChangedFiles(r.Context(), r.report.Box)
	if err != nil {
		return nil, err
	}
	v, limit := changesView{Files: []patched{}}, maxPatch
	if only := r.FormValue("file"); only != "" {
		files, limit = slices.DeleteFunc(files, func(f teleport.ChangedFile) bool { return f.Path != only }), maxLonePatch
	}
	for _, file := range files {
		v.Added, v.Removed = v.Added+file.Added, v.Removed+file.Removed
	}
	files, v.Paging = pageOf(r, files, filesPerPage)
	for _, file := range files {
		patch, cut, err := fleet.Head(limit, func(out io.Writer) error { return file.Patch(r.Context(), out) })
		if err != nil {
			return nil, err
		}
		v.Files = append(v.Files, patched{file, patch, cut})
	}
	return v, nil
}

// patchLine has its number in the new file, or in the old one if it was removed.
type patchLine struct {
	Kind, Text string
	Number     int
}

func patchLines(patch string) (lines []patchLine) {
	var before, after int
	inHunk := false
	for line := range strings.Lines(patch) {
		shown := text.Block(strings.TrimSuffix(line, "\n"))
		switch inHunk = line[0] == '@' || inHunk && line[0] != 'd'; {
		case !inHunk && strings.Contains(line, " mode ") && !strings.Contains(line, "100644") && !strings.HasPrefix(line, "diff "), inHunk && line[0] == '\\':
			lines = append(lines, patchLine{"note", shown, 0})
		case !inHunk:
		case line[0] == '@':
			starts := strings.Fields(line)
			_, _ = fmt.Sscanf(starts[1], "-%d", &before) // Git wrote this line.
			_, _ = fmt.Sscanf(starts[2], "+%d", &after)
			lines = append(lines, patchLine{"note", shown, 0})
		case line[0] == '-':
			lines, before = append(lines, patchLine{"removed", shown, before}), before+1
		case line[0] == '+':
			lines, after = append(lines, patchLine{"added", shown, after}), after+1
		default:
			lines, before, after = append(lines, patchLine{"kept", shown, after}), before+1, after+1
		}
	}
	return lines
}
