package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"agentbox/app/box"
	"agentbox/internal/store"
	"agentbox/internal/text"
	"agentbox/provider"
	"agentbox/schema"
)

// applySettings fills in what the flags leave open.
func (a *console) applySettings(ctx context.Context, o *createOptions) error {
	settings := o.Project.Settings
	for _, notice := range slices.Compact(slices.Concat(o.Project.File.Notices, settings.Notices)) {
		a.say("%s", notice)
	}
	if o.CloneOf != nil {
		settings.Provider = ""
	} else if o.Provider == "" && settings.FromRepository("box.provider") {
		chosen, err := a.considerProvider(ctx, *o, settings.Provider)
		if err != nil {
			return err
		}
		settings.Provider = chosen
	}
	o.Provider = cmp.Or(o.Provider, settings.Provider)
	o.Machine.Engine = o.Machine.Engine || settings.Docker
	rented := a.host.Rents(ctx, o.Provider)
	if rented && o.Machine.Size == "" && settings.Size != "" && settings.FromRepository("box.size") {
		if err := a.confirmSetting(ctx, *o, "size", settings.Size); err != nil {
			return err
		}
		o.Suggested.Size = settings.Size
	}
	if o.Machine.Image == "" && settings.Image != "" && settings.FromRepository("box.image") && o.Provider != "local" && !rented {
		if err := a.confirmSetting(ctx, *o, "image", settings.Image); err != nil {
			return err
		}
	}
	// What the repository sets is only a suggestion.
	spec := func(key string) *provider.Spec {
		if settings.FromRepository(key) {
			return &o.Suggested
		}
		return &o.Machine
	}
	spec("box.image").Image = cmp.Or(o.Machine.Image, settings.Image)
	spec("box.memory").MemoryMiB = cmp.Or(o.Machine.MemoryMiB, settings.MemoryMiB)
	spec("box.cpus").CPUs = cmp.Or(o.Machine.CPUs, settings.CPUs)
	return nil
}

// considerProvider returns the provider that a repository asks for, if that is the user's own or they agree to it.
func (a *console) considerProvider(ctx context.Context, o createOptions, asked string) (string, error) {
	own, err := schema.LoadSettings(a.host.Store.Path(), o.Project.Root, nil)
	if err != nil {
		return "", err
	}
	if !slices.Contains(box.Providers(), asked) {
		a.say("%s asks for the provider %s, which agentbox does not have.", schema.FileName, asked)
		return own.Provider, nil
	}
	if asked == cmp.Or(own.Provider, box.DefaultProvider) {
		return asked, nil
	}
	return asked, a.confirmSetting(ctx, o, "provider", asked)
}

// confirmSetting asks once before a repository chooses where its box runs, or what. The flag has the setting's name.
func (a *console) confirmSetting(ctx context.Context, o createOptions, name, value string) error {
	setting := "box." + name + "=" + value
	request := fmt.Sprintf("%s asks for the %s %s", schema.FileName, name, text.Line(value))
	if slices.Contains(o.Project.Answers.Confirmed, setting) {
		return nil
	}
	refusal := fmt.Errorf("%s, which you have not agreed to\nPass --%s with that name, or with another", request, name)
	if !a.mayAsk(o) {
		return refusal
	}
	if yes, err := a.confirm(ctx, request+". Use it for this project?"); !yes {
		return cmp.Or(err, refusal)
	}
	return a.host.Store.Remember(ctx, o.Project.Root, func(answers *store.Answers) { answers.Confirmed = append(answers.Confirmed, setting) })
}
