package kubernetes

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"agentbox/provider"
	"agentbox/provider/internal/cloud"
	"agentbox/provider/internal/program"
)

const (
	bothKinds = "pods,persistentvolumeclaims"
	// requestTimeout bounds one run of kubectl, which may wait for a login or for a pod to go.
	requestTimeout = 5 * time.Minute
)

// place is all that selects a namespace, with nothing left to the environment.
type place struct{ files, context, namespace string }

// Place is a Config.Place for a context and a namespace. Either may be empty, for kubectl's current one.
func Place(context, namespace string) string {
	return place{files: "", context: context, namespace: namespace}.String()
}

func (p place) String() string {
	return url.Values{"kubeconfig": {p.files}, "context": {p.context}, "namespace": {p.namespace}}.Encode()
}

// settle fills in what a place leaves open, from kubectl's settings.
func (c *cluster) settle(given string) (place, error) {
	query, err := url.ParseQuery(given)
	c.place = place{files: query.Get("kubeconfig"), context: query.Get("context"), namespace: query.Get("namespace")}
	if p := c.place; err != nil || p.files != "" && p.context != "" && p.namespace != "" {
		return p, err
	}
	list := cmp.Or(c.place.files, cloud.Getenv(c.config, "KUBECONFIG"), filepath.Join(cloud.Getenv(c.config, "HOME"), ".kube", "config"))
	files := slices.DeleteFunc(filepath.SplitList(list), func(file string) bool { return file == "" })
	for i := range files {
		if files[i], err = filepath.Abs(files[i]); err != nil {
			return c.place, err
		}
	}
	c.place.files = strings.Join(files, string(filepath.ListSeparator))
	var view struct {
		Contexts []struct {
			Name    string
			Context struct{ Namespace string }
		}
	}
	output, err := c.kubectl(context.Background(), nil, "config", "view", "--minify", "--output=json")
	if err != nil {
		return c.place, fmt.Errorf("%w\nThe kubernetes provider needs kubectl, with a current context or the setting kubernetes.context", err)
	} else if err := json.Unmarshal(output, &view); err != nil || len(view.Contexts) != 1 {
		return c.place, errors.Join(fmt.Errorf("%w: kubectl names no context", provider.ErrUnavailable), err)
	}
	return place{files: c.place.files, context: view.Contexts[0].Name, namespace: cmp.Or(c.place.namespace, view.Contexts[0].Context.Namespace, "default")}, nil
}

// argv starts with a variable, which program.Run passes to env. A flag could name only one file.
func (c *cluster) argv(args []string) []string {
	return append([]string{"KUBECONFIG=" + c.place.files, "kubectl", "--context=" + c.place.context, "--namespace=" + c.place.namespace}, args...)
}

// kubectl fails with ErrUnavailable unless it is the cluster that has refused.
func (c *cluster) kubectl(ctx context.Context, input []byte, args ...string) ([]byte, error) {
	if c.unusable != nil {
		return nil, c.unusable
	}
	ctx, cancel := context.WithTimeoutCause(ctx, requestTimeout, fmt.Errorf("kubectl %s did not end within %s", args[0], requestTimeout))
	defer cancel()
	output, err := program.Run(ctx, c.config.Environ, input, c.argv(args)...)
	failure, failed := errors.AsType[program.Failure](err)
	switch said := string(failure); {
	case !failed:
		return output, err
	case strings.Contains(said, "Error from server") || strings.Contains(said, " is invalid"):
		return nil, fmt.Errorf("the cluster refused: %s", strings.ReplaceAll(said, `error when creating "STDIN": `, ""))
	default:
		// Before its last line it logs each attempt.
		return nil, fmt.Errorf("%w: kubectl: %s", provider.ErrUnavailable, said[strings.LastIndexByte(said, '\n')+1:])
	}
}

func (c *cluster) open(args ...string) (*program.Conn, error) {
	if c.unusable != nil {
		return nil, c.unusable
	}
	return program.Open(c.config.Environ, c.argv(args)...)
}

func (c *cluster) get(ctx context.Context, args ...string) ([]object, error) {
	var list struct{ Items []object }
	output, err := c.kubectl(ctx, nil, append([]string{"get", "--output=json"}, args...)...)
	if err == nil {
		err = json.Unmarshal(output, &list)
	}
	return list.Items, err
}

// submit is seen through even if its caller gives up, who could otherwise clean up before it had made anything.
func (c *cluster) submit(ctx context.Context, manifests []byte) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	_, err := c.kubectl(context.WithoutCancel(ctx), manifests, "create", "--validate=false", "--filename=-")
	return err
}

func (c *cluster) selector(id string) string {
	return labelInstallation + "=" + c.config.Installation + "," + labelBox + "=" + id
}
