package agent

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/guestapi"
	"agentbox/internal/privatefile"
	"agentbox/internal/text"
)

// The limits of a user's set-up. What exceeds them is left out, and listed in Dropped.
const (
	maxSetupFile  = 8 << 20
	maxSetupBytes = 64 << 20
	maxSetupFiles = 10000
	maxSetupDepth = 16
)

//go:embed note.md
var note []byte

// Host describes the machine and the user that a set-up comes from.
type Host struct {
	// Home is the user's home folder, and Project the project's.
	Home, Project string
	// MainCheckout is set if the project is a linked worktree of that folder.
	MainCheckout string
	// AllowedServers names the MCP servers that go into a box with their secrets.
	AllowedServers []string
	// Getenv gives the variables that such a server refers to.
	Getenv  func(string) string
	Scanner Scanner
}

// Setup holds the parts of a user's set-up that go into a box. It lists what it leaves out.
type Setup struct {
	Host

	Files []guestapi.File
	// Dropped has a line for each thing that was left out, with the reason.
	Dropped []string
	// HasAllowableServer is set if a server was left out only because it is not in AllowedServers.
	HasAllowableServer bool
	// UnknownServers are the names in AllowedServers that no agent has a server for.
	UnknownServers []string

	// copies are the files that are still to be scanned.
	copies []copiedFile
	// serverNames are those of all servers that were seen, including the dropped ones.
	serverNames []string
	// resolveServer fills in the host's variables that an allowed server refers to, in the agent's own syntax.
	resolveServer func(server object) error
	// scripts are the words of the commands that were kept, and instructions the patterns for files that settings name.
	scripts, instructions []string
	// skip, if set, reports whether a file or folder is not to be copied. It gives any reason itself.
	skip  func(source, boxPath string) bool
	bytes int
	full  bool
}

// copiedFile is a file that has been read for a box.
type copiedFile struct {
	guestapi.File
	// source is its path on the host, and name is the base name that tells its format.
	source, name string
}

// GatherSetup reads the user's set-up of an agent, and leaves its secrets out.
func (a Agent) GatherSetup(ctx context.Context, host Host) (*Setup, error) {
	s := &Setup{Host: host}
	a.CollectSetup(s)
	if err := s.scanCopies(ctx); err != nil {
		return nil, err
	}
	s.maskDropped()
	var err error
	s.UnknownServers, err = s.findUnknownServers(ctx, a)
	return s, err
}

// drop records that something is left out of the box.
func (s *Setup) drop(what, why string) { s.Dropped = append(s.Dropped, what+": "+why) }

// read returns a host file's content as UTF-8 without a BOM, or nil if it is missing or unreadable.
func (s *Setup) read(file string) []byte { return decodeText(s.readAtMost(file, maxSetupBytes)) }

// decodeText drops a BOM, and turns UTF-16 that has one into UTF-8. It returns other content as it is.
func decodeText(content []byte) []byte {
	if len(content) == 0 || content[0] < 0xef {
		return content
	}
	decoded, err := text.Read(bytes.NewReader(content), 2*maxSetupBytes)
	if err != nil {
		return content
	}
	return decoded
}

func (s *Setup) readAtMost(file string, limit int64) []byte {
	info, err := os.Stat(file)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular() {
		return nil
	} else if err == nil && info.Size() > limit {
		err = fmt.Errorf("it is over %s", text.Bytes(limit))
	}
	var content []byte
	if err == nil {
		content, err = os.ReadFile(file)
	}
	if err != nil {
		s.drop(file, err.Error())
	}
	return content
}

// copyInstructions copies the user's own, if they have any, followed by the note on where the agent is.
// It returns what the box gets.
func (s *Setup) copyInstructions(file, boxPath string) []byte {
	content := s.readAtMost(file, maxSetupFile)
	if len(content) > 0 {
		content, _ = s.scanProse(file, decodeText(content))
	}
	if len(content) > 0 {
		content = append(content, "\n\n"...)
	}
	content = append(content, note...)
	s.Files = append(s.Files, guestapi.File{Path: boxPath, Content: content})
	return content
}

var (
	// unwanted matches folders that can be fetched again, and the skill that only works on the host.
	unwanted = text.LazyRegexp(`(^|/)(\.git|node_modules|__pycache__|\.venv|\.DS_Store|skills/agentbox)$`)
	// credentialFile matches the files that exist to hold secrets. A scan would miss a password there that looks like a word.
	credentialFile = text.LazyRegexp(`(?i)^(\.env\..*|.*\.env|\.(envrc|netrc|npmrc|pypirc|pgpass|git-credentials)|` +
		`\.?credentials.*|auth\.json|settings\.local\.json|secrets?\..*|id_(rsa|ecdsa|ed25519)|.*\.(pem|key|p12|pfx))$`)
)

func isCredentialFile(file string) bool {
	isNamedSo := credentialFile().MatchString(filepath.Base(file)) || privatefile.IsEnvFile(file)
	return isNamedSo && !strings.HasSuffix(file, ".md")
}

// copyPath copies a host file or folder, if it exists, to a path in the box's home. It follows links,
// since dotfiles are often kept elsewhere.
func (s *Setup) copyPath(source, boxPath string) { s.copyBelow(source, boxPath, nil) }

func (s *Setup) copyBelow(source, boxPath string, above []string) {
	target, err := filepath.EvalSymlinks(source)
	if s.full || err != nil || unwanted().MatchString(boxPath) || slices.Contains(above, target) {
		return
	}
	if s.skip != nil && s.skip(source, boxPath) {
		return
	}
	info, err := os.Stat(target)
	var entries []fs.DirEntry
	switch {
	case err != nil:
	case isCredentialFile(source), isCredentialFile(target):
		err = errors.New("its name says that it holds a secret")
	case !info.IsDir():
		file := copiedFile{source: source, name: filepath.Base(source)}
		if _, isStructured := formatOf(source); !isStructured && !isProse(source) {
			file.name = filepath.Base(target)
		}
		file.File = guestapi.File{Path: boxPath, Content: s.readAtMost(source, maxSetupFile), Executable: info.Mode()&0o100 != 0}
		s.addCopy(file)
	case len(above) == maxSetupDepth:
		err = fmt.Errorf("it is more than %d folders deep", maxSetupDepth)
	default:
		entries, err = os.ReadDir(target)
	}
	if err != nil {
		s.drop(source, err.Error())
	}
	for _, entry := range entries {
		s.copyBelow(filepath.Join(source, entry.Name()), path.Join(boxPath, entry.Name()), append(above, target))
	}
}

func (s *Setup) addCopy(file copiedFile) {
	s.bytes += len(file.Content)
	if s.bytes > maxSetupBytes || len(s.copies) >= maxSetupFiles {
		s.full = true
		s.drop(file.source+" and all after it", fmt.Sprintf("a set-up is limited to %d files and %s", maxSetupFiles, text.Bytes(maxSetupBytes)))
	} else if file.Content != nil {
		s.copies = append(s.copies, file)
	}
}
