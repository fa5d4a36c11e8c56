//go:build full

package e2e

import (
	"strings"
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/want"
)

func TestPodGetsANetworkPolicyAndCreateSaysThatItIsIgnored(t *testing.T) {
	t.Parallel()
	w := rig.NewWorld(t)
	cluster := w.JoinCluster()
	app := w.Project("app")
	policy := func(path string) string { return cluster.Admin("get", "networkpolicies", "--output=jsonpath="+path) }
	create := func(name string, flags ...string) string {
		made := app.TryAgentbox(append([]string{"kubernetes", "create", "-y", "-n", name}, flags...)...)
		made.OK()
		return made.Stderr
	}

	expect(t, create("open", "--allow-endpoint", "10.0.0.5:5432"), "ignores this box's NetworkPolicy", "10.244.0.1:10250")
	want.Equal(t, networkOf(w, "open"), "lan 10.0.0.5:5432")
	want.Equal(t, policy("{..policyTypes}{..ingress}"), `["Ingress","Egress"]`)
	expect(t, policy("{..podSelector}"), w.Box("open").Status().ID)
	expect(t, policy("{..except}"), "10.0.0.0/8", "169.254.0.0/16", "172.16.0.0/12", "192.168.0.0/16")
	app.Agentbox("network", "allow", "open", "[fd00::5]:8080")
	expect(t, policy("{..cidr}"), "0.0.0.0/0", "10.0.0.5/32", "fd00::5/128")
	app.Agentbox("destroy", "-y", "open")
	want.Equal(t, policy("{.items[*].metadata.name}"), "")

	// The role of an earlier release still makes and removes a box.
	cluster.Admin("patch", "role", "agentbox", "--type=json",
		`--patch=[{"op": "test", "path": "/rules/2/resources/0", "value": "networkpolicies"}, {"op": "remove", "path": "/rules/2"}]`)
	awaitSh(t, app, "! kubectl auth can-i create networkpolicies")
	output := create("bare")
	expect(t, output, "may not create a NetworkPolicy")
	want.Equal(t, strings.Contains(output, "ignores"), false)
	want.Equal(t, networkOf(w, "bare"), "lan")
	app.Agentbox("destroy", "-y", "bare")
}
