package box

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"agentbox/internal/text"
	"agentbox/teleport"
	"agentbox/teleport/carry"
)

// PlanChosenEnvFiles carries the env files that the user has chosen by name. It leaves out a name that the
// repository has turned into a link, which git does to an ignored file without asking.
func (ps Projects) PlanChosenEnvFiles(ctx context.Context, p Project, names []string) (carry.Plan, error) {
	listIgnored := sync.OnceValues(func() ([]string, error) { return teleport.EnvFiles(ctx, ps.host.Store, p.Project) })
	var own []string
	for _, name := range names {
		file := filepath.Join(p.Root, name)
		source, err := filepath.EvalSymlinks(file)
		if err != nil || source == file {
			own = append(own, name) // The plan reports the error, or passes over a file that has gone.
			continue
		}
		ignored, err := listIgnored()
		if err != nil {
			return nil, err
		}
		if slices.Contains(ignored, name) && !leavesByAnotherLink(p.Root, file, source) {
			own = append(own, name)
			continue
		}
		ps.host.Notice("Not carried: %s, which a link in the project leads to %s. List it under carry: in agentbox.yaml to be asked.", text.Line(name), text.Line(source))
	}
	return PlanEnvFiles(p, own)
}

// leavesByAnotherLink reports whether a link points into the project, and its source is outside all the same.
func leavesByAnotherLink(root, file, source string) bool {
	target, err := os.Readlink(file)
	if err != nil {
		return true
	}
	if !filepath.IsAbs(target) {
		target = filepath.Join(filepath.Dir(file), target)
	}
	return strings.HasPrefix(target, root+"/") && !strings.HasPrefix(source, root+"/")
}
