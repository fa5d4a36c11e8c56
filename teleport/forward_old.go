package teleport

import (
	"context"

	"agentbox/internal/git"
	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/link"
	"agentbox/internal/privatefile"
	"agentbox/internal/store"
	"agentbox/teleport/landing"
	"agentbox/teleport/relocate"
)

// AddPrivateBlobs is now landing.AddPrivateBlobs.
//
//go:fix inline
func AddPrivateBlobs(ctx context.Context, from git.Repo, to git.Repo, commonDir string, ids []string) error {
	return landing.AddPrivateBlobs(ctx, from, to, commonDir, ids)
}

// AutostashRef is now repoapi.AutostashRef.
//
//go:fix inline
const AutostashRef = repoapi.AutostashRef

// Branch is now landing.Branch.
//
//go:fix inline
type Branch = landing.Branch

// Carried is now repoapi.Carried.
//
//go:fix inline
const Carried = repoapi.Carried

// ClearQuarantine is now landing.ClearQuarantine.
//
//go:fix inline
func ClearQuarantine(repo store.Repo) error {
	return landing.ClearQuarantine(repo)
}

// Damaged is now landing.Damaged.
//
//go:fix inline
func Damaged(ctx context.Context, repo store.Repo) (bool, error) {
	return landing.Damaged(ctx, repo)
}

// Dependencies is now repoapi.Dependencies.
//
//go:fix inline
const Dependencies = repoapi.Dependencies

// DropsOthers is now landing.DropsOthers.
//
//go:fix inline
func DropsOthers(ctx context.Context, repo store.Repo, old string, commit string, limit int) (drops bool, described []string, err error) {
	return landing.DropsOthers(ctx, repo, old, commit, limit)
}

// EverLanded is now landing.DroppedRefs.
//
//go:fix inline
func EverLanded(ctx context.Context, repo store.Repo, kept map[string]string, others []string) (map[string]string, error) {
	return landing.DroppedRefs(ctx, repo, kept, others)
}

// Fetcher is now landing.Fetcher.
//
//go:fix inline
type Fetcher = landing.Fetcher

// FileReport is now repoapi.FileReport.
//
//go:fix inline
type FileReport = repoapi.FileReport

// Fingerprint is now landing.Fingerprint.
//
//go:fix inline
func Fingerprint(repo store.Repo) (fingerprint string, settled bool) {
	return landing.Fingerprint(repo)
}

// Holding is now repoapi.RepoWork.
//
//go:fix inline
type Holding = repoapi.RepoWork

// HostRef is now repoapi.HostRef.
//
//go:fix inline
const HostRef = repoapi.HostRef

// Inheritance is now repoapi.CheckpointPlan.
//
//go:fix inline
type Inheritance = repoapi.CheckpointPlan

// IsEnvFile is now privatefile.IsEnvFile.
//
//go:fix inline
func IsEnvFile(name string) bool {
	return privatefile.IsEnvFile(name)
}

// IsLanded is now landing.IsLanded.
//
//go:fix inline
func IsLanded(name string) bool {
	return landing.IsLanded(name)
}

// Locator is now relocate.Locator.
//
//go:fix inline
type Locator = relocate.Locator

// LooseFile is now repoapi.IgnoredFile.
//
//go:fix inline
type LooseFile = repoapi.IgnoredFile

// LooseFiles is now landing.IgnoredFiles.
//
//go:fix inline
func LooseFiles(ctx context.Context, client *link.Client, repo store.Repo) ([]repoapi.IgnoredFile, error) {
	return landing.IgnoredFiles(ctx, client, repo)
}

// Mark is now relocate.Mark.
//
//go:fix inline
func Mark(ctx context.Context, state store.Store, box store.Box) error {
	return relocate.Mark(ctx, state, box)
}

// MarkedBox is now relocate.MarkedBox.
//
//go:fix inline
func MarkedBox(repo store.Repo) string {
	return relocate.MarkedBox(repo)
}

// MaxIgnoredBytes is now repoapi.MaxIgnoredBytes.
//
//go:fix inline
const MaxIgnoredBytes = repoapi.MaxIgnoredBytes

// MaxIgnoredFiles is now repoapi.MaxIgnoredFiles.
//
//go:fix inline
const MaxIgnoredFiles = repoapi.MaxIgnoredFiles

// MaxNamed is now repoapi.MaxNamed.
//
//go:fix inline
const MaxNamed = repoapi.MaxNamed

// NewCommit is now repoapi.NewCommit.
//
//go:fix inline
type NewCommit = repoapi.NewCommit

// NoteOwn is now landing.RecordTips.
//
//go:fix inline
func NoteOwn(repo store.Repo, commits ...string) error {
	return landing.RecordTips(repo, commits...)
}

