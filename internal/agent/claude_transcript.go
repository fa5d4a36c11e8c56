package agent

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"slices"
	"strings"

	"agentbox/internal/text"
)

// claudeTail is how much of a transcript's end is read for its latest title and mode.
const claudeTail = 64 << 10

var (
	claudeID   = text.LazyRegexp(`^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$`)
	claudeSlug = text.LazyRegexp(`^\w[\w-]{0,149}$`)
)

// claudeFacts holds the metadata that is read from a transcript.
type claudeFacts struct {
	// cwd is where it started, and slug names its plan.
	cwd, slug, mode                string
	named, summarised, firstPrompt string
	// folders are where it has worked, and relocated is set once it has entered a worktree.
	folders   []string
	relocated bool
}

func (f *claudeFacts) title() string {
	title, _, _ := strings.Cut(strings.TrimSpace(cmp.Or(f.named, f.summarised, f.firstPrompt)), "\n")
	return strings.ToValidUTF8(title[:min(len(title), 200)], "")
}

// update applies one record to the facts, and decodes it only if it can change them. It returns true, for eachLine.
func (f *claudeFacts) update(line []byte) bool {
	has := func(s string) bool { return bytes.Contains(line, []byte(s)) }
	setsMode := has(`Mode":"`) || has(`plan_mode`)
	setsSlug := has(`slug":"`) && !has(`slug":"`+f.slug+`"`)
	f.relocated = f.relocated || isClaudeMove(line)
	setsFolder := len(f.folders) == 0 || has(`"cwd":"`) && !has(`"cwd":"`+f.folders[len(f.folders)-1]+`"`)
	if !setsFolder && !setsMode && !setsSlug && !has(`Title":"`) {
		return true
	}
	var record struct {
		Type, Cwd, Slug, PermissionMode, CustomTitle, AITitle string
		IsSidechain, IsMeta                                   bool
		Attachment                                            struct{ Type string }
		Message                                               struct{ Content any }
	}
	if json.Unmarshal(line, &record) != nil || record.IsSidechain {
		return true
	}
	f.cwd = cmp.Or(f.cwd, record.Cwd)
	f.folders = withFolder(f.folders, record.Cwd)
	f.mode = cmp.Or(record.PermissionMode, f.mode)
	f.named = cmp.Or(record.CustomTitle, f.named)
	f.summarised = cmp.Or(record.AITitle, f.summarised)
	if claudeSlug().MatchString(record.Slug) {
		f.slug = record.Slug
	}
	if message, ok := record.Message.Content.(string); ok && record.Type == "user" && !record.IsMeta {
		f.firstPrompt = cmp.Or(f.firstPrompt, message)
	}
	// The agent enters and leaves plan mode in the middle of a turn, which only these record.
	switch record.Attachment.Type {
	case "plan_mode":
		f.mode = "plan"
	case "plan_mode_exit":
		f.mode = "default"
	}
	return true
}

// isClaudeMove reports whether a record is about entering or leaving a worktree.
func isClaudeMove(line []byte) bool {
	kinds := []string{"worktree-state", "relocated"}
	if !slices.ContainsFunc(kinds, func(kind string) bool { return bytes.Contains(line, []byte(`"`+kind+`"`)) }) {
		return false
	}
	var record struct{ Type string }
	return json.Unmarshal(line, &record) == nil && slices.Contains(kinds, record.Type)
}

func withoutClaudeMoves(line []byte) []byte {
	if isClaudeMove(line) {
		return nil
	}
	return line
}

// readClaudeFacts reads a whole transcript, or only its two ends.
func readClaudeFacts(transcript string, all bool) (facts claudeFacts, err error) {
	file, whole, err := openLines(transcript)
	if err != nil {
		return facts, err
	}
	defer file.Close()
	var read int64
	err = eachLine(io.LimitReader(file, whole), func(line []byte) bool {
		read += int64(len(line))
		return facts.update(line) && (all || facts.cwd == "" || facts.firstPrompt == "" && read < claudeTail)
	})
	if start := max(read, whole-claudeTail); err == nil && start < whole {
		err = eachLine(io.NewSectionReader(file, start, whole-start), facts.update)
	}
	return facts, err
}

// claudeRewriter rewrites a box's records as those of a new conversation on the host.
type claudeRewriter struct{ id, slug, dir string }

// claudeRecordKinds are the kinds of record that are copied to the host. The others restore state: a permission mode,
// a worktree, queued prompts, or files for /rewind to write.
var claudeRecordKinds = []string{"user", "assistant", "system", "attachment", "summary", "custom-title", "ai-title"}

func (r claudeRewriter) edit(line []byte) []byte {
	var record map[string]json.RawMessage
	var kind string
	decoded := json.Unmarshal(line, &record) == nil && json.Unmarshal(record["type"], &kind) == nil
	if !decoded || !slices.Contains(claudeRecordKinds, kind) {
		return nil
	}
	edited := object{}
	for key, value := range record {
		edited[key] = value
	}
	for key, value := range map[string]string{"sessionId": r.id, "session_id": r.id, "slug": r.slug, "cwd": r.dir} {
		if record[key] != nil {
			edited[key] = value
		}
	}
	var mode string
	if json.Unmarshal(record["permissionMode"], &mode) != nil || mode != "plan" {
		delete(edited, "permissionMode")
	}
	// The tools that a skill allowed are removed. Its record is kept, since later ones name it as their parent.
	var attachment object
	if json.Unmarshal(record["attachment"], &attachment) == nil && attachment["allowedTools"] != nil {
		attachment["allowedTools"] = []string{}
		edited["attachment"] = attachment
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if encoder.Encode(edited) != nil {
		return nil
	}
	return out.Bytes()
}
