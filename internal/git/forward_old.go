package git

import (
	"context"
	"io"
)

// Blobs is now the function OpenBlobs.
//
//go:fix inline
func (r Repo) Blobs(format Format) *Blobs {
	return OpenBlobs(r, format)
}

// EditTree is now the function EditTree.
//
//go:fix inline
func (r Repo) EditTree(ctx context.Context, commit string, files map[string]Version) (string, error) {
	return EditTree(ctx, r, commit, files)
}

// Commit is now the function CreateCommit.
//
//go:fix inline
func (r Repo) Commit(ctx context.Context, commit NewCommit) (string, error) {
	return CreateCommit(ctx, r, commit)
}

// Config is now the function ReadConfig.
//
//go:fix inline
func (r Repo) Config(ctx context.Context) (Config, error) {
	return ReadConfig(ctx, r)
}

// Describe is now the function DescribeCommits.
//
//go:fix inline
func (r Repo) Describe(ctx context.Context, limit int, input io.Reader, args ...string) ([]string, error) {
	return DescribeCommits(ctx, r, limit, input, args...)
}

// RunFilter is now the function RunFilter.
//
//go:fix inline
func (r Repo) RunFilter(ctx context.Context, line, path string, in io.Reader, out, messages io.Writer) error {
	return RunFilter(ctx, r, line, path, in, out, messages)
}

// FiltersOf is now the function FiltersOf.
//
//go:fix inline
func (r Repo) FiltersOf(ctx context.Context, paths []string) (map[string]string, error) {
	return FiltersOf(ctx, r, paths)
}

// StagedFiltersOf is now the function StagedFiltersOf.
//
//go:fix inline
func (r Repo) StagedFiltersOf(ctx context.Context, paths []string) (map[string]string, error) {
	return StagedFiltersOf(ctx, r, paths)
}

// FilesRunBy is now the function FilesRunBy.
//
//go:fix inline
func (r Repo) FilesRunBy(filter Filter, top string) []string {
	return FilesRunBy(r, filter, top)
}

// StartFilter is now the function StartFilter.
//
//go:fix inline
func (r Repo) StartFilter(ctx context.Context, line string, messages io.Writer) (*FilterProcess, error) {
	return StartFilter(ctx, r, line, messages)
}

// Index is now the function ReadIndex.
//
//go:fix inline
func (r Repo) Index(ctx context.Context, names ...string) ([]Entry, error) {
	return ReadIndex(ctx, r, names...)
}

// TreeEntries is now the function TreeEntries.
//
//go:fix inline
func (r Repo) TreeEntries(ctx context.Context, commit string, names ...string) ([]Entry, error) {
	return TreeEntries(ctx, r, commit, names...)
}

// MergeText is now the function MergeText.
//
//go:fix inline
func (r Repo) MergeText(ctx context.Context, ours, ancestor, theirs []byte) (merged []byte, clean bool, err error) {
	return MergeText(ctx, r, ours, ancestor, theirs)
}

// HashFiles is now the function HashFiles.
//
//go:fix inline
func (r Repo) HashFiles(ctx context.Context, paths []string, options ...string) ([]string, error) {
	return HashFiles(ctx, r, paths, options...)
}

// CommitTree is now the function CommitTree.
//
//go:fix inline
func (r Repo) CommitTree(ctx context.Context, tree, message string, parents ...string) (string, error) {
	return CommitTree(ctx, r, tree, message, parents...)
}

// PackObjects is now the function PackObjects.
//
//go:fix inline
func (r Repo) PackObjects(ctx context.Context, partial bool, wanted []string, out io.Writer, destination string) error {
	return PackObjects(ctx, r, partial, wanted, out, destination)
}

// CopyObjects is now the function CopyObjects.
//
//go:fix inline
func (r Repo) CopyObjects(ctx context.Context, to Repo, wanted, known []string) error {
	return CopyObjects(ctx, r, to, wanted, known)
}

// Refs is now the function ListRefs.
//
//go:fix inline
func (r Repo) Refs(ctx context.Context, args ...string) (map[string]string, error) {
	return ListRefs(ctx, r, args...)
}

// UpdateRefs is now the function UpdateRefs.
//
//go:fix inline
func (r Repo) UpdateRefs(ctx context.Context, lines ...string) error {
	return UpdateRefs(ctx, r, lines...)
}

// SetRefs is now the function SetRefs.
//
//go:fix inline
func (r Repo) SetRefs(ctx context.Context, refs map[string]string) error {
	return SetRefs(ctx, r, refs)
}

// IsAncestor is now the function IsAncestor.
//
//go:fix inline
func (r Repo) IsAncestor(ctx context.Context, commit, tip string) (bool, error) {
	return IsAncestor(ctx, r, commit, tip)
}

// Objects is now the function LookupObjects.
//
//go:fix inline
func (r Repo) Objects(ctx context.Context, names ...string) ([]Object, error) {
	return LookupObjects(ctx, r, names...)
}

// Resolve is now the function Resolve.
//
//go:fix inline
func (r Repo) Resolve(ctx context.Context, name string) (string, error) {
	return Resolve(ctx, r, name)
}

// Status is now the function Status.
//
//go:fix inline
func (r Repo) Status(ctx context.Context) ([]Change, error) {
	return Status(ctx, r)
}

// DiffTrees is now the function DiffTrees.
//
//go:fix inline
func (r Repo) DiffTrees(ctx context.Context, from, to string) ([]Delta, error) {
	return DiffTrees(ctx, r, from, to)
}

// DiffCommits is now the function DiffCommits.
//
//go:fix inline
func (r Repo) DiffCommits(ctx context.Context, lines []string) ([]Delta, error) {
	return DiffCommits(ctx, r, lines)
}

// Renames is now the function Renames.
//
//go:fix inline
func (r Repo) Renames(ctx context.Context, from, to string) (map[string]string, error) {
	return Renames(ctx, r, from, to)
}
