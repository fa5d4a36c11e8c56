package work

import (
	"context"
	"maps"
	"path"
	"slices"

	"agentbox/internal/archive"
	"agentbox/internal/git"
	"agentbox/internal/text"
	"agentbox/teleport/work/edit"
	"agentbox/teleport/work/filestate"
	"agentbox/teleport/work/journal"
)

// Change is a file that the box has changed and that differs on the host. Its JSON keys are public.
type Change struct {
	// Path is relative to the project.
	Path string `json:"path"`
	// Kind is added, modified or deleted.
	Kind string `json:"kind"`
	// Conflict is set when the file has changed on the host too.
	Conflict bool `json:"conflict,omitempty"`
	// ThrownAway is set when the box's version lacks uncommitted work of the user's. Conflict is then set too.
	ThrownAway bool `json:"thrownAway,omitempty"`
	// Blocked says why the file cannot be written, whatever the user answers.
	Blocked string `json:"blocked,omitempty"`

	repo *Repo
	disk filestate.Set
	// name is relative to the repository.
	name string
	// from is where the agent's change starts. result is what gets written: the box's version, or its merge with the host's.
	from, box, result git.Version
	// ifDiscarded replaces result if the user agrees to discard the work that the box has thrown away.
	ifDiscarded git.Version
	// content is that of an ignored file, which never enters git.
	content []byte
}

// pending holds the box's changes that the host's files lack.
type pending struct {
	changes []Change
	// heads holds each repository's HEAD at the time of the comparison.
	heads map[*Repo]git.Head
	// pointers names the submodules whose pointer the review shows as changed.
	pointers []string
}

// pending compares the box's files with those on the host. With merge set, it merges those that both have changed.
func (res *Result) pending(ctx context.Context, guard archive.Guard, merge bool) (pending, error) {
	p := pending{heads: map[*Repo]git.Head{}}
	for _, r := range res.Repos {
		err := r.compare(ctx, false, func(c *comparison) error {
			changes := findChanges(c, guard, merge)
			if err := r.checkCheckedOut(); err != nil && len(changes) > 0 {
				return err
			}
			p.changes = append(p.changes, changes...)
			p.pointers = append(p.pointers, c.repo.inProject(changedPointers(c))...)
			p.heads[r] = c.host.head
			return c.Blobs.Write(ctx)
		})
		if err != nil {
			return p, err
		}
	}
	return p, nil
}

func changedPointers(c *comparison) []string {
	return slices.DeleteFunc(c.start.diff(c.work), func(name string) bool {
		return c.work.at(name).Mode != git.ModeGitlink || c.isShownInside(name)
	})
}

func findChanges(c *comparison, guard archive.Guard, merge bool) (changes []Change) {
	applied := c.appliedVersions()
	names := slices.AppendSeq(c.start.diff(c.work), maps.Keys(applied))
	c.readRoot(names)
	for name, e := range c.userEdits {
		if c.work.at(name) != e.After {
			names = append(names, name)
		}
	}
	names = slices.DeleteFunc(text.Unique(names), c.isIgnoredOrStashed)

	expected := c.start.clone()
	for name, file := range applied {
		expected.set(name, file.Box)
	}
	d := c.readDisk(slices.DeleteFunc(slices.Clone(names), func(name string) bool { return guard.Refuses(c.repo.WorkTree, name) != "" }), expected)
	for _, name := range names {
		change := Change{Path: path.Join(c.repo.Path, name), Blocked: guard.Refuses(c.repo.WorkTree, name), repo: c.repo, disk: d, name: name}
		change.from = filestate.AsFile(c.start.at(name))
		change.box = filestate.AsFile(c.work.at(name))
		if d.Has(name, change.box) {
			continue
		}
		resolveChange(c, &change, applied, merge)
		if change.Conflict || change.ThrownAway || change.result != d.Version(name) {
			changes = append(changes, change)
		}
	}
	return changes
}

