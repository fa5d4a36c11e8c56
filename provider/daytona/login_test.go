package daytona

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agentbox/e2e/rig/want"
	"agentbox/e2e/sim/daytonasim"
	"agentbox/provider"
	"agentbox/provider/internal/cloud"
)

func (u *user) works(source string) {
	u.t.Helper()
	got, err := u.LoginSource()
	want.OK(u.t, err)
	want.Equal(u.t, got, source)
	found, err := u.Check(u.t.Context())
	want.OK(u.t, err)
	want.Equal(u.t, found, "Daytona organization "+u.cloud.Organization+" at "+u.cloud.URL)
}

func (u *user) isUnavailable(phrases ...string) {
	u.t.Helper()
	_, err := u.State(u.t.Context(), "a")
	want.Equal(u.t, errors.Is(err, provider.ErrUnavailable), true)
	want.Says(u.t, err, phrases...)
}

func TestLoginIsCheckedAndKeptWithItsAddress(t *testing.T) {
	u := newUserWithoutEngine(t)
	delete(u.env, keyVariable)
	want.Says(t, u.Login(t.Context(), map[string]string{"token": "wrong"}), "refused", keysPage)
	u.isUnavailable("no Daytona login", "agentbox daytona login")

	want.OK(t, u.Login(t.Context(), map[string]string{"token": u.cloud.Key}))
	info, err := os.Stat(cloud.LoginPath(u.config))
	want.OK(t, err)
	want.Equal(t, info.Mode().Perm(), 0o600)
	kept, err := savedLogin(u.config)
	want.OK(t, err)
	want.Equal(t, kept.base, u.cloud.URL)
	u.works(cloud.LoginPath(u.config))
}

func TestVariables(t *testing.T) {
	u := newUserWithoutEngine(t)
	u.env[keyVariable] += "\r\n"
	u.works(keyVariable)
	u.env[keyVariable] = "two words"
	u.isUnavailable(keyVariable, "one word")

	u.env[keyVariable] = ""
	u.env[jwtVariable] = daytonasim.JWT
	u.isUnavailable(organizationVariable)
	u.env[organizationVariable] = u.cloud.Organization
	u.works(jwtVariable)

	u.env[baseVariable] = "not an address"
	u.isUnavailable(baseVariable)
}

func TestDaytonasOwnLogin(t *testing.T) {
	u := newUserWithoutEngine(t)
	delete(u.env, keyVariable)
	u.env[cliVariable] = t.TempDir()
	path := filepath.Join(u.env[cliVariable], "config.json")
	write := func(start, api string) {
		want.OK(t, os.WriteFile(path, fmt.Appendf(nil, `%s{"activeProfile":"b","profiles":[{"id":"a","api":{"key":"other"}},`+"\r\n"+
			`{"id":"b","activeOrganizationId":%q,"api":{"url":%q,%s}}]}`, start, u.cloud.Organization, u.cloud.URL, api), 0o600))
	}
	write("\ufeff", `"token":null,"key":"`+u.cloud.Key+`"`)
	u.works(path)
	write("", `"key":null,"token":{"accessToken":"`+daytonasim.JWT+`","expiresAt":"2999-01-01T00:00:00Z"}`)
	u.works(path)
	write("", `"token":{"accessToken":"`+daytonasim.JWT+`","expiresAt":"2020-01-01T00:00:00Z"}`)
	u.isUnavailable("expired", "`daytona login`")
	write("", "not JSON")
	u.isUnavailable(path, "line 2")

	u.env[keyVariable] = u.cloud.Key
	u.works(keyVariable)
}

func TestPlacePinsItsAccount(t *testing.T) {
	u := newUserWithoutEngine(t)
	u.create("a")
	u = u.later()
	want.Equal(t, strings.Contains(u.Place(), u.cloud.Key), false)

	u.env[keyVariable] = u.cloud.NewKey(u.cloud.Organization)
	u.is("a", provider.Running)

	u.env[keyVariable] = u.cloud.NewKey("another organization")
	u.isUnavailable("another Daytona account")
	want.Says(t, u.Destroy(t.Context(), "a"), "another Daytona account")

	want.OK(t, u.Login(t.Context(), map[string]string{"token": u.cloud.Key}))
	u.is("a", provider.Running)
}
