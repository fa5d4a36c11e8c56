package teleport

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

	"agentbox/internal/link"
	"agentbox/internal/text"
)

// saver is the box's side of saving and restoring it, each of which takes several operations.
type saver struct {
	workspace Workspace

	mu sync.Mutex
	// surveyed waits for opArchive, and unpacked for opFinish.
	surveyed *survey
	unpacked *unpacked
}

func (w Workspace) serveSaving(ops link.Ops) {
	s := &saver{workspace: w}
	opOmissions.HandleStream(ops, withRequest(s.omissions))
	opHoldings.HandleStream(ops, withRequest(s.holdings))
	opArchive.HandleStream(ops, s.archive)
	opUnarchive.HandleStream(ops, s.unarchive)
	opFinish.HandleStream(ops, withRequest(s.finish))
	opObjects.HandleStream(ops, receiveObjects)
	opPutLFSObject.HandleStream(ops, receiveLFSObject)
	opOpenRepo.Handle(ops, w.openRepo)
	opCheckOut.HandleStream(ops, checkOutSaved)
}

// withRequest reads an operation's argument from its stream.
func withRequest[In, Out any](perform func(context.Context, In) (Out, error)) func(context.Context, link.None, io.ReadWriter) (Out, error) {
	return func(ctx context.Context, _ link.None, stream io.ReadWriter) (out Out, err error) {
		var request In
		if err := readRequest(stream, &request); err != nil {
			return out, err
		}
		return perform(ctx, request)
	}
}

func (s *saver) omissions(ctx context.Context, request SaveRequest) (report FileReport, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	files, err := s.survey(ctx, request)
	if err != nil {
		return report, err
	}
	return files.report, nil
}

func (s *saver) survey(ctx context.Context, request SaveRequest) (*survey, error) {
	v, err := s.workspace.takeInventory(ctx, request)
	if err != nil {
		return nil, err
	}
	return v.survey(ctx)
}

func (s *saver) holdings(ctx context.Context, request SaveRequest) ([]Holding, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	all, err := s.commitAll(ctx, request)
	denied := isDenied(err) || err == nil && s.surveyed.omits(Unreadable)
	if denied && request.Last && s.takeOwnership(ctx) {
		return s.commitAll(ctx, request)
	}
	return all, err
}

func (s *saver) commitAll(ctx context.Context, request SaveRequest) ([]Holding, error) {
	s.surveyed = nil
	files, err := s.survey(ctx, request)
	if err != nil {
		return nil, err
	}
	all, err := files.commitAll(ctx)
	if err == nil {
		s.surveyed = files
	}
	return all, err
}

// isDenied also knows git's words for it.
func isDenied(err error) bool {
	if err == nil {
		return false
	}
	said := strings.ToLower(err.Error())
	return errors.Is(err, fs.ErrPermission) || strings.Contains(said, "permission") || strings.Contains(said, "dubious ownership")
}

// takeOwnership gives the box's user what has been made in the workspace through sudo, and reports whether it could.
func (s *saver) takeOwnership(ctx context.Context) bool {
	uid := fmt.Sprint(os.Getuid())
	owner := fmt.Sprint(uid, ":", os.Getgid())
	return exec.CommandContext(ctx, "sudo", "-n", "find", s.workspace.Dir, "!", "-uid", uid, "-exec", "chown", "-h", owner, "{}", "+").Run() == nil
}

func (s *saver) archive(ctx context.Context, _ link.None, stream io.ReadWriter) (report FileReport, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	files := s.surveyed
	s.surveyed = nil
	if files == nil {
		return report, errors.New("the box's main process has restarted")
	}
	return files.report, files.writeArchive(ctx, stream)
}

func (s *saver) unarchive(_ context.Context, _ link.None, stream io.ReadWriter) (none link.None, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unpacked, err = readArchive(stream)
	return none, err
}

func (s *saver) finish(ctx context.Context, repos []RestoredRepo) (pointers []text.Exact, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.unpacked != nil {
		if pointers, err = s.unpacked.finish(ctx, s.workspace); err != nil {
			return nil, err
		}
		s.unpacked = nil
	}
	for _, r := range repos {
		if err := s.workspace.adjust(ctx, r); err != nil {
			return nil, err
		}
	}
	return pointers, nil
}