// resolveChange decides what to write for one file.
func resolveChange(c *comparison, change *Change, applied map[string]appliedFile, merge bool) {
	name := change.name
	host := change.disk.Version(name)
	last, wasApplied := applied[name]
	ancestor := change.from
	if wasApplied && last.From == change.from && c.hasSomeOf(last, host) {
		ancestor = last.Box
	}
	switch {
	case change.box == ancestor:
		change.result = host
	case change.disk.Has(name, ancestor), wasApplied && change.disk.Has(name, last.Box) && keepsUserWork(c, name, host, change.box):
		change.result = change.box
	case merge:
		var clean bool
		change.result, clean = mergeWithHost(c, name, ancestor, host, change.box)
		change.Conflict = !clean
	default:
		change.result = host
		change.Conflict = true
	}

	change.ifDiscarded = c.withoutThrownAway(name, change.result)
	if host.Exists() && !change.result.Exists() && c.deletesUserWork(name) {
		change.result = host
	}
	change.ThrownAway = change.ifDiscarded != change.result
	change.Kind = kindOf(host.Exists(), change.box.Exists())
}

// keepsUserWork reports whether the box's version has all of the user's uncommitted work that the host's does.
func keepsUserWork(c *comparison, name string, host, box git.Version) bool {
	e, edited := c.userEdits[name]
	return !edited || e.Transfer(host, box, edit.Never) == box && !c.stashed[name]
}

func mergeWithHost(c *comparison, name string, ancestor, host, box git.Version) (_ git.Version, clean bool) {
	merged, clean := c.Merge(ancestor, host, box)
	e, edited := c.userEdits[name]
	if clean || !edited || ancestor != c.start.at(name) {
		return merged, clean
	}
	// The user may have discarded their own lines, next to which the agent has worked.
	onHost := e.In(host)
	inBox := e.In(box)
	stillMatters := func(part int) bool { return onHost.Parts[part] != edit.Absent || inBox.Parts[part] == edit.Altered }
	if !host.Exists() || onHost.Any(stillMatters) {
		return host, false
	}
	return c.Merge(e.In(ancestor).Without(edit.Always), host, inBox.Without(edit.Always))
}

func kindOf(onHost, inBox bool) string {
	switch {
	case !inBox:
		return "deleted"
	case !onHost:
		return "added"
	}
	return "modified"
}

// markObstacles sets Blocked on each new file whose name is taken on the host by something that stays. leaves reports
// whether a change deletes its file.
func markObstacles(changes []Change, leaves func(Change) bool) {
	leaving := map[*Repo]map[string]bool{}
	for _, change := range changes {
		if leaving[change.repo] == nil {
			leaving[change.repo] = map[string]bool{}
		}
		if change.Blocked == "" && leaves(change) {
			leaving[change.repo][filestate.Fold(change.name)] = true
		}
	}
	for i, change := range changes {
		if change.Kind != "added" || change.Blocked != "" {
			continue
		}
		if obstacle := change.disk.Obstacle(change.name, leaving[change.repo]); obstacle != "" {
			changes[i].Blocked = path.Join(change.repo.Path, obstacle) + " is in its way"
		}
	}
}

// planChanges plans the changes as uncommitted edits. The index does not change.
func (res *Result) planChanges(ctx context.Context, command string, changes []Change, heads map[*Repo]git.Head) (*journal.Journal, error) {
	j := journal.New(command, res.Box)
	for _, r := range res.Repos {
		k := journal.NewCheckout(r.Repo, r.git, r.format, heads[r])
		private := text.SetOf(r.Private)
		var written []appliedFile
		for _, change := range changes {
			if change.repo != r {
				continue
			}
			k.AddFile(change.name, change.disk.States[change.name], journal.Source{Version: change.result, Content: change.content, Private: private[change.name]})
			if change.content == nil {
				written = append(written, appliedFile{Name: text.Exact(change.name), From: change.from, Box: change.box})
			}
		}
		if len(k.Files) == 0 {
			continue
		}
		note, err := r.recordApplied(ctx, written)
		if err != nil {
			return nil, err
		}
		j.Checkouts = append(j.Checkouts, k)
		j.Notes = append(j.Notes, note)
	}
	return j, nil
}
