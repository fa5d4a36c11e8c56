package work

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/store"
	"agentbox/internal/text"
	"agentbox/teleport/work/edit"
	"agentbox/teleport/work/filestate"
)

// This file writes the notes of a review: what the user should know and the patch does not show.

// reviewNotes returns the notes for one repository. userWork is the result of committedUserWork.
func reviewNotes(c *comparison, userWork tree) (notes []string) {
	note := func(format string, names []string) { notes = c.repo.appendNote(notes, format, names) }
	unencrypted, err := c.repo.unencrypted(c.ctx, c.treeish(c.start), c.repo.Work)
	c.Fail(err)
	note("The box has %s NOT ENCRYPTED, though your git filter would encrypt them.", unencrypted)
	note("The agent has changed the same lines as you in %s. A commit of its changes will hold your uncommitted lines there too.", overlappingEdits(c))
	note("The agent has moved %s, which you have not committed. A commit of its changes will hold your lines too.",
		slices.DeleteFunc(c.userFiles(), func(name string) bool { return !c.movesNewFile(name) }))
	note("The agent has added to %s, which you have not committed. A commit of its changes will hold only its own lines.", extendedNewFiles(c))
	if c.repo.adoptsUserWork {
		notes = append(notes, fmt.Sprintf("The checkout that %s came from is gone, so your uncommitted work from there counts as the box's.", c.repo.BoxDir()))
	}
	if c.repo.Rebasing {
		notes = append(notes, fmt.Sprintf("The box is in the middle of a rebase in %s.", c.repo.BoxDir()))
	}
	note("The box has not resolved its conflicts in %s.", text.Convert[string](c.repo.Unresolved))

	// Only the files that these two notes could be about are read from the disk.
	committed := c.shared.diff(userWork)
	changedInBox := slices.DeleteFunc(c.userFiles(), func(name string) bool {
		return c.work.at(c.userEdits[name].inBox) == c.userEdits[name].After && !slices.Contains(committed, name)
	})
	disk := c.readDisk(changedInBox, c.start)
	note("You have since discarded your work on %s here. A merge or a push brings it back.",
		slices.DeleteFunc(committed, func(name string) bool { return !c.discardedOnHost(name, userWork, disk.Version(name)) }))
	note("The box has thrown away your uncommitted work on %s. It stays here unless you say otherwise.",
		slices.DeleteFunc(changedInBox, func(name string) bool { return !c.throwsAway(name, disk.Version(name)) }))
	note("The box no longer tracks %s. The files stay here.",
		slices.DeleteFunc(c.shared.diff(c.work), func(name string) bool { return !c.isIgnoredOrStashed(name) }))
	note("The box has stashed changes to %s. They are not shown, and stay in the box.",
		slices.DeleteFunc(text.Convert[string](c.repo.Stashed), c.hasUserEdit))
	note("The box has dropped changes to %s that you have applied. The next apply reverts them.", droppedAfterApply(c))
	note("The box has rewritten or dropped commits that you have, and lacks their changes to %s. Those changes stay here.", lostInRewrite(c))

	if all, unpublished := c.otherCommits(); all > 0 {
		note := fmt.Sprintf("A merge into %s would also bring %s that the box did not make, not shown here.", c.host.head, text.Count(all, "commit"))
		if unpublished > 0 {
			note += fmt.Sprintf(" It asks first about the %d that the box started from.", unpublished)
		} else if pulled := pulledForOtherBranch(c); pulled > 0 {
			note += fmt.Sprintf(" It asks first about the %d that the box has pulled.", pulled)
		}
		notes = append(notes, note)
	}
	return notes
}

// appendNote appends a note about some of the repository's files, if there are any.
func (r *Repo) appendNote(notes []string, format string, names []string) []string {
	if len(names) == 0 {
		return notes
	}
	return append(notes, fmt.Sprintf(format, text.Some(r.inProject(names), maxNamed)))
}

// throwsAway reports whether the box's files lack uncommitted work that this version on the host has.
func (c *comparison) throwsAway(name string, v git.Version) bool {
	return c.withoutThrownAway(name, v) != v || v.Exists() && c.deletesUserWork(name) && !c.isIgnoredOrStashed(name)
}

// droppedAfterApply lists the files in which the host has applied changes that the box no longer has.
func droppedAfterApply(c *comparison) []string {
	applied := c.appliedVersions()
	names := slices.Sorted(maps.Keys(applied))
	c.readRoot(names)
	names = slices.DeleteFunc(names, func(name string) bool {
		last := applied[name]
		return filestate.AsFile(c.work.at(name)) == last.Box || filestate.AsFile(c.start.at(name)) != last.From || c.isIgnoredOrStashed(name)
	})
	disk := c.readDisk(names, c.start)
	return slices.DeleteFunc(names, func(name string) bool {
		return !c.Edit(applied[name].From, applied[name].Box).IsLost(disk.Version(name), c.work.at(name))
	})
}

// lostInRewrite lists the files with changes that the host has committed, and that the box lost by rewriting or
// dropping commits.
func lostInRewrite(c *comparison) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.formerEdits)), func(name string) bool {
		host := c.hostTree().at(name)
		shared := c.shared.at(name)
		return host == shared || !slices.ContainsFunc(c.formerEdits[name], func(e *edit.Edit) bool { return e.IsLost(host, shared) })
	})
}

func (r *Repo) noticeNested() {
	nested := slices.DeleteFunc(r.inProject(text.Convert[string](r.Nested)), func(name string) bool {
		return slices.ContainsFunc(r.result.Box.Repos, func(known store.Repo) bool { return known.Path == name })
	})
	if len(nested) > 0 {
		r.result.notice("The box has a repository of its own at %s, whose files are left out. `agentbox cp` copies them.", text.Some(nested, maxNamed))
	}
}

func (r *Repo) noticeUnfiltered() {
	if len(r.Unfiltered) == 0 {
		return
	}
	var names []string
	for _, file := range r.Unfiltered {
		names = append(names, string(file.Name))
	}
	reason := text.Line(strings.ReplaceAll(r.Unfiltered[0].Reason, "\n", ". "))
	r.result.notice("The box's changes to %s are left out, because %.500s.", text.Some(r.inProject(names), maxNamed), reason)
}

// OtherBranches returns a sentence on the box's branches with commits that neither its HEAD nor the host's has, if there are any.
func OtherBranches(ctx context.Context, repo store.Repo) (notices []string, err error) {
	if repo.Plain {
		return nil, nil
	}
	refs, err := git.ListRefs(ctx, repo.Git(), repo.Refs+"/HEAD", repo.Refs+"/heads")
	tip := refs[repo.Refs+"/HEAD"]
	maps.DeleteFunc(refs, func(_, id string) bool { return id == tip || id == repo.Start })
	if err != nil || tip == "" || len(refs) == 0 {
		return nil, err
	}
	host, err := readHostCommits(ctx, repo, false)
	if err != nil {
		return nil, err
	}
	unmerged := text.Prefixed("--no-merged=", append(host.known, tip))
	refs, err = git.ListRefs(ctx, repo.Git(), append(unmerged, repo.Refs+"/heads")...)
	if len(refs) == 0 {
		return nil, err
	}
	names := slices.Sorted(maps.Keys(refs))
	return []string{fmt.Sprintf("The box has commits that its HEAD lacks, and that are left out, on %s.", text.Some(names, maxNamed))}, err
}
