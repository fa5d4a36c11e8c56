package queue

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"agentbox/internal/store"
	"agentbox/schema"
	"agentbox/teleport"
)

// Settings returns the user's global settings. A project's settings do not affect the queue.
func (q Queue) Settings() (schema.Settings, error) {
	return schema.LoadSettings(q.host.Store.Path(), "", nil)
}

// ErrProviderLimit is the error of SetProviderLimit for an unknown provider or a limit that is no number.
var ErrProviderLimit = errors.New("give a provider and a number, as in `agentbox queue limit kubernetes 20`")

// SetLimit sets how many agents work at once on the providers that have no limit of their own.
func (q Queue) SetLimit(limit string) error {
	return schema.SetSetting(q.host.Store.Path(), "", "queue.maxConcurrent", limit)
}

// SetProviderLimit sets how many agents work at once on one provider. The limit "none" removes it.
func (q Queue) SetProviderLimit(provider, limit string) error {
	settings, err := q.Settings()
	if err != nil {
		return err
	}
	settings.ProviderLimits = slices.DeleteFunc(settings.ProviderLimits, func(entry string) bool { return strings.HasPrefix(entry, provider+"=") })
	if limit != "none" {
		settings.ProviderLimits = append(settings.ProviderLimits, provider+"="+limit)
	}
	if _, err := SlotsIn(settings); err != nil {
		return ErrProviderLimit
	}
	return setList(q.host.Store, "queue.providers", settings.ProviderLimits)
}

// RankProjects puts the tasks of these folders' projects first, in this order. With no folders, all projects rank alike.
func (q Queue) RankProjects(ctx context.Context, folders []string) error {
	var projects []string
	for _, folder := range folders {
		project, err := teleport.Locate(ctx, folder)
		if err != nil {
			return err
		}
		if !slices.Contains(projects, project.Root) {
			projects = append(projects, project.Root)
		}
	}
	return setList(q.host.Store, "queue.projects", projects)
}

func setList(state store.Store, key string, values []string) error {
	list, err := json.Marshal(append([]string{}, values...))
	if err != nil {
		return err
	}
	return schema.SetSetting(state.Path(), "", key, string(list))
}
