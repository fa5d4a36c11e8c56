package schema

import (
	"os"
	"testing"
)

func TestRentalPrefersAProvidersOwnKeysAndIgnoresTheRepository(t *testing.T) {
	home := t.TempDir()
	same(t, os.WriteFile(SettingsPath(home, ""), []byte("box: {size: big, location: far, sizeHetzner: cax11, hetznerLocation: hel1, daytonaRegion: eu}"), 0o600), nil)
	file := must(parse("defaults: {box: {size: huge, location: elsewhere, sizeDaytona: vast}}"))
	settings := must(LoadSettings(home, "/p", file))
	for provider, want := range map[string][]string{"hetzner": {"cax11", "hel1"}, "daytona": {"big", "eu"}, "vercel": {"big", "far"}} {
		size, location := settings.Rental(provider)
		same(t, []string{size, location}, want)
	}
	same(t, []any{settings.Size, settings.FromRepository("box.size")}, []any{"huge", true})
}
