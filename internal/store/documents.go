package store

import (
	"errors"
	"io/fs"
	"os"
)

// DocumentVersion is the format of the documents that this program writes.
const DocumentVersion = formatVersion

// Documents are files beside a box's record. They hold what is too large for it, or what an earlier release would drop from it.
type Documents struct{ folder }

// Read reads one of a box's documents.
func (s Documents) Read(id, name string, document any) error {
	return ReadFile(s.Path("work", id, name+".json"), document)
}

// Write replaces a document. Its type has a field for DocumentVersion, under the key "version".
func (s Documents) Write(id, name string, document any) error {
	return WriteFile(s.Path("work", id, name+".json"), document)
}

// Remove deletes a document, if it exists.
func (s Documents) Remove(id, name string) error {
	return os.RemoveAll(s.Path("work", id, name+".json"))
}

// Setup is what a box was made with, besides what its record says.
type Setup struct {
	Version   int     `json:"version,omitempty"`
	MemoryMiB int     `json:"memoryMiB,omitempty"`
	CPUs      float64 `json:"cpus,omitempty"`
	DiskMiB   int     `json:"diskMiB,omitempty"`
	// The next three are as in provider.Spec.
	MemorySuggested bool `json:"memorySuggested,omitempty"`
	NoMemoryLimit   bool `json:"noMemoryLimit,omitempty"`
	Processes       int  `json:"processes,omitempty"`
	// Carried holds a digest of the source and the destination of each carried item that the user approved.
	Carried []string `json:"carried,omitempty"`
	// Files describes each carried file, including those of the box that this one clones or restores.
	Files []CarriedFile `json:"files,omitempty"`
}

// SetupDocument names a living box's Setup.
const SetupDocument = "setup"

// CarriedFile is one form of a file that was copied into a box.
type CarriedFile struct {
	// Path is absolute in the box.
	Path   string `json:"path"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
}

// CarriedFiles lists what a living box was given. For a box of an earlier release it is empty, and Box.Carried is all that is known.
func (s Documents) CarriedFiles(id string) ([]CarriedFile, error) {
	var setup Setup
	if err := s.Read(id, SetupDocument, &setup); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return setup.Files, nil
}
