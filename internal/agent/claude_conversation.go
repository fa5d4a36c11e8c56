package agent

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/google/uuid"

	"agentbox/internal/link"
	"agentbox/internal/ondisk"
	"agentbox/internal/text"
)

// claudeConversations moves Claude Code's conversations. An export holds ID.jsonl, and where there
// are any, plan.md and the folders sidecars and tasks.
type claudeConversations struct{}

// claudePath returns a path in Claude Code's own folder.
func claudePath(parts ...string) string {
	return filepath.Join(cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), filepath.Join(os.Getenv("HOME"), ".claude")), filepath.Join(parts...))
}

// maxClaudeFolder is where Claude Code cuts the name of a project's folder, and adds a hash.
const maxClaudeFolder = 200

// claudeFolder names the folder that holds the conversations started in dir.
func claudeFolder(dir string) string {
	var name []byte
	var hash int32
	for _, unit := range utf16.Encode([]rune(dir)) {
		hash = hash*31 + int32(unit)
		isAlphanumeric := unit < utf8.RuneSelf && unicode.In(rune(unit), unicode.Letter, unicode.Digit)
		if isAlphanumeric {
			name = append(name, byte(unit))
		} else {
			name = append(name, '-')
		}
	}
	if len(name) <= maxClaudeFolder {
		return string(name)
	}
	return string(name[:maxClaudeFolder]) + "-" + strconv.FormatInt(max(int64(hash), -int64(hash)), 36)
}

func (claudeConversations) Calling() (id string, called bool) {
	return os.Getenv("CLAUDE_CODE_SESSION_ID"), os.Getenv("CLAUDECODE") != ""
}

// holdsClaudeConversations reports whether a folder's name fits one of the checkouts, or a folder below one.
func holdsClaudeConversations(folder string, checkouts []string) bool {
	return slices.ContainsFunc(checkouts, func(checkout string) bool {
		stem := claudeFolder(checkout)
		stem = stem[:min(len(stem), maxClaudeFolder)]
		return folder == stem || strings.HasPrefix(folder, stem+"-")
	})
}

func (claudeConversations) List(ctx context.Context, checkouts ...string) ([]Conversation, error) {
	folders, err := ondisk.Names(claudePath("projects"))
	var all []Conversation
	transcripts := map[string]string{}
	for _, folder := range folders {
		if !holdsClaudeConversations(folder, checkouts) {
			continue
		}
		ids, listErr := claudeIDs(claudePath("projects", folder))
		err = errors.Join(err, listErr)
		for _, id := range ids {
			if ctx.Err() != nil {
				return nil, ctx.Err()
			}
			transcript := claudePath("projects", folder, id+".jsonl")
			c, facts, readErr := describeClaude(transcript, false)
			err = errors.Join(err, readErr)
			// Several paths can map to one folder name. An imported conversation still records its original path.
			elsewhere := claudeFolder(facts.cwd) == folder && !inAny(checkouts, facts.cwd)
			if readErr == nil && facts.cwd != "" && !elsewhere {
				all = append(all, c)
				transcripts[id] = transcript
			}
		}
	}
	if len(all) == 0 {
		return nil, err
	}
	slices.SortStableFunc(all, func(a, b Conversation) int { return b.Updated.Compare(a.Updated) })
	// The newest is the one that gets resumed, so its mode must be right even if it changed long ago.
	newest, _, readErr := describeClaude(transcripts[all[0].ID], true)
	all[0].PlanMode = newest.PlanMode
	return all, errors.Join(err, readErr)
}

func describeClaude(transcript string, all bool) (Conversation, claudeFacts, error) {
	info, err := os.Stat(transcript)
	if err != nil {
		return Conversation{}, claudeFacts{}, err
	}
	facts, err := readClaudeFacts(transcript, all)
	id := strings.TrimSuffix(info.Name(), ".jsonl")
	return Conversation{
		ID:        id,
		Title:     facts.title(),
		Updated:   info.ModTime(),
		PlanMode:  facts.mode == planMode,
		Folders:   facts.folders,
		Relocated: facts.relocated,
	}, facts, err
}

func claudeIDs(dir string) (ids []string, err error) {
	names, err := ondisk.Names(dir)
	for _, name := range names {
		if id, ok := strings.CutSuffix(name, ".jsonl"); ok && claudeID().MatchString(id) {
			ids = append(ids, id)
		}
	}
	return ids, err
}

// findClaudeTranscript looks in every project, and takes the newest if several have the id.
func findClaudeTranscript(id string) (transcript string, err error) {
	if !claudeID().MatchString(id) {
		return "", errNoConversation
	}
	folders, err := ondisk.Names(claudePath("projects"))
	var newest fs.FileInfo
	for _, folder := range folders {
		file := claudePath("projects", folder, id+".jsonl")
		if info, err := os.Stat(file); err == nil && (newest == nil || info.ModTime().After(newest.ModTime())) {
			transcript = file
			newest = info
		}
	}
	if transcript == "" {
		return "", cmp.Or(err, errNoConversation)
	}
	return transcript, nil
}

