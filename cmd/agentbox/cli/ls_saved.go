package cli

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"agentbox/app"
	"agentbox/app/box/providers"
	"agentbox/internal/store"
	"agentbox/internal/text"
	"agentbox/teleport/work/savedwork"
)

// savedView is a saved box, as ls --saved --json prints it. Its keys must not change.
type savedView struct {
	ID      string    `json:"id"`
	Name    string    `json:"name"`
	State   string    `json:"state"`
	Saved   time.Time `json:"saved"`
	Project string    `json:"project"`
	// Provider, Image and Agent are empty for a box of which there are only refs.
	Provider string `json:"provider"`
	Image    string `json:"image"`
	Agent    string `json:"agent"`
	Branch   string `json:"branch"`
	// Refs is the prefix of its refs. Files is the archive of its private files, if it has one, and Size is the archive's size.
	Refs  string `json:"refs"`
	Files string `json:"files"`
	Size  int64  `json:"size"`
}

func describeSaved(saved savedwork.Box) savedView {
	b := saved.Box
	view := savedView{
		ID: b.ID, Name: b.Name, State: string(store.Saved), Saved: saved.Saved, Project: b.Project,
		Provider: providers.Join(b.Provider, b.Place), Image: b.Image, Branch: b.Branch(),
		Agent: app.Describe(b).Agent, Refs: saved.Repos[0].Prefix, Files: saved.ArchiveFile(),
	}
	if saved.Archive != nil {
		view.Size = saved.Archive.Size
	}
	return view
}

func listSaved(ctx context.Context, con *console, global bool) error {
	boxes, elsewhere := con.app.ListSaved(ctx, con, global)
	views := []savedView{}
	for _, saved := range boxes {
		views = append(views, describeSaved(saved))
	}
	return savedTable(global, elsewhere).print(con, views)
}

func savedTable(global bool, elsewhere int) table[savedView] {
	ifEmpty := "No saved boxes. `agentbox destroy` saves a box as it removes it."
	if elsewhere > 0 {
		ifEmpty = fmt.Sprintf("No saved boxes in this project. `agentbox ls --saved -g` lists %s elsewhere.", text.Count(elsewhere, "other"))
	}
	return table[savedView]{
		header: withProject(global, "PROJECT", "NAME", "ID", "SAVED", "PROVIDER", "AGENT", "PRIVATE FILES"),
		row: func(v savedView) []string {
			size := "-"
			if v.Files != "" {
				size = text.Bytes(v.Size)
			}
			return withProject(global, v.Project, v.Name, v.ID, text.Age(v.Saved)+" ago", cmp.Or(v.Provider, "-"), cmp.Or(v.Agent, "-"), size)
		},
		ifEmpty: ifEmpty,
	}
}
