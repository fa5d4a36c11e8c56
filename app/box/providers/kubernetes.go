package providers

import (
	"cmp"
	"fmt"
	"strings"

	"agentbox/provider"
	"agentbox/provider/kubernetes"
	"agentbox/schema"
)

func clusterPlace(settings schema.Settings) string {
	return kubernetes.Place(settings.KubeContext, settings.KubeNamespace)
}

func configureCluster(spec *provider.Spec, settings schema.Settings) error {
	spec.Image = cmp.Or(spec.Image, settings.KubeImage)
	spec.DiskMiB = cmp.Or(spec.DiskMiB, settings.KubeDiskMiB)
	spec.Placement = provider.Placement{
		StorageClass: settings.KubeStorageClass,
		RuntimeClass: settings.KubeRuntimeClass,
		PullSecret:   settings.KubePullSecret,
		NodeSelector: map[string]string{},
	}
	for _, entry := range settings.KubeNodeSelector {
		label, value, ok := strings.Cut(entry, "=")
		if !ok {
			return fmt.Errorf("the setting kubernetes.nodeSelector has %q, which is not LABEL=VALUE", entry)
		}
		spec.Placement.NodeSelector[strings.TrimSpace(label)] = strings.TrimSpace(value)
	}
	return nil
}
