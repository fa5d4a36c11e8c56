package agent

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"agentbox/internal/ondisk"
	"agentbox/internal/text"
)

const (
	// opencodeMaxChildren is how many of a conversation's newest subagent sessions move with it. Each
	// costs a start of OpenCode at both ends, and their answers are in the conversation anyway.
	opencodeMaxChildren = 8
	opencodeMaxListed   = 200
	// opencodeMaxSession bounds a session that is copied to the host: OpenCode's import holds all of it in memory.
	opencodeMaxSession = 128 << 20
	// opencodeMaxTodos keeps the statement that restores them within one argument.
	opencodeMaxTodos = 48 << 10
)

const opencodeIDPattern = `(ses|msg|prt)_[0-9a-f]{12}[0-9A-Za-z]{14}`

var (
	opencodeID    = text.LazyRegexp(`^` + opencodeIDPattern + `$`)
	opencodeAnyID = text.LazyRegexp(`\b` + opencodeIDPattern + `\b`)
)

// opencodeConversations reaches OpenCode's database only through the opencode program. An export holds the
// conversation as 0.json, those of its subagents from 1.json on, and todos.json.
type opencodeConversations struct{}

func (opencodeConversations) Calling() (string, bool) { return "", os.Getenv("OPENCODE") == "1" }

// List takes a conversation's time from its last part, so the conversation that runs this command is the newest.
func (opencodeConversations) List(ctx context.Context, checkouts ...string) (list []Conversation, err error) {
	if !opencodeHasDatabase() {
		return nil, nil
	}
	var prefixes []string
	for _, checkout := range checkouts {
		prefixes = append(prefixes, "("+sqlText(strings.TrimSuffix(checkout, "/")+"/")+")")
	}
	var rows []struct {
		ID, Title, Agent, Directory string
		Updated                     int64
	}
	err = opencodeQuery(ctx, &rows, fmt.Sprintf(`
		select id, title, agent, directory, coalesce((select max(time_updated) from part where session_id = s.id), time_updated) as updated
		from (select * from session where parent_id is null and time_archived is null
			and exists (select 1 from (values %s) where instr(directory || '/', column1) = 1)
			order by time_updated desc limit %d) s
		order by updated desc`, strings.Join(prefixes, ","), opencodeMaxListed))
	for _, row := range rows {
		list = append(list, Conversation{
			ID:        row.ID,
			Title:     row.Title,
			Updated:   time.UnixMilli(row.Updated),
			PlanMode:  row.Agent == planMode,
			Folders:   []string{row.Directory},
			Relocated: strings.Contains(row.Directory, "/opencode/worktree/"),
		})
	}
	return list, err
}

// Export returns the session's folder, and that of its last finished command if the model gave that one of its own.
func (opencodeConversations) Export(ctx context.Context, id, exportDir string) (folders []string, err error) {
	if !opencodeID().MatchString(id) || !opencodeHasDatabase() {
		return nil, errNoConversation
	}
	var sessions []struct{ ID, Directory, Workdir, Todos string }
	if err := opencodeQuery(ctx, &sessions, fmt.Sprintf(`
		select id, directory,
			(select cast(data ->> '$.state.input.workdir' as text) from part
				where session_id = s.id and data ->> 'tool' = 'bash' and data ->> '$.state.status' = 'completed'
				order by time_created desc limit 1) as workdir,
			(select json_group_array(json_array(content, status, priority, position)) from todo where session_id = s.id) as todos
		from session s where %[1]s in (id, parent_id) order by id = %[1]s desc, time_updated desc limit %[2]d`,
		sqlText(id), 1+opencodeMaxChildren)); err != nil {
		return nil, err
	} else if len(sessions) == 0 || sessions[0].ID != id {
		return nil, errNoConversation
	} else if len(sessions[0].Todos) > opencodeMaxTodos {
		return nil, fmt.Errorf("its todo list is over %s\nHave OpenCode shorten it", text.Bytes(opencodeMaxTodos))
	}
	folders = withFolder(folders, sessions[0].Directory)
	folders = withFolder(folders, ondisk.Absolute(sessions[0].Directory, sessions[0].Workdir))
	exports, ctx := errgroup.WithContext(ctx)
	exports.SetLimit(3)
	for i, session := range sessions {
		exports.Go(func() error {
			file, err := os.Create(opencodeExport(exportDir, i))
			if err != nil {
				return err
			}
			return errors.Join(runOpencode(ctx, exportDir, file, "export", session.ID), file.Close())
		})
	}
	return folders, errors.Join(exports.Wait(), os.WriteFile(filepath.Join(exportDir, "todos.json"), []byte(sessions[0].Todos), 0o600))
}

func opencodeExport(exportDir string, i int) string {
	return filepath.Join(exportDir, fmt.Sprint(i, ".json"))
}

