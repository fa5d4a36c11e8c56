package box

import (
	"fmt"
	"slices"
	"strings"

	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/link"
	"agentbox/internal/store"
	"agentbox/internal/text"
	"agentbox/teleport/work/savedwork"
)

// DestroyResult is what is left on the host of a box that has been destroyed.
type DestroyResult struct {
	// Saved is nil if there was nothing to keep.
	Saved *savedwork.Box
	// Branches are the repositories in which the box's branch still exists.
	Branches []store.Repo
	NotSaved []repoapi.Omission
	// Unmoved is the prefix of the private refs, if they could not be saved and so still hold the commits.
	Unmoved string
}

// Work lists the saved refs of each repository that had work.
func (r DestroyResult) Work() []savedwork.Refs {
	if r.Saved == nil {
		return nil
	}
	return r.Saved.Work()
}

// Refs lists the branches and the saved refs that hold the work.
func (r DestroyResult) Refs() []string {
	refs := []string{}
	for _, repo := range r.Branches {
		refs = append(refs, repo.Branch)
	}
	for _, saved := range r.Work() {
		for _, name := range saved.Refs {
			refs = append(refs, saved.Prefix+"/"+name)
		}
	}
	return refs
}

// Summary says in a sentence or two where the work is, what is not saved, and how to get the box back.
func (r DestroyResult) Summary() string {
	var sentences []string
	if refs := r.Work(); len(refs) > 0 {
		place := refs[0].Repo.WorkTree
		if refs[0].Repo.Plain {
			place = refs[0].Repo.GitDir
		}
		sentences = append(sentences, fmt.Sprintf("Its work is under %s/ in %s.", refs[0].Prefix, place))
	}
	if hint := r.RestoreHint(); hint != "" {
		sentences = append(sentences, hint)
	}
	if omitted := DescribeOmissions(r.NotSaved); len(omitted) > 0 {
		sentences = append(sentences, "Not saved: "+strings.Join(omitted, "; ")+".")
	}
	return strings.Join(sentences, " ")
}

// RestoreHint says how to get the box back, if that can be done.
func (r DestroyResult) RestoreHint() string {
	switch {
	case r.Unmoved != "":
		return fmt.Sprintf("Its commits stay under %s/. Once there is room, `agentbox prune` saves them.", r.Unmoved)
	case r.Saved == nil:
		return ""
	case r.Saved.Archive == nil:
		return fmt.Sprintf("`agentbox restore %s` makes a box from those refs.", r.Saved.Box.Name)
	}
	return fmt.Sprintf("`agentbox restore %s` makes the box again.", r.Saved.Box.Name)
}

// NeverSaved is what no destroy saves.
const NeverSaved = "files outside " + link.Workspace + ", except conversations and Claude Code's memory"

// omissionReasons gives a phrase for each reason, in the order in which they are shown.
var omissionReasons = []struct {
	reason repoapi.Reason
	phrase string
}{
	{
		reason: repoapi.OverLimit,
		phrase: fmt.Sprintf("ignored or large files past the limit of %s in %d files", text.Bytes(repoapi.MaxIgnoredBytes), repoapi.MaxIgnoredFiles),
	},
	{reason: repoapi.Unreadable, phrase: "ignored files that the box's user cannot read"},
	{reason: repoapi.Dependencies, phrase: "dependency and build folders"},
	{reason: repoapi.Carried, phrase: "unchanged carried files, which restore copies from the host again"},
}

// DescribeOmissions gives a phrase for each reason. It skips unknown reasons, since they come from an untrusted box.
func DescribeOmissions(omitted []repoapi.Omission) (phrases []string) {
	for _, known := range omissionReasons {
		if i := slices.IndexFunc(omitted, func(o repoapi.Omission) bool { return o.Reason == known.reason && len(o.Names) > 0 }); i >= 0 {
			phrases = append(phrases, known.phrase+": "+describeNames(omitted[i]))
		}
	}
	return phrases
}

func describeNames(o repoapi.Omission) string {
	var names []string
	for _, name := range o.Names[:min(len(o.Names), repoapi.MaxNamed)] {
		names = append(names, text.Line(fmt.Sprintf("%.300s", name)))
	}
	described := strings.Join(names, ", ")
	if o.Count > len(names) {
		described += fmt.Sprintf(" and %d more", o.Count-len(names))
	}
	if o.Size > 0 {
		described += " (" + text.Bytes(o.Size) + ")"
	}
	return described
}
