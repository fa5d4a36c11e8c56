// Package local makes each machine a bubblewrap sandbox on the host. It needs Linux, but no engine
// and no image.
//
// A machine sees the host's system folders read-only, and keeps its own files in one folder under
// Config.Dir. It has namespaces of its own, hence no network, and belongs to no agentbox process:
// whichever comes next finds it again through that folder.
package local

import "agentbox/provider"

const place = "this machine"

var traits = provider.Traits{HostDisk: true, Offline: true, Isolates: true}
