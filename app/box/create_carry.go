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

// recordSetup writes what a restore of the box needs beyond its record: its limits and its carried files.
func (c *creation) recordSetup(carried ...store.CarriedFile) error {
	files, err := c.withInheritedFiles(carried)
	if err != nil {
		return err
	}
	setup := store.Setup{
		Version:   store.DocumentVersion,
		MemoryMiB: c.Machine.MemoryMiB,
		CPUs:      c.Machine.CPUs,
		DiskMiB:   c.Machine.DiskMiB,
		Carried:   c.approved,
		Files:     files,
	}
	return c.host.Store.WriteDocument(c.box.ID, store.SetupDocument, setup)
}

// withInheritedFiles adds the files that were carried into the box that this one restores or clones.
func (c *creation) withInheritedFiles(files []store.CarriedFile) (_ []store.CarriedFile, err error) {
	var inherited []store.CarriedFile
	if c.saved != nil {
		inherited = c.saved.Setup.Files
	} else if c.CloneOf != nil {
		inherited, err = c.host.Store.CarriedFiles(c.CloneOf.Box.ID)
	}
	all := map[store.CarriedFile]bool{}
	for _, file := range slices.Concat(inherited, files) {
		all[file] = true
	}
	return slices.Collect(maps.Keys(all)), err
}
