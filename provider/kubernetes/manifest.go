package kubernetes

import (
	"cmp"
	_ "embed"
	"fmt"
	"math"

	"agentbox/internal/link"
	"agentbox/provider"
	"agentbox/provider/docker"
)

const (
	labelInstallation = "agentbox.installation"
	labelBox          = "agentbox.box"

	setupContainer = "setup"
	boxContainer   = "box"
	guestPath      = link.GuestDir + "/" + link.GuestName
	defaultDiskMiB = 10 << 10
)

var (
	//go:embed setup.sh
	setupScript string
	//go:embed init.sh
	initScript string
)

type fields = map[string]any

func objectName(id string) string { return "agentbox-" + id }

func (c *cluster) manifest(kind, id string, spec fields) fields {
	labels := fields{labelInstallation: c.config.Installation, labelBox: id, "app.kubernetes.io/managed-by": "agentbox"}
	return fields{"apiVersion": "v1", "kind": kind, "metadata": fields{"name": objectName(id), "labels": labels}, "spec": spec}
}

func mebibytes(n int) string { return fmt.Sprint(n, "Mi") }

func (c *cluster) claim(spec provider.Spec) fields {
	claim := fields{
		"accessModes": []string{"ReadWriteOnce"},
		"resources":   fields{"requests": fields{"storage": mebibytes(cmp.Or(spec.DiskMiB, defaultDiskMiB))}},
	}
	if spec.Placement.StorageClass != "" {
		claim["storageClassName"] = spec.Placement.StorageClass
	}
	return c.manifest("PersistentVolumeClaim", spec.ID, claim)
}

func (c *cluster) pod(spec provider.Spec) fields {
	mounts := []fields{{"name": "box", "subPath": "guest", "mountPath": link.GuestDir, "readOnly": true}}
	for folder, path := range map[string]string{"workspace": link.Workspace, "home": link.Home, "state": link.StateDir, "log": link.LogDir} {
		mounts = append(mounts, fields{"name": "box", "subPath": folder, "mountPath": path})
	}
	pod := fields{
		"hostname":                      spec.Hostname(),
		"restartPolicy":                 "Never",
		"terminationGracePeriodSeconds": 5,
		"automountServiceAccountToken":  false,
		"enableServiceLinks":            false,
		"securityContext":               fields{"runAsUser": 0, "runAsGroup": 0, "seccompProfile": fields{"type": "RuntimeDefault"}},
		"nodeSelector":                  spec.Placement.NodeSelector,
		"volumes":                       []fields{{"name": "box", "persistentVolumeClaim": fields{"claimName": objectName(spec.ID)}}},
		"initContainers":                []fields{container(spec, setupContainer, []fields{{"name": "box", "mountPath": "/volume"}}, setupScript)},
		"containers":                    []fields{container(spec, boxContainer, mounts, initScript)},
	}
	if spec.Placement.RuntimeClass != "" {
		pod["runtimeClassName"] = spec.Placement.RuntimeClass
	}
	if spec.Placement.PullSecret != "" {
		pod["imagePullSecrets"] = []fields{{"name": spec.Placement.PullSecret}}
	}
	return c.manifest("Pod", spec.ID, pod)
}

func container(spec provider.Spec, name string, mounts []fields, script string) fields {
	amounts := fields{}
	if spec.MemoryMiB > 0 {
		amounts["memory"] = mebibytes(spec.MemoryMiB)
	}
	if spec.CPUs > 0 {
		amounts["cpu"] = fmt.Sprint(int64(math.Ceil(spec.CPUs*1000)), "m")
	}
	c := fields{
		"name": name, "image": spec.Image, "command": []string{"bash", "-c", script, guestPath}, "workingDir": "/",
		"volumeMounts": mounts, "resources": fields{"requests": amounts, "limits": amounts}, "terminationMessagePolicy": "FallbackToLogsOnError",
	}
	if spec.Image == "" {
		// The default image is in no registry, and an image of that name there would be someone else's.
		c["image"] = docker.DefaultImage()
		c["imagePullPolicy"] = "Never"
	}
	return c
}