func (opencodeConversations) Import(ctx context.Context, exportDir string, to Destination) (c Conversation, err error) {
	files := []string{opencodeExport(exportDir, 0)}
	for i := 1; i <= opencodeMaxChildren; i++ {
		if _, err := os.Stat(opencodeExport(exportDir, i)); err == nil {
			files = append(files, opencodeExport(exportDir, i))
		}
	}
	todos, err := readOpencodeFile(filepath.Join(exportDir, "todos.json"), opencodeMaxTodos)
	if err != nil {
		return c, err
	}
	if to.OnHost {
		rewriter := opencodeRewriter{salt: rand.Text(), note: to.Note}
		for _, file := range files {
			if err := rewriter.rewrite(file); err != nil {
				return c, err
			}
		}
	}
	if c, err = describeOpencodeExport(files[0]); err != nil {
		return c, err
	}
	for _, file := range files {
		if err := runOpencode(ctx, to.Dir, nil, "import", file); err != nil {
			return c, err
		}
	}
	if string(todos) == "[]" {
		return c, nil
	}
	// OpenCode's import has no place for todos.
	return c, runOpencode(ctx, to.Dir, nil, "db", fmt.Sprintf(`
		insert or replace into todo (session_id, content, status, priority, position, time_created, time_updated)
		select %s, value ->> 0, value ->> 1, value ->> 2, value ->> 3, %[2]d, %[2]d from json_each(%s)`,
		sqlText(c.ID), time.Now().UnixMilli(), sqlText(string(todos))))
}

// ResumeOnHost leaves out the prompt, which OpenCode would ignore. Import has added a message instead.
func (opencodeConversations) ResumeOnHost(c Conversation, _ string) []string {
	if c.PlanMode {
		return []string{"opencode", "--session", c.ID, "--agent", "plan"}
	}
	return []string{"opencode", "--session", c.ID}
}

// describeOpencodeExport reads only the head of an export.
func describeOpencodeExport(name string) (Conversation, error) {
	file, err := os.Open(name)
	if err != nil {
		return Conversation{}, err
	}
	defer file.Close()
	var info struct {
		ID, Title, Agent string
		Time             struct{ Updated int64 }
	}
	decoder := json.NewDecoder(file)
	_, braceErr := decoder.Token()
	_, keyErr := decoder.Token()
	if err := cmp.Or(braceErr, keyErr, decoder.Decode(&info)); err != nil {
		return Conversation{}, fmt.Errorf("read OpenCode's export: %w", err)
	} else if !opencodeID().MatchString(info.ID) {
		return Conversation{}, errors.New("the export does not start with a session of OpenCode's")
	}
	return Conversation{ID: info.ID, Title: info.Title, Updated: time.UnixMilli(info.Time.Updated), PlanMode: info.Agent == "plan"}, nil
}

func readOpencodeFile(name string, limit int64) ([]byte, error) {
	if info, err := os.Stat(name); err == nil && info.Size() > limit {
		return nil, fmt.Errorf("a part of the conversation is %s, and the limit is %s\nIt is still in the box: continue there, or ask the agent for a summary",
			text.Bytes(info.Size()), text.Bytes(limit))
	}
	return os.ReadFile(name)
}

// opencodeHasDatabase is checked first because OpenCode is slow to start, and makes files whenever it does.
func opencodeHasDatabase() bool {
	database := cmp.Or(os.Getenv("OPENCODE_DB"), "opencode.db")
	if !filepath.IsAbs(database) {
		database = opencodeFile("XDG_DATA_HOME", ".local/share", database)
	}
	_, missing := os.Stat(database)
	_, notInstalled := exec.LookPath("opencode")
	return missing == nil && notInstalled == nil
}

// sqlText is a string in SQL that needs no escaping.
func sqlText(s string) string { return fmt.Sprintf("cast(x'%x' as text)", s) }

func opencodeQuery(ctx context.Context, rows any, query string) error {
	out, err := os.CreateTemp("", "agentbox-opencode")
	if err != nil {
		return err
	}
	defer out.Close()
	if err := cmp.Or(os.Remove(out.Name()), runOpencode(ctx, "/", out, "db", "--format", "json", query)); err != nil {
		return err
	}
	if err := json.NewDecoder(io.NewSectionReader(out, 0, opencodeMaxSession)).Decode(rows); err != nil {
		return fmt.Errorf("read the answer of `opencode db`: %w", err)
	}
	return nil
}

// runOpencode runs a subcommand without plugins or the project's settings. Its output, if wanted,
// goes to a file, because OpenCode exits without waiting for a pipe to drain.
func runOpencode(ctx context.Context, dir string, out *os.File, args ...string) error {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "opencode", args...)
	cmd.Dir = dir
	cmd.Stderr = &stderr
	cmd.WaitDelay = time.Second
	cmd.Env = append(cmd.Environ(), "OPENCODE_PURE=1", "OPENCODE_DISABLE_PROJECT_CONFIG=1", "OPENCODE_DISABLE_MODELS_FETCH=1", "NO_COLOR=1")
	if out != nil {
		cmd.Stdout = out
	}
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("opencode %s: %w\n%.1000s", args[0], err, text.Block(strings.TrimSpace(stderr.String())))
	}
	return nil
}