// Omission is now repoapi.Omission.
//
//go:fix inline
type Omission = repoapi.Omission

// Omissions is now landing.Omissions.
//
//go:fix inline
func Omissions(ctx context.Context, client *link.Client, box store.Box) ([]repoapi.Omission, error) {
	return landing.Omissions(ctx, client, box)
}

// OnRemotes is now git.OnRemotes.
//
//go:fix inline
func OnRemotes(ctx context.Context, repo git.Repo, commits []string) (bool, error) {
	return git.OnRemotes(ctx, repo, commits)
}

// OverLimit is now repoapi.OverLimit.
//
//go:fix inline
const OverLimit = repoapi.OverLimit

// OwnTips is now landing.RecordedTips.
//
//go:fix inline
func OwnTips(repo store.Repo) ([]string, error) {
	return landing.RecordedTips(repo)
}

// OwnerOnly is now privatefile.OwnerOnly.
//
//go:fix inline
func OwnerOnly(top string, name string) bool {
	return privatefile.OwnerOnly(top, name)
}

// Prefixed is now landing.Prefixed.
//
//go:fix inline
func Prefixed(prefix string, refs map[string]string) map[string]string {
	return landing.Prefixed(prefix, refs)
}

// PrivateBlobs is now landing.PrivateBlobs.
//
//go:fix inline
func PrivateBlobs(commonDir string) (map[string]bool, error) {
	return landing.PrivateBlobs(commonDir)
}

// ReadBranch is now landing.ReadBranch.
//
//go:fix inline
func ReadBranch(ctx context.Context, repo store.Repo) (landing.Branch, error) {
	return landing.ReadBranch(ctx, repo)
}

// Reason is now repoapi.Reason.
//
//go:fix inline
type Reason = repoapi.Reason

// Rebased is now relocate.Rebased.
//
//go:fix inline
func Rebased(path string, from string, to string) string {
	return relocate.Rebased(path, from, to)
}

// Release is now landing.Release.
//
//go:fix inline
func Release(ctx context.Context, repo store.Repo) (branchRemains bool, err error) {
	return landing.Release(ctx, repo)
}

// RemoveRefLocks is now landing.RemoveRefLocks.
//
//go:fix inline
func RemoveRefLocks(repo store.Repo, prefix string) error {
	return landing.RemoveRefLocks(repo, prefix)
}

// RestoredRepo is now repoapi.RestoredRepo.
//
//go:fix inline
type RestoredRepo = repoapi.RestoredRepo

// ResultRef is now landing.ResultRef.
//
//go:fix inline
func ResultRef(ctx context.Context, repo store.Repo) (string, error) {
	return landing.ResultRef(ctx, repo)
}

// SaveRequest is now repoapi.SaveRequest.
//
//go:fix inline
type SaveRequest = repoapi.SaveRequest

// SavedRefs is now landing.SavedRefs.
//
//go:fix inline
const SavedRefs = landing.SavedRefs

// Snapshot is now repoapi.Snapshot.
//
//go:fix inline
type Snapshot = repoapi.Snapshot

// StagedSubject is now repoapi.StagedSubject.
//
//go:fix inline
const StagedSubject = repoapi.StagedSubject

// StashRefs is now repoapi.StashRefs.
//
//go:fix inline
const StashRefs = repoapi.StashRefs

// Unfiltered is now repoapi.Unfiltered.
//
//go:fix inline
type Unfiltered = repoapi.Unfiltered

// Unpushed is now repoapi.Unpushed.
//
//go:fix inline
type Unpushed = repoapi.Unpushed

// UnpushedSubmodules is now landing.UnpushedSubmodules.
//
//go:fix inline
func UnpushedSubmodules(ctx context.Context, client *link.Client, repo store.Repo, commit string, remote string) ([]repoapi.Unpushed, error) {
	return landing.UnpushedSubmodules(ctx, client, repo, commit, remote)
}

// Unreadable is now repoapi.Unreadable.
//
//go:fix inline
const Unreadable = repoapi.Unreadable

// WithoutFiles is now privatefile.WithoutFiles.
//
//go:fix inline
func WithoutFiles(ctx context.Context, repo git.Repo, commit string, head string, private func(name string) bool) (string, error) {
	return privatefile.WithoutFiles(ctx, repo, commit, head, private)
}

// WorkRef is now repoapi.WorkRef.
//
//go:fix inline
const WorkRef = repoapi.WorkRef

// WorktreeRefs is now repoapi.WorktreeRefs.
//
//go:fix inline
const WorktreeRefs = repoapi.WorktreeRefs

// Freeze is now Store.
//
//go:fix inline
func (c *Capture) Freeze(file string) (*StoredCapture, error) { return c.Store(file) }
