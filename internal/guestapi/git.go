package guestapi

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"agentbox/internal/git"
	"agentbox/internal/link"
)

// GitRoute is where the remote helper posts a GitRequest. The connection then becomes a stream:
// raw bytes towards the relay, and frames back.
const GitRoute = "/git"

// The actions of a GitRequest.
const (
	// GitFetch joins the stream to the remote's upload-pack.
	GitFetch = "fetch"
	// GitList answers with the refs of the remote that a push would go to.
	GitList = "list"
	// GitPush performs a push.
	GitPush = "push"
	// GitResolveRemote tells how the host would serve a URL. It makes no connection.
	GitResolveRemote = "locate"
	// GitAuthorizeRead asks the user to let the box read a repository that is not the project's.
	GitAuthorizeRead = "permit"
	// GitLFS answers with the content of a large file.
	GitLFS = "lfs"
)

// RemoteSetting lists the URLs of the project's remotes in a box's global git configuration. It only saves the remote
// helper a GitResolveRemote, and grants no access.
const RemoteSetting = "agentbox.remote"

// LFSSettings make git-lfs in the box download through the relay.
func LFSSettings() git.Config {
	return git.Config{
		{Key: "filter.lfs.clean", Value: "git-lfs clean -- %f"},
		{Key: "filter.lfs.smudge", Value: "git-lfs smudge -- %f"},
		{Key: "filter.lfs.process", Value: "git-lfs filter-process"},
		{Key: "filter.lfs.required", Value: "true"},
		{Key: "lfs.locksverify", Value: "false"},
		// This URL is a dummy. With the remote's real URL, git-lfs would try ssh first.
		{Key: "lfs.url", Value: "http://" + link.Gateway + "/lfs"},
		{Key: "lfs.standalonetransferagent", Value: "agentbox"},
		{Key: "lfs.customtransfer.agentbox.path", Value: link.GuestName},
		{Key: "lfs.customtransfer.agentbox.args", Value: "lfs-agent"},
	}
}

// GitRequest asks the relay to talk to one of the project's remotes.
type GitRequest struct {
	Action string `json:"action"`
	// URL selects among the remotes on the host's record. Any other needs the user's approval.
	URL string `json:"url"`
	// Remote is its name in the box. It only chooses between recorded remotes that have the same URL.
	Remote string `json:"remote,omitempty"`
	// GitDir is the repository in the box that is asking.
	GitDir string `json:"gitDir"`
	// Protocol is the version of git's wire protocol to ask the remote for.
	Protocol int `json:"protocol,omitempty"`

	Updates     []RefUpdate `json:"updates,omitempty"`
	Atomic      bool        `json:"atomic,omitempty"`
	DryRun      bool        `json:"dryRun,omitempty"`
	PushOptions []string    `json:"pushOptions,omitempty"`

	File LargeFile `json:"file,omitzero"`
}

// LargeFile identifies a file in Git LFS.
type LargeFile struct {
	ID   string `json:"id"`
	Size int64  `json:"size"`
}

// RefUpdate is one ref of a push.
type RefUpdate struct {
	Ref string `json:"ref"`
	// New is empty for a delete.
	New   string `json:"new"`
	Force bool   `json:"force,omitempty"`
	// Lease is the value that the ref must have at the remote: all zeros for none.
	Lease string `json:"lease,omitempty"`
}

// IsForced reports whether the update may replace commits.
func (u RefUpdate) IsForced() bool { return u.Force || u.Lease != "" }

// GitResult is the last frame of an answer.
type GitResult struct {
	Error string `json:"error,omitempty"`
	// Refused gives the reason for each ref of a push that was not updated.
	Refused map[string]string `json:"refused,omitempty"`
	// Forced lists the refs whose history the push replaced.
	Forced []string `json:"forced,omitempty"`
	// Stateless and NeedsApproval answer a GitResolveRemote. The first is set if the host would use HTTP.
	Stateless     bool `json:"stateless,omitempty"`
	NeedsApproval bool `json:"needsApproval,omitempty"`
	// ExitCode is that of the host's gh.
	ExitCode int `json:"exitCode,omitempty"`
}

// IsHTTP reports whether git reaches url with one HTTP request for each step.
func IsHTTP(url string) bool {
	return strings.HasPrefix(url, "http://") || strings.HasPrefix(url, "https://")
}

// A frame is one of these kinds, four bytes of length, and that many bytes.
const (
	frameOutput   = 'o'
	frameMessages = 'm'
	frameResult   = 'r'
)

// GitReply writes the relay's answer. It is safe for concurrent use.
type GitReply struct {
	mu sync.Mutex
	w  io.Writer
}

// NewGitReply writes frames to w.
func NewGitReply(w io.Writer) *GitReply { return &GitReply{w: w} }

// Output is for what git in the box reads.
func (r *GitReply) Output() io.Writer { return frames{reply: r, kind: frameOutput} }

// Messages is for what the user reads.
func (r *GitReply) Messages() io.Writer { return frames{reply: r, kind: frameMessages} }

// Finish ends the answer.
func (r *GitReply) Finish(result GitResult) error {
	return json.NewEncoder(frames{reply: r, kind: frameResult}).Encode(result)
}

type frames struct {
	reply *GitReply
	kind  byte
}

func (f frames) Write(p []byte) (int, error) {
	f.reply.mu.Lock()
	defer f.reply.mu.Unlock()
	if _, err := f.reply.w.Write(binary.BigEndian.AppendUint32([]byte{f.kind}, uint32(len(p)))); err != nil {
		return 0, err
	}
	return f.reply.w.Write(p)
}

// ReadGitReply copies an answer to output and messages, and returns its result.
func ReadGitReply(r io.Reader, output, messages io.Writer) (GitResult, error) {
	var result GitResult
	for {
		var header [5]byte
		_, err := io.ReadFull(r, header[:])
		size := int64(binary.BigEndian.Uint32(header[1:]))
		switch {
		case err != nil:
		case header[0] == frameOutput:
			_, err = io.CopyN(output, r, size)
		case header[0] == frameMessages:
			_, err = io.CopyN(messages, r, size)
		default:
			if err = json.NewDecoder(io.LimitReader(r, size)).Decode(&result); err != nil {
				break
			}
			if result.Error != "" {
				return result, errors.New(result.Error)
			}
			return result, nil
		}
		if err != nil {
			return result, fmt.Errorf("the link to the host was lost before the remote's answer arrived, so a push may or may not have been made: %w", err)
		}
	}
}
