package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"sync"

	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/link"
)

// saver saves the workspace, which takes several operations.
type saver struct {
	workspace Workspace

	mu sync.Mutex
	// planned is set by OpCommitAll, for OpArchive.
	planned *savePlan
}

func (s *saver) omissions(ctx context.Context, request repoapi.SaveRequest) (report repoapi.FileReport, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	files, err := s.plan(ctx, request)
	if err != nil {
		return report, err
	}
	return files.report, nil
}

func (s *saver) plan(ctx context.Context, request repoapi.SaveRequest) (*savePlan, error) {
	inv, err := newInventory(ctx, s.workspace, request)
	if err != nil {
		return nil, err
	}
	return inv.planFiles(ctx)
}

func (s *saver) commitAll(ctx context.Context, request repoapi.SaveRequest) ([]repoapi.RepoWork, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	all, err := s.tryCommitAll(ctx, request)
	denied := isDenied(err) || err == nil && s.planned.omits(repoapi.Unreadable)
	if denied && request.Last && s.takeOwnership(ctx) {
		return s.tryCommitAll(ctx, request)
	}
	return all, err
}

func (s *saver) tryCommitAll(ctx context.Context, request repoapi.SaveRequest) ([]repoapi.RepoWork, error) {
	s.planned = nil
	files, err := s.plan(ctx, request)
	if err != nil {
		return nil, err
	}
	all, err := files.commitAll(ctx)
	if err == nil {
		s.planned = files
	}
	return all, err
}

// isDenied reports whether err is a permission error, from the system or from git.
func isDenied(err error) bool {
	if err == nil {
		return false
	}
	message := strings.ToLower(err.Error())
	return errors.Is(err, fs.ErrPermission) || strings.Contains(message, "permission") || strings.Contains(message, "dubious ownership")
}

// takeOwnership makes the box's user the owner of workspace files that were created with sudo. It reports whether that
// worked.
func (s *saver) takeOwnership(ctx context.Context) bool {
	uid := fmt.Sprint(os.Getuid())
	owner := fmt.Sprint(uid, ":", os.Getgid())
	return exec.CommandContext(ctx, "sudo", "-n", "find", s.workspace.Dir, "!", "-uid", uid, "-exec", "chown", "-h", owner, "{}", "+").Run() == nil
}

func (s *saver) archive(ctx context.Context, _ link.None, stream io.ReadWriter) (report repoapi.FileReport, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	files := s.planned
	s.planned = nil
	if files == nil {
		return report, errors.New("the box's main process has restarted")
	}
	return files.report, files.writeArchive(ctx, stream)
}
