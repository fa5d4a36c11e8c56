package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"agentbox/app/box"
	"agentbox/internal/guestapi"
	"agentbox/internal/text"
	"agentbox/internal/wait"
	"agentbox/schema"
	"agentbox/teleport/work"
)

const (
	// settleTime is how long services must stay up after they are ready.
	settleTime = time.Second
	// crashLogLines is how much of a log is shown for a service that did not stay up.
	crashLogLines = 15
	maxCrashLog   = 8 << 10
)

// liveWizardBox is a wizardBox on a running box.
type liveWizardBox struct {
	host *box.Host
	ui   UI
	conn *box.Connection
	// previewed is set once the browser has been opened.
	previewed bool
}

func (l *liveWizardBox) name() string { return l.conn.Box.Name }

func (l *liveWizardBox) putDraft(ctx context.Context, draft []byte) error {
	return l.conn.Files().PutProjectFile(ctx, draft)
}

func (l *liveWizardBox) check(ctx context.Context, timeout time.Duration) (file []byte, problem string, err error) {
	file, failure := l.prove(ctx, timeout)
	if failure == nil {
		return file, "", nil
	}
	// A lost link or a signal is no fault of the file.
	if _, err := l.conn.Services().Units(ctx); err != nil || ctx.Err() != nil {
		return nil, "", cmp.Or(context.Cause(ctx), l.conn.ExplainLoss())
	}
	return nil, failure.Error(), nil
}

// prove validates the file on the host, since the box is not trusted, and runs it.
func (l *liveWizardBox) prove(ctx context.Context, timeout time.Duration) ([]byte, error) {
	services := l.conn.Services()
	file, err := services.Definition(ctx)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(checkDraft(file), services.RefuseLink(ctx)); err != nil {
		return nil, err
	}
	if err := services.Reload(ctx); err != nil {
		return nil, err
	}
	if err := services.WaitAtMost(ctx, guestapi.WaitRequest{Timeout: guestapi.Timeout(timeout)}); err != nil {
		return nil, err
	}
	return file, l.checkStaysUp(ctx)
}

// checkDraft refuses a file that is invalid, or that would do nothing.
func checkDraft(content []byte) error {
	file, err := schema.Parse(schema.FileName, content)
	if err != nil {
		return fmt.Errorf("%s is not valid:\n%w", schema.FileName, err)
	} else if len(file.Tasks)+len(file.Services) == 0 {
		return fmt.Errorf("%s has no task and no service", schema.FileName)
	}
	return nil
}

// checkStaysUp fails for a service that exits just after it is ready.
func (l *liveWizardBox) checkStaysUp(ctx context.Context) error {
	services := l.conn.Services()
	before, err := services.Units(ctx)
	isRunning := func(u guestapi.Unit) bool { return u.Kind == guestapi.Service && u.PID != 0 }
	if err != nil || !slices.ContainsFunc(before, isRunning) {
		return err
	}
	if err := wait.Sleep(ctx, settleTime); err != nil {
		return err
	}
	after, err := services.Units(ctx)
	if err != nil {
		return err
	}
	for _, unit := range before {
		isSame := func(u guestapi.Unit) bool { return u.Name == unit.Name && u.PID == unit.PID }
		if isRunning(unit) && !slices.ContainsFunc(after, isSame) {
			log := text.Tail{Limit: maxCrashLog}
			err := services.Logs(ctx, guestapi.LogRequest{Unit: unit.Name, Lines: crashLogLines}, &log)
			return errors.Join(fmt.Errorf("service %s started, and then exited:\n%s", unit.Name, strings.TrimSpace(log.String())), err)
		}
	}
	return nil
}

// openPreview shows the exposed service in the browser, if there is one.
func (l *liveWizardBox) openPreview(ctx context.Context) error {
	units, err := l.conn.Services().Units(ctx)
	if err != nil || l.previewed || !slices.ContainsFunc(units, func(u guestapi.Unit) bool { return u.Port != 0 }) {
		return err
	}
	url, err := l.conn.Services().URL(ctx, 0)
	if err == nil {
		l.previewed = true
		l.ui.Progress(Event{Kind: OpenURL, Text: url})
	}
	return err
}

func (l *liveWizardBox) keepProjectFile(ctx context.Context, shown []byte, force bool) (bool, error) {
	isShown := func(changes []work.Change) (bool, error) {
		if slices.ContainsFunc(changes, func(c work.Change) bool { return !c.HasContent(shown) }) {
			return false, fmt.Errorf("%s has changed in the box since it was shown", schema.FileName)
		}
		return len(changes) > 0, nil
	}
	options := work.DownloadOptions{Only: IsProjectFile, List: isShown, Force: force, Ignored: l.conn.Files().Ignored}
	if err := l.download(ctx, options); err != nil {
		return false, err
	}
	onHost, err := text.ReadInRoot(l.conn.Box.Project, schema.FileName, int64(2*len(shown)))
	// Git may have converted the line endings.
	withoutCR := strings.NewReplacer("\r\n", "\n").Replace
	if err != nil || withoutCR(onHost) != withoutCR(string(shown)) {
		notify(l.ui, "This folder has not taken the box's %s.", schema.FileName)
		return false, nil //nolint:nilerr // A file that is missing or too long is not the one that was shown.
	}
	notifyError(l.ui, l.conn.Services().MarkCopied(ctx, shown))
	return true, l.announceCopy(ctx)
}

func (l *liveWizardBox) announceCopy(ctx context.Context) error {
	top := l.conn.Box.Repos[0]
	ignored, err := box.IgnoresProjectFile(ctx, top)
	switch {
	case err != nil:
	case top.Plain:
		notify(l.ui, "Wrote %s.", schema.FileName)
	case ignored:
		notify(l.ui, "Wrote %s. Git ignores it, so your boxes get it and your teammates' do not.", schema.FileName)
	default:
		notify(l.ui, "Wrote %s. Commit it, and everyone's boxes start this way.", schema.FileName)
	}
	return err
}

func (l *liveWizardBox) otherChanges(ctx context.Context) (names []string, err error) {
	list := func(changes []work.Change) (bool, error) {
		for _, change := range changes {
			names = append(names, change.Path)
		}
		return false, nil
	}
	err = l.download(ctx, work.DownloadOptions{Only: func(path string) bool { return !IsProjectFile(path) }, List: list})
	return names, err
}

func (l *liveWizardBox) download(ctx context.Context, options work.DownloadOptions) error {
	result, err := l.conn.Work().FullResult(ctx)
	if err != nil {
		return err
	}
	defer result.Close()
	_, err = Work{host: l.host}.writer(l.ui).Download(ctx, result, options)
	return err
}

func (l *liveWizardBox) checkpoint(ctx context.Context) error {
	_, err := takeCheckpoint(ctx, l.ui, l.conn, box.CheckpointOptions{Name: wizardCheckpoint, Replace: true, SetDefault: true})
	return err
}
