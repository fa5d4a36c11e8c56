package agent

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"
)

// opencodeRewriter turns a box's exports into new sessions that can do nothing to the host by themselves.
type opencodeRewriter struct {
	salt, note string
	// root is the conversation's new id. It is the first to be rewritten, and the rest become its children.
	root string
}

type opencodeMessage struct {
	Info  object   `json:"info"`
	Parts []object `json:"parts"`
}

func (r *opencodeRewriter) rewrite(file string) error {
	content, err := readOpencodeFile(file, opencodeMaxSession)
	if err != nil {
		return err
	}
	var session struct {
		Info     object            `json:"info"`
		Messages []opencodeMessage `json:"messages"`
	}
	if err := json.Unmarshal(content, &session); err != nil {
		return fmt.Errorf("read OpenCode's export: %w", err)
	}
	// Only keys that are known to be harmless are kept, so permission rules are dropped.
	known := []string{"id", "slug", "title", "version", "time", "agent", "model", "cost", "tokens", "revert"}
	maps.DeleteFunc(session.Info, func(key string, _ any) bool { return !slices.Contains(known, key) })
	if undone, ok := session.Info["revert"].(object); ok {
		session.Info["revert"] = object{"messageID": undone["messageID"]}
	}
	if r.root == "" {
		session.Messages = r.addNote(session.Messages)
	}
	if err := r.assignID(session.Info); err != nil {
		return err
	}
	if id := session.Info["id"]; r.root == "" {
		r.root = fmt.Sprint(id)
	} else {
		session.Info["parentID"] = r.root
	}
	for i := range session.Messages {
		if err := r.rewriteMessage(&session.Messages[i], session.Info["id"]); err != nil {
			return err
		}
	}
	if content, err = json.Marshal(session); err != nil {
		return err
	}
	return os.WriteFile(file, content, 0o600)
}

func (r *opencodeRewriter) rewriteMessage(message *opencodeMessage, sessionID any) error {
	if err := r.assignID(message.Info); err != nil {
		return err
	}
	message.Info["sessionID"] = sessionID
	delete(message.Info, "system")
	delete(message.Info, "tools")
	// A subtask would run, undoing a patch changes the files that it names, and a URL is fetched.
	message.Parts = slices.DeleteFunc(message.Parts, func(part object) bool {
		url, linked := part["url"].(string)
		return part["type"] == "subtask" || part["type"] == "patch" || linked && !strings.HasPrefix(url, "data:")
	})
	for _, part := range message.Parts {
		if err := r.assignID(part); err != nil {
			return err
		}
		part["sessionID"] = sessionID
		part["messageID"] = message.Info["id"]
	}
	return nil
}

// assignID gives a record a new id, and changes the ids that it refers to in the same way.
func (r *opencodeRewriter) assignID(record object) error {
	if id, _ := record["id"].(string); !opencodeID().MatchString(id) {
		return fmt.Errorf("the export has %.40q where an id of OpenCode's belongs", id)
	}
	r.replaceIDs(record)
	return nil
}

// replaceIDs keeps the start of each id, which is a time that OpenCode sorts by. The text of messages is unchanged.
func (r *opencodeRewriter) replaceIDs(value any) any {
	switch value := value.(type) {
	case string:
		return opencodeAnyID().ReplaceAllStringFunc(value, func(id string) string {
			return fmt.Sprintf("%.16s%.7x", id, sha256.Sum256([]byte(r.salt+id)))
		})
	case []any:
		for i := range value {
			value[i] = r.replaceIDs(value[i])
		}
	case object:
		for key := range value {
			if key != "text" {
				value[key] = r.replaceIDs(value[key])
			}
		}
	}
	return value
}

// addNote tells the agent where it now is, in a message that it reads along with the user's next one.
func (r *opencodeRewriter) addNote(messages []opencodeMessage) []opencodeMessage {
	for _, last := range slices.Backward(messages) {
		if last.Info["role"] != "user" {
			continue
		}
		now := time.Now().UnixMilli()
		id := fmt.Sprintf("_%012x%014d", now<<12&(1<<48-1), 0)
		return append(messages, opencodeMessage{
			Info:  object{"id": "msg" + id, "role": "user", "time": object{"created": now}, "agent": last.Info["agent"], "model": last.Info["model"]},
			Parts: []object{{"id": "prt" + id, "type": "text", "synthetic": true, "text": r.note}},
		})
	}
	return messages
}
