package box

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"agentbox/provider"
	"agentbox/provider/kubernetes"
	"agentbox/schema"
)

const clusterProvider = "kubernetes"

// splitProvider reads a provider as users name it. Only docker:HOST also gives a place.
func splitProvider(named string) (name, place string) {
	if host, ok := strings.CutPrefix(named, "docker:"); ok && host != "" {
		return "docker", "ssh://" + strings.TrimPrefix(host, "ssh://")
	}
	return named, ""
}

// IsProvider reports whether there is one of that name.
func IsProvider(named string) bool {
	name, _ := splitProvider(named)
	return slices.Contains(Providers(), name)
}

// JoinProvider is the inverse of splitProvider.
func JoinProvider(name, place string) string {
	if host, ok := strings.CutPrefix(place, "ssh://"); ok {
		return name + ":" + host
	}
	return name
}

// placeIn is the place that the settings choose at a provider, if any.
func placeIn(settings schema.Settings, name string) string {
	if name != clusterProvider {
		return ""
	}
	return kubernetes.Place(settings.KubeContext, settings.KubeNamespace)
}

// untried is true of a provider that the user has shown no wish to use. Their cluster is not contacted until they have.
func (h *Host) untried(name string) bool {
	_, err := os.Stat(h.Store.Path("providers", name))
	return name == clusterProvider && err != nil
}

// choosePlacement gives a machine on a cluster the user's settings for it.
func (c *creation) choosePlacement() error {
	if c.box.Provider != clusterProvider {
		if c.Machine.DiskMiB > 0 {
			return fmt.Errorf("--disk is %w by the %s provider: leave it out", provider.ErrUnsupported, c.box.Provider)
		}
		return nil
	}
	s := c.Project.Settings
	c.Machine.Image = cmp.Or(c.Machine.Image, s.KubeImage)
	c.Machine.DiskMiB = cmp.Or(c.Machine.DiskMiB, s.KubeDiskMiB)
	c.Machine.Placement = provider.Placement{StorageClass: s.KubeStorageClass, RuntimeClass: s.KubeRuntimeClass, PullSecret: s.KubePullSecret, NodeSelector: map[string]string{}}
	for _, entry := range s.KubeNodeSelector {
		label, value, ok := strings.Cut(entry, "=")
		if !ok {
			return fmt.Errorf("the setting kubernetes.nodeSelector has %q, which is not LABEL=VALUE", entry)
		}
		c.Machine.Placement.NodeSelector[strings.TrimSpace(label)] = strings.TrimSpace(value)
	}
	return nil
}
