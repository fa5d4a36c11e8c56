// Package local makes each machine a bubblewrap sandbox on the host. It needs Linux, but no engine
// and no image.
//
// A machine sees the host's system folders read-only, and keeps its own files in one folder under Config.Dir. It has
// its own namespaces, and so no network. It is independent of the agentbox process that started it: any later one
// finds it through that folder.
package local

import "agentbox/provider"

const place = "this machine"

var traits = provider.Traits{HostDisk: true, Offline: true, Isolates: true}
