package box

import (
	"io"
	"maps"
	"slices"

	"agentbox/internal/store"
)

// writeCarried streams the carried files, and records them so that the relay can recognise them in a push.
func (c *creation) writeCarried(w io.Writer) error {
	sent, err := c.Carry.Write(w, placeholders(c.box), c.Project.File.Replacements)
	if err != nil {
		return err
	}
	digests := map[string]string{}
	maps.Copy(digests, c.box.Carried)
	maps.Copy(digests, sent.Digests)
	c.box.Carried = digests
	return c.recordSetup(sent.Files...)
}

// recordSetup writes what a restore of the box needs beyond its record: its limits and its carried files,
// including those of the box that it restores or clones.
func (c *creation) recordSetup(carried ...store.CarriedFile) error {
	if c.saved != nil {
		carried = slices.Concat(c.saved.Setup.Files, carried)
	} else if c.CloneOf != nil {
		inherited, err := c.host.Store.Documents.CarriedFiles(c.CloneOf.Box.ID)
		if err != nil {
			return err
		}
		carried = slices.Concat(inherited, carried)
	}
	distinct := map[store.CarriedFile]bool{}
	for _, file := range carried {
		distinct[file] = true
	}
	return c.host.Store.Documents.Write(c.box.ID, store.SetupDocument, store.Setup{
		Version:         store.DocumentVersion,
		MemoryMiB:       c.Machine.MemoryMiB,
		CPUs:            c.Machine.CPUs,
		DiskMiB:         c.Machine.DiskMiB,
		MemorySuggested: c.Machine.MemorySuggested,
		NoMemoryLimit:   c.Machine.NoMemoryLimit,
		Processes:       c.Machine.Processes,
		Carried:         c.approved,
		Files:           slices.Collect(maps.Keys(distinct)),
	})
}
