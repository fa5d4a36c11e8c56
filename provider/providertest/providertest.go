// Package providertest is the conformance suite for the contract in package provider.
//
// It runs real machines with the real guest, and needs bash and the usual Unix tools in them.
// A provider's own tests can use Installation and Machine for what is particular to it.
package providertest

import (
	"testing"

	"agentbox/provider"
)

// Run checks the whole contract, and whichever optional interfaces the provider has.
func Run(t *testing.T, subject Subject) {
	for _, test := range []struct {
		name string
		run  func(*testing.T, *Installation)
	}{
		{"PlaceIsStable", placeIsStable},
		{"MachineHasUserAndFolders", machineHasUserAndFolders},
		{"MissingMachine", missingMachine},
		{"StopKeepsFilesAndEndsProcesses", stopKeepsFilesAndEndsProcesses},
		{"DestroyInAnyState", destroyInAnyState},
		{"MachineEndsWithItsGuest", machineEndsWithItsGuest},
		{"InstallationsAreApart", installationsAreApart},
		{"ConcurrentCreates", concurrentCreates},
		{"FailedCreateLeavesNothing", failedCreateLeavesNothing},
		{"InterruptedCreateLeavesNothing", interruptedCreateLeavesNothing},
		{"ProcessesOutliveTheStream", processesOutliveTheStream},
		{"CloseEndsTheStream", closeEndsTheStream},
		{"StreamCarriesAnyBytes", streamCarriesAnyBytes},
		{"SharesAreReadOnly", sharesAreReadOnly},
		{"NoRouteLeavesOnlyLoopback", noRouteLeavesOnlyLoopback},
		{"PauseFreezesProcesses", pauseFreezesProcesses},
		{"PauseGoesUnnoticed", pauseGoesUnnoticed},
		{"PausedMachineCanEnd", pausedMachineCanEnd},
		{"BootLogSaysWhy", bootLogSaysWhy},
		{"SweepTakesOnlyUnusedGuests", sweepTakesOnlyUnusedGuests},
		{"SnapshotKeepsFilesExactly", snapshotKeepsFilesExactly},
		{"SnapshotOfASnapshot", snapshotOfASnapshot},
		{"SnapshotOfABusyMachine", snapshotOfABusyMachine},
		{"InterruptedSnapshotLeavesNothing", interruptedSnapshotLeavesNothing},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			test.run(t, subject.Install(t))
		})
	}
}

// optional skips the test unless the provider has the interface.
func optional[Interface any](t *testing.T, in *Installation) Interface {
	t.Helper()
	has, ok := in.Provider.(Interface)
	if !ok {
		t.Skipf("the provider is no %T", new(Interface))
	}
	return has
}

var plain = provider.Spec{Name: "plain"}
