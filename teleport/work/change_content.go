package work

import "bytes"

// HasContent reports whether the box's version is a regular file with this content. Git may have converted its line endings.
func (c Change) HasContent(content []byte) bool {
	if c.content != nil {
		return bytes.Equal(c.content, content)
	}
	converted := bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n"))
	return c.box.Regular() && (c.box.ID == c.repo.format.Hash("blob", content) || c.box.ID == c.repo.format.Hash("blob", converted))
}
