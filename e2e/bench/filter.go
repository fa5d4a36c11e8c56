package main

import (
	"agentbox/e2e/rig"
)

var filterRows = []row{
	{name: "`git add` of 100 files behind git-crypt", floor: "the same on the host", prepare: addEncrypted},
}

// timedAdd prints how long git add took, so that entering the box does not count.
const timedAdd = `for n in $(seq 100); do echo $n $RANDOM >>$n.secret; done
	start=$EPOCHREALTIME; git add -A; end=$EPOCHREALTIME; echo $((${end/./} - ${start/./}))us`

func addEncrypted(t rig.T, w *rig.World) (subject, floor trial) {
	app := w.Project("app")
	app.Sh("git-crypt init; echo '*.secret filter=git-crypt' >.gitattributes; git add -A; git commit -qm Encrypt")
	return selfTimed(t, app.Create("bench").Sh, timedAdd), selfTimed(t, app.Sh, timedAdd)
}