// Export leaves out the folder file-history: it holds earlier contents of the host's files, by their host paths.
func (claudeConversations) Export(ctx context.Context, id, exportDir string) ([]string, error) {
	transcript, err := findClaudeTranscript(id)
	if err != nil {
		return nil, err
	}
	var facts claudeFacts
	err = copyLines(transcript, filepath.Join(exportDir, id+".jsonl"), func(line []byte) []byte {
		facts.update(line)
		return line
	})
	if err != nil {
		return nil, err
	}
	if facts.cwd == "" {
		return nil, errors.New("it has no messages yet")
	}
	if facts.slug != "" {
		err = copyClaudeFile(claudePath("plans", facts.slug+".md"), filepath.Join(exportDir, "plan.md"))
	}
	return facts.folders, errors.Join(err,
		copyClaudeFolder(ctx, strings.TrimSuffix(transcript, ".jsonl"), filepath.Join(exportDir, "sidecars"), nil),
		copyClaudeFolder(ctx, claudePath("tasks", id), filepath.Join(exportDir, "tasks"), nil))
}

func (claudeConversations) Import(ctx context.Context, exportDir string, to Destination) (Conversation, error) {
	ids, err := claudeIDs(exportDir)
	if err != nil || len(ids) != 1 {
		return Conversation{}, cmp.Or(err, errors.New("the export does not hold exactly one Claude Code conversation"))
	}
	transcript := filepath.Join(exportDir, ids[0]+".jsonl")
	c, facts, err := describeClaude(transcript, true)
	if err != nil {
		return c, err
	}
	dir, err := filepath.EvalSymlinks(to.Dir)
	if err != nil {
		return c, err
	}
	var edit func([]byte) []byte
	if to.OnHost {
		c.ID = uuid.NewString()
		facts.slug = "agentbox-" + c.ID
		edit = claudeRewriter{id: c.ID, slug: facts.slug, dir: dir}.edit
	}
	target := claudePath("projects", claudeFolder(dir), c.ID)
	plan := claudePath("plans", facts.slug+".md")
	tasks := claudePath("tasks", c.ID)
	if !to.OnHost {
		// A box that was made from another's files may hold an earlier state of this conversation.
		err = errors.Join(os.RemoveAll(target), os.RemoveAll(target+".jsonl"), os.RemoveAll(plan), os.RemoveAll(tasks))
	}
	err = errors.Join(err,
		copyClaudeFile(filepath.Join(exportDir, "plan.md"), plan),
		copyClaudeFolder(ctx, filepath.Join(exportDir, "sidecars"), target, edit),
		copyClaudeFolder(ctx, filepath.Join(exportDir, "tasks"), tasks, edit))
	if err != nil {
		return c, err
	}
	// A clone of a box has the same worktrees. Any other box lacks the one that Claude Code would return to.
	hasFolder := ondisk.Within(link.Workspace, c.Folder()) && ondisk.Exists(c.Folder())
	if !to.OnHost && c.Relocated && !hasFolder {
		edit = withoutClaudeMoves
	}
	// The transcript is written last, so that Claude Code never finds an incomplete conversation.
	return c, copyLines(transcript, target+".jsonl", edit)
}

// ResumeOnHost leaves the permission mode to the user's own settings, unless it is plan mode.
func (claudeConversations) ResumeOnHost(c Conversation, prompt string) []string {
	command := []string{"claude", "--resume", c.ID, "--system-prompt-snapshot", "off"}
	if c.PlanMode {
		command = append(command, "--permission-mode", "plan")
	}
	return append(command, "--", prompt)
}

// claudeSidecar matches the file names that Claude Code uses. Locks, and any other file that a box adds, are not copied.
var claudeSidecar = text.LazyRegexp(`^((subagents|tool-results)(/\w[\w.-]{0,199}){1,4}|\d{1,9}\.json|\.highwatermark)$`)

// copyClaudeFolder copies a conversation's sidecars or tasks, if it has any. With edit set they go to
// the host, and the files that record a subagent's permissions are left out.
func copyClaudeFolder(ctx context.Context, source, target string, edit func([]byte) []byte) error {
	return fs.WalkDir(os.DirFS(source), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil || ctx.Err() != nil:
			return cmp.Or(err, ctx.Err())
		case !entry.Type().IsRegular() || !claudeSidecar().MatchString(name):
			return nil
		case strings.HasSuffix(name, ".jsonl"):
			return copyLines(filepath.Join(source, name), filepath.Join(target, name), edit)
		case edit != nil && strings.HasPrefix(name, "subagents/"):
			return nil
		}
		return copyClaudeFile(filepath.Join(source, name), filepath.Join(target, name))
	})
}

// copyClaudeFile copies a file, if there is one.
func copyClaudeFile(source, target string) error {
	file, err := os.Open(source)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	return createPrivate(target, func(w io.Writer) error {
		_, err := io.Copy(w, file)
		return err
	})
}
