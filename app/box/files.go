package box

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"agentbox/internal/link"
	"agentbox/schema"
)

// Files reads, writes and copies the box's files.
type Files struct{ conn *Connection }

// Files reads, writes and copies the box's files.
func (c *Connection) Files() Files { return Files{conn: c} }

const projectFile = link.Workspace + "/" + schema.FileName

// File is an entry of a folder in a box. Its JSON keys are a promise.
type File struct {
	Name   string `json:"name"`
	Folder bool   `json:"folder"`
	Size   int64  `json:"size"`
}

func inWorkspace(name string) string { return path.Join(link.Workspace, path.Clean("/"+name)) }

// List reads a folder of the workspace, with its folders first.
func (f Files) List(ctx context.Context, dir string) ([]File, error) {
	var listing capped
	err := f.conn.run(ctx, link.Command{Args: []string{"find", inWorkspace(dir) + "/", "-mindepth", "1", "-maxdepth", "1", "-printf", `%Y/%s/%f\0`}}, nil, &listing)
	if len(listing.content) == maxCaptured {
		return nil, fmt.Errorf("%s has too many files to list", inWorkspace(dir))
	}
	files := []File{}
	for record := range strings.SplitSeq(string(listing.content), "\x00") {
		if fields := strings.Split(record, "/"); len(fields) == 3 {
			size, _ := strconv.ParseInt(fields[1], 10, 64) // A box can say anything.
			files = append(files, File{Name: fields[2], Folder: fields[0] == "d", Size: size})
		}
	}
	kind := map[bool]int{false: 1}
	slices.SortFunc(files, func(a, b File) int { return cmp.Or(kind[a.Folder]-kind[b.Folder], strings.Compare(a.Name, b.Name)) })
	return files, err
}

// Read copies a regular file of the workspace to out.
func (f Files) Read(ctx context.Context, name string, out io.Writer) error {
	const script = `[ -f "$0" ] || { echo "$0 is not a file" >&2; exit 1; }; exec cat "$0"`
	return f.conn.run(ctx, link.Command{Args: []string{"bash", "-c", script, inWorkspace(name)}}, nil, out)
}

// Write replaces a file of the workspace once all size bytes of the new one have arrived.
func (f Files) Write(ctx context.Context, name string, size int64, content io.Reader) error {
	const script = `set -e; mkdir -p "${0%/*}"; new=${0%/*}/.arriving-$$; trap 'rm -f "$new"' EXIT
		cat >"$new"; [ "$(wc -c <"$new")" = "$1" ]; [ ! -f "$0" ] || chmod --reference="$0" "$new"; mv -fT "$new" "$0"`
	return f.conn.run(ctx, link.Command{Args: []string{"bash", "-c", script, inWorkspace(name), fmt.Sprint(size)}}, content, nil)
}

// Put writes a file in the box, in place of whatever has its name.
func (f Files) Put(ctx context.Context, path string, content []byte) error {
	script := `mkdir -p "${0%/*}" && rm -rf "$0" && cat >"$0"`
	return f.conn.run(ctx, link.Command{Args: []string{"bash", "-c", script, path}}, bytes.NewReader(content), nil)
}

// PutProjectFile writes agentbox.yaml in the box, and has it take effect.
func (f Files) PutProjectFile(ctx context.Context, content []byte) error {
	if err := f.Put(ctx, projectFile, content); err != nil {
		return err
	}
	return f.conn.Services().Reload(ctx)
}

// ProjectFile reads the box's agentbox.yaml.
func (f Files) ProjectFile(ctx context.Context) ([]byte, error) {
	var file capped
	err := f.conn.run(ctx, link.Command{Args: []string{"cat", projectFile}}, nil, &file)
	return file.content, err
}
