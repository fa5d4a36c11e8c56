package cloud

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"agentbox/e2e/rig/want"
	"agentbox/provider"
)

// fakeVendor is a vendor whose machines run nothing. It tracks what it bills for, and can fail any one call.
type fakeVendor struct {
	Driver
	machines, snapshots []string
	// failing is the number of the call that takes effect and then fails.
	calls, failing int
	output         string
}

var errLostReply = errors.New("lost reply")

func (l *fakeVendor) reply() error {
	l.calls++
	if l.calls == l.failing {
		return errLostReply
	}
	return nil
}

func without(names []string, name string) []string {
	return slices.DeleteFunc(names, func(n string) bool { return n == name })
}

func (*fakeVendor) Traits() provider.Traits { return provider.Traits{Rented: true} }

func (l *fakeVendor) List(context.Context) ([]string, error) { return slices.Clone(l.machines), nil }

func (l *fakeVendor) Snapshots(context.Context) ([]string, error) {
	return slices.Clone(l.snapshots), nil
}

func (l *fakeVendor) Run(context.Context, string, string) (string, error) { return l.output, l.reply() }

func (l *fakeVendor) Upload(context.Context, string, string, []byte) error { return l.reply() }

func (l *fakeVendor) State(context.Context, string) (provider.State, error) {
	return provider.Running, l.reply()
}

func (l *fakeVendor) Create(_ context.Context, spec provider.Spec) error {
	l.machines = append(l.machines, spec.ID)
	return l.reply()
}

func (l *fakeVendor) Destroy(_ context.Context, id string) error {
	l.machines = without(l.machines, id)
	return l.reply()
}

func (l *fakeVendor) TakeSnapshot(_ context.Context, _, name string) error {
	l.snapshots = append(l.snapshots, name)
	return l.reply()
}

func (l *fakeVendor) DeleteSnapshot(_ context.Context, name string) error {
	l.snapshots = without(l.snapshots, name)
	return l.reply()
}

func (l *fakeVendor) open(guest string) *Provider {
	return New(provider.Config{Progress: io.Discard, Guest: func(string) (provider.Guest, error) {
		return provider.Guest{Path: guest, Hash: "abc"}, nil
	}}, l)
}

func TestRefusalsRentNothing(t *testing.T) {
	vendor := &fakeVendor{}
	p := vendor.open(filepath.Join(t.TempDir(), "absent"))
	for _, spec := range []provider.Spec{{Engine: true}, {NoRoute: true}, {Shares: []provider.Share{{Host: "/a"}}}} {
		if err := p.Create(t.Context(), spec); !errors.Is(err, provider.ErrUnsupported) {
			t.Errorf("%+v: %v", spec, err)
		}
	}
	if err := p.Create(t.Context(), provider.Spec{}); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("with no guest: %v", err)
	}
	if err := p.Snapshot(t.Context(), "box", "snap", []string{"relative"}); err == nil {
		t.Error("a relative path was taken")
	}
	if vendor.calls > 0 {
		t.Errorf("the vendor got %d calls", vendor.calls)
	}
}

func TestFailedSetUpShowsItsOutputAsText(t *testing.T) {
	vendor := &fakeVendor{failing: 2, output: strings.Repeat("noise\n", 5000) + "\x1b[2Jdisk full\n"}
	err := vendor.open(os.Args[0]).Create(t.Context(), provider.Spec{ID: "box"})
	if !errors.Is(err, errLostReply) {
		t.Fatal(err)
	}
	if message := err.Error(); !strings.HasSuffix(message, "disk full") || strings.Contains(message, "\x1b") || len(message) > 3000 {
		t.Errorf("the error is %q", message)
	}
}

func TestSnapshotLeavesNoIntermediatesWhereverItFails(t *testing.T) {
	for failing := 1; ; failing++ {
		vendor := &fakeVendor{machines: []string{"box"}, failing: failing, output: "agentbox-scrubbed: all\n"}
		err := vendor.open("").Snapshot(t.Context(), "box", "snap", []string{"/secret"})
		if !slices.Equal(vendor.machines, []string{"box"}) || len(without(slices.Clone(vendor.snapshots), "snap")) > 0 {
			t.Errorf("call %d failed, and left %q and %q", failing, vendor.machines, vendor.snapshots)
		}
		if vendor.calls < failing {
			if err != nil || len(vendor.snapshots) != 1 {
				t.Errorf("with no fault: %q, %v", vendor.snapshots, err)
			}
			return
		}
		if !errors.Is(err, errLostReply) {
			t.Errorf("call %d failed, and Snapshot said: %v", failing, err)
		}
	}
}

