package box

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"agentbox/internal/archive"
	"agentbox/internal/guestapi"
	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/link"
	"agentbox/internal/store"
	"agentbox/internal/text"
	"agentbox/schema"
	"agentbox/teleport/landing"
	"agentbox/teleport/work"
)

// Files reads, writes and copies the box's files.
type Files struct{ conn *Connection }

// Files reads, writes and copies the box's files.
func (c *Connection) Files() Files { return Files{conn: c} }

const projectFile = link.Workspace + "/" + schema.FileName

// File is an entry of a folder in a box. Its JSON keys are public, and must not change.
type File struct {
	Name   string `json:"name"`
	Folder bool   `json:"folder"`
	Size   int64  `json:"size"`
}

func inWorkspace(name string) string { return path.Join(link.Workspace, path.Clean("/"+name)) }

// List reads a folder of the workspace, with its folders first.
func (f Files) List(ctx context.Context, dir string) ([]File, error) {
	find := []string{"find", inWorkspace(dir) + "/", "-mindepth", "1", "-maxdepth", "1", "-printf", `%Y/%s/%f\0`}
	listing, err := f.conn.output(ctx, link.Command{Args: find})
	if len(listing) == maxOutput {
		return nil, fmt.Errorf("%s has too many files to list", inWorkspace(dir))
	}
	files := []File{}
	for record := range strings.SplitSeq(string(listing), "\x00") {
		if fields := strings.Split(record, "/"); len(fields) == 3 {
			size, _ := strconv.ParseInt(fields[1], 10, 64) // The box is untrusted. An invalid size is shown as 0.
			files = append(files, File{Name: fields[2], Folder: fields[0] == "d", Size: size})
		}
	}
	rank := map[bool]int{true: 0, false: 1}
	slices.SortFunc(files, func(a, b File) int { return cmp.Or(rank[a.Folder]-rank[b.Folder], strings.Compare(a.Name, b.Name)) })
	return files, f.explain(ctx, dir, directory, err)
}

// Errors about a path of the workspace.
var (
	// ErrNoFile means that the path does not exist.
	ErrNoFile = errors.New("there is no such file or folder")
	// ErrWrongType means that the path is a folder where a file is needed, or the reverse.
	ErrWrongType = errors.New("it is not a")
)

// fileType is what an operation needs a path to be.
type fileType struct {
	name string
	// test is the option of test(1) that holds for it.
	test string
}

var (
	regularFile = fileType{name: "regular file", test: "-f"}
	directory   = fileType{name: "folder", test: "-d"}
)

// explain replaces a failure with ErrNoFile or ErrWrongType, if the path is not what was needed.
func (f Files) explain(ctx context.Context, name string, needed fileType, failure error) error {
	if failure == nil {
		return nil
	}
	const script = `[ -e "$0" ] || exit 3; [ "$1" "$0" ] || exit 4`
	code, err := f.conn.Client.Run(ctx, link.Command{Args: []string{"bash", "-c", script, inWorkspace(name), needed.test}}, nil, io.Discard, io.Discard)
	switch {
	case err == nil && code == 3:
		return fmt.Errorf("%s in box %s: %w", inWorkspace(name), f.conn.Box.Name, ErrNoFile)
	case err == nil && code == 4:
		return fmt.Errorf("%s in box %s: %w %s", inWorkspace(name), f.conn.Box.Name, ErrWrongType, needed.name)
	}
	return failure
}

// Read copies a regular file of the workspace to out.
func (f Files) Read(ctx context.Context, name string, out io.Writer) error {
	const script = `[ -f "$0" ] || { echo "$0 is not a file" >&2; exit 1; }; exec cat "$0"`
	err := f.conn.run(ctx, link.Command{Args: []string{"bash", "-c", script, inWorkspace(name)}}, nil, out)
	return f.explain(ctx, name, regularFile, err)
}

// Write replaces a file of the workspace once all size bytes of the new one have arrived.
func (f Files) Write(ctx context.Context, name string, size int64, content io.Reader) error {
	const script = `set -e; mkdir -p "${0%/*}"; new=${0%/*}/.arriving-$$; trap 'rm -f "$new"' EXIT
		cat >"$new"; [ "$(wc -c <"$new")" = "$1" ] || { echo "the upload of $0 was incomplete" >&2; exit 1; }
		[ ! -f "$0" ] || chmod --reference="$0" "$new"; mv -fT "$new" "$0"`
	err := f.conn.run(ctx, link.Command{Args: []string{"bash", "-c", script, inWorkspace(name), fmt.Sprint(size)}}, content, nil)
	if explained := f.explain(ctx, name, regularFile, err); errors.Is(explained, ErrWrongType) {
		return explained
	}
	return err
}

// Put writes a file in the box, and replaces any file or folder of that name.
func (f Files) Put(ctx context.Context, path string, content []byte) error {
	script := `mkdir -p "${0%/*}" && rm -rf "$0" && cat >"$0"`
	return f.conn.run(ctx, link.Command{Args: []string{"bash", "-c", script, path}}, bytes.NewReader(content), nil)
}

// PutProjectFile writes agentbox.yaml in the box, and reloads its tasks and services.
func (f Files) PutProjectFile(ctx context.Context, content []byte) error {
	if err := f.Put(ctx, projectFile, content); err != nil {
		return err
	}
	return f.conn.Services().Reload(ctx)
}

// inBox makes a path in the box absolute. It keeps a final slash or dot, which changes what a copy does.
func inBox(path string) []byte {
	if rest, ok := strings.CutPrefix(path+"/", "~/"); ok {
		return []byte(strings.TrimSuffix(link.Home+"/"+rest, "/"))
	} else if strings.HasPrefix(path, "/") {
		return []byte(path)
	}
	return []byte(link.Workspace + "/" + path)
}

// CopyOut copies a file or folder from the box to the host, as `docker cp` does.
func (f Files) CopyOut(ctx context.Context, source, destination string, followLink bool) error {
	request := guestapi.Copy{Source: inBox(source), FollowLink: followLink}
	_, err := guestapi.CopyOut.Stream(ctx, f.conn.Client, request, func(stream io.ReadWriteCloser) error {
		return archive.Unpack(bufio.NewReader(stream), archive.Destination{
			Path: destination, Source: string(request.Source), Guard: work.Guard(f.conn.host.Store, f.conn.Box),
			Skipped: func(name, reason string) { f.conn.host.Notice("Left out %s: %s.", text.Line(name), reason) },
		})
	})
	return err
}

// CopyIn copies a file or folder from the host to the box, as `docker cp` does.
func (f Files) CopyIn(ctx context.Context, source, destination string, followLink bool) error {
	request := guestapi.Copy{Source: []byte(source), Destination: inBox(destination)}
	_, err := os.Lstat(source)
	if err == nil && followLink {
		source, err = filepath.EvalSymlinks(source)
	}
	if err != nil {
		return err
	}
	_, err = guestapi.CopyIn.Stream(ctx, f.conn.Client, request, func(stream io.ReadWriteCloser) error {
		buffered := bufio.NewWriter(stream)
		if err := archive.Pack(buffered, source, nil); err != nil {
			return err
		}
		return buffered.Flush()
	})
	return err
}

// Ignored reads the env files and the agentbox.yaml that git ignores in one of the box's repositories.
func (f Files) Ignored(ctx context.Context, repo store.Repo) ([]repoapi.IgnoredFile, error) {
	return landing.IgnoredFiles(ctx, f.conn.Client, repo)
}
