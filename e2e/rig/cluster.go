package rig

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

const userKubeconfig = `{apiVersion: v1, kind: Config, current-context: team, users: [{name: me, user: {token: %s}}],
 contexts: [{name: team, context: {cluster: test, user: me, namespace: %s}}, {name: other, context: {cluster: gone, user: me}}],
 clusters: [{name: test, cluster: {server: "https://10.244.0.1:6443", certificate-authority: %s}}, {name: gone, cluster: {server: "https://127.0.0.1:1"}}]}`

// Cluster is a namespace of the private cluster.
type Cluster struct {
	Namespace string
	w         *World
}

func clusterFile(name string) string { return filepath.Join(cacheDir(), "cluster", name) }

// JoinCluster gives the user kubectl, and a namespace in which they have the role in docs/kubernetes.md and no more.
// Their context "other" leads nowhere.
func (w *World) JoinCluster() Cluster {
	w.t.Helper()
	if _, err := os.Stat(clusterFile("data/pid")); err != nil {
		Lacking(w.t, "the private cluster is not up")
	}
	manual, err := os.ReadFile(filepath.Join(Root(w.t), "docs", "kubernetes.md"))
	if err != nil {
		w.t.Fatalf("%v", err)
	}
	w.AddPath(clusterFile("bin"))
	c := Cluster{Namespace: "test-" + strings.ToLower(filepath.Base(w.Root.Path)), w: w}
	c.Admin("create", "namespace", c.Namespace)
	c.Admin("label", "namespace", c.Namespace, "pod-security.kubernetes.io/enforce=baseline")
	c.Admin("create", "--filename", w.Root.Write("role.yaml", string(regexp.MustCompile("(?s)```yaml\n(apiVersion: rbac.*?)```").FindSubmatch(manual)[1])))
	c.Admin("create", "serviceaccount", "me")
	c.Admin("create", "rolebinding", "me", "--role=agentbox", "--serviceaccount="+c.Namespace+":me")
	c.Admin("wait", "--for=create", "serviceaccount/default")
	w.Home.Write(".kube/config", fmt.Sprintf(userKubeconfig, c.Admin("create", "token", "me"), c.Namespace, clusterFile("data/cert.pem")))
	w.Provider = "kubernetes"
	return c
}

// Admin runs kubectl in the namespace as the cluster's administrator.
func (c Cluster) Admin(args ...string) string {
	c.w.t.Helper()
	return c.w.Root.Run("kubectl", append([]string{"--kubeconfig", clusterFile("data/kubeconfig"), "--namespace", c.Namespace}, args...)...)
}