func TestUnconfirmedScrubMakesNoSnapshot(t *testing.T) {
	vendor := &fakeVendor{}
	if err := vendor.open("").Snapshot(t.Context(), "box", "snap", []string{"/secret"}); err == nil || len(vendor.snapshots) > 0 {
		t.Errorf("the snapshots are %q: %v", vendor.snapshots, err)
	}
}

func TestWhatAKilledSnapshotLeavesIsListedAndDeleted(t *testing.T) {
	vendor := &fakeVendor{machines: []string{"box", "scratch-a", "scratch-b"}, snapshots: []string{"raw-a", "raw-c", "c"}}
	p := vendor.open("")
	if ids, err := p.List(t.Context()); err != nil || !slices.Equal(ids, []string{"box"}) {
		t.Errorf("the machines are %q: %v", ids, err)
	}
	ids, err := p.Snapshots(t.Context())
	if err != nil || !slices.Equal(ids, []string{"a", "b", "c"}) {
		t.Errorf("the snapshots are %q: %v", ids, err)
	}
	for _, id := range ids {
		want.OK(t, p.DeleteSnapshot(t.Context(), id))
	}
	if !slices.Equal(vendor.machines, []string{"box"}) || len(vendor.snapshots) > 0 {
		t.Errorf("%q and %q are left", vendor.machines, vendor.snapshots)
	}
}

func TestANewGuestIsCompressedAgain(t *testing.T) {
	path := filepath.Join(t.TempDir(), "guest")
	for _, build := range []string{"one", "two"} {
		want.OK(t, errors.Join(os.WriteFile(path+".new", []byte(build), 0o755), os.Rename(path+".new", path)))
		compressed, err := CompressGuest(path)
		want.OK(t, err)
		unpacker, err := gzip.NewReader(bytes.NewReader(compressed))
		want.OK(t, err)
		if got, err := io.ReadAll(unpacker); err != nil || string(got) != build {
			t.Errorf("build %s was packed as %q: %v", build, got, err)
		}
	}
}

func TestToolsAreThoseOfTheDefaultImage(t *testing.T) {
	dockerfile, err := os.ReadFile("../../docker/Dockerfile")
	want.OK(t, err)
	words := func(text, pattern string) []string {
		found := regexp.MustCompile("(?s)" + pattern).FindStringSubmatch(text)
		if found == nil {
			t.Fatalf("nothing matches %s", pattern)
		}
		return strings.Fields(regexp.MustCompile(`\\|\w+=`).ReplaceAllString(found[1], ""))
	}
	for inImage, inScript := range map[string]string{
		`FROM node:(\d+)`:                `node_major=(\d+)`,
		`--no-install-recommends(.*?)&&`: `\npackages=\((.*?)\)`,
		`--no-fund(.*?)&&`:               `\nagents=\((.*?)\)`,
	} {
		expected := words(string(dockerfile), inImage)
		if got := words(toolsScript, inScript); !slices.Equal(got, expected) {
			t.Errorf("tools.sh has %q, and the Dockerfile %q", got, expected)
		}
	}
}

func TestLoginIsPrivateAndVersioned(t *testing.T) {
	config := provider.Config{Dir: filepath.Join(t.TempDir(), "vendor")}
	if values, err := ReadLogin(config); values != nil || err != nil {
		t.Errorf("before any login: %v, %v", values, err)
	}
	want.OK(t, SaveLogin(config, map[string]string{"token": "old"}))
	want.OK(t, os.Chmod(LoginPath(config), 0o644))
	want.OK(t, SaveLogin(config, map[string]string{"token": "made-up"}))
	if values, err := ReadLogin(config); err != nil || values["token"] != "made-up" {
		t.Errorf("the login is %v: %v", values, err)
	}
	info, err := os.Stat(LoginPath(config))
	want.OK(t, err)
	if info.Mode() != 0o600 {
		t.Errorf("the mode is %s", info.Mode())
	}
	want.OK(t, os.WriteFile(LoginPath(config), []byte(`{"version":2}`), 0o600))
	if _, err := ReadLogin(config); err == nil || !strings.Contains(err.Error(), "newer") {
		t.Errorf("a login of version 2: %v", err)
	}
}
