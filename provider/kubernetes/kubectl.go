package kubernetes

import (
	"bytes"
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
	// requestTimeout limits one run of kubectl, which may wait for a login or for a pod's deletion.
	requestTimeout = 5 * time.Minute
)

// place selects a namespace completely, so that the environment cannot change it.
type place struct{ files, context, namespace string }

// Place is a Config.Place for a context and a namespace. Either may be empty, for kubectl's current one.
func Place(context, namespace string) string {
	return place{files: "", context: context, namespace: namespace}.String()
}

func (p place) String() string {
	return url.Values{"kubeconfig": {p.files}, "context": {p.context}, "namespace": {p.namespace}}.Encode()
}

// kubectl runs the user's kubectl against one namespace.
type kubectl struct {
	config provider.Config
	place  place
	// openErr is why the place could not be resolved. Every call returns it.
	openErr error
}

// resolvePlace parses a place, and fills in its empty parts from kubectl's settings.
func (k *kubectl) resolvePlace(given string) (place, error) {
	query, err := url.ParseQuery(given)
	k.place = place{files: query.Get("kubeconfig"), context: query.Get("context"), namespace: query.Get("namespace")}
	if p := k.place; err != nil || p.files != "" && p.context != "" && p.namespace != "" {
		return p, err
	}
	list := cmp.Or(k.place.files, cloud.Getenv(k.config, "KUBECONFIG"), filepath.Join(cloud.Getenv(k.config, "HOME"), ".kube", "config"))
	files := slices.DeleteFunc(filepath.SplitList(list), func(file string) bool { return file == "" })
	for i := range files {
		if files[i], err = filepath.Abs(files[i]); err != nil {
			return k.place, err
		}
	}
	k.place.files = strings.Join(files, string(filepath.ListSeparator))
	var view struct {
		Contexts []struct {
			Name    string
			Context struct{ Namespace string }
		}
	}
	output, err := k.run(context.Background(), nil, "config", "view", "--minify", "--output=json")
	if err != nil {
		return k.place, fmt.Errorf("%w\nThe kubernetes provider needs kubectl, with a current context or the setting kubernetes.context", err)
	} else if err := json.Unmarshal(output, &view); err != nil || len(view.Contexts) != 1 {
		return k.place, errors.Join(fmt.Errorf("%w: kubectl names no context", provider.ErrUnavailable), err)
	}
	return place{files: k.place.files, context: view.Contexts[0].Name, namespace: cmp.Or(k.place.namespace, view.Contexts[0].Context.Namespace, "default")}, nil
}

// argv sets KUBECONFIG through env, which program.Run uses. The flag --kubeconfig could name only one file.
func (k *kubectl) argv(args []string) []string {
	return append([]string{"KUBECONFIG=" + k.place.files, "kubectl", "--context=" + k.place.context, "--namespace=" + k.place.namespace}, args...)
}

// run runs kubectl. It fails with ErrUnavailable unless the cluster itself refused the request.
func (k *kubectl) run(ctx context.Context, input []byte, args ...string) ([]byte, error) {
	if k.openErr != nil {
		return nil, k.openErr
	}
	ctx, cancel := context.WithTimeoutCause(ctx, requestTimeout, fmt.Errorf("kubectl %s did not end within %s", args[0], requestTimeout))
	defer cancel()
	output, err := program.Run(ctx, k.config.Environ, input, k.argv(args)...)
	failure, failed := errors.AsType[program.Failure](err)
	switch message := string(failure); {
	case !failed:
		return output, err
	case strings.Contains(message, "Error from server") || strings.Contains(message, " is invalid"):
		return nil, fmt.Errorf("the cluster refused: %s", strings.ReplaceAll(message, `error when creating "STDIN": `, ""))
	default:
		// The earlier lines only log kubectl's retries.
		return nil, fmt.Errorf("%w: kubectl: %s", provider.ErrUnavailable, message[strings.LastIndexByte(message, '\n')+1:])
	}
}

func (k *kubectl) open(args ...string) (*program.Conn, error) {
	if k.openErr != nil {
		return nil, k.openErr
	}
	return program.Open(k.config.Environ, k.argv(args)...)
}

func (k *kubectl) get(ctx context.Context, args ...string) ([]object, error) {
	var list struct{ Items []object }
	output, err := k.run(ctx, nil, append([]string{"get", "--output=json"}, args...)...)
	if err == nil {
		err = json.Unmarshal(output, &list)
	}
	return list.Items, err
}

// create ignores a cancellation once it has begun. Otherwise the caller could clean up before the objects exist.
func (k *kubectl) create(ctx context.Context, manifests ...any) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return k.send(context.WithoutCancel(ctx), "create", manifests...)
}

// send runs a kubectl command that reads manifests from its input.
func (k *kubectl) send(ctx context.Context, command string, manifests ...any) error {
	var input bytes.Buffer
	for _, manifest := range manifests {
		if err := json.NewEncoder(&input).Encode(manifest); err != nil {
			return err
		}
	}
	_, err := k.run(ctx, input.Bytes(), command, "--validate=false", "--filename=-")
	return err
}

func (k *kubectl) selector(id string) string {
	return labelInstallation + "=" + k.config.Installation + "," + labelBox + "=" + id
}

func (k *kubectl) delete(ctx context.Context, kinds, id string) error {
	_, err := k.run(ctx, nil, "delete", kinds, "--ignore-not-found", "--selector", k.selector(id))
	return err
}

func (k *kubectl) exec(id, container string, command ...string) (*program.Conn, error) {
	return k.open(append([]string{"exec", "--stdin", objectName(id), "--container", container, "--"}, command...)...)
}
