// Package providertest is the conformance suite for the contract in package provider.
//
// It runs real machines with the real guest, and needs bash and the usual Unix tools in them.
// A provider's own tests can use Installation and Machine for what is particular to it.
package providertest

import (
	"testing"

	"agentbox/provider"
)

// Run checks the whole contract, and whichever traits and optional interfaces the provider has.
func Run(t *testing.T, subject Subject) {
	opened := subject.Install(t).Provider
	for _, test := range []struct {
		name    string
		run     func(*testing.T, *Installation)
		applies func(provider.Provider) bool
	}{
		{"PlaceIsStable", placeIsStable, always},
		{"MachineHasUserAndFolders", machineHasUserAndFolders, always},
		{"MissingMachine", missingMachine, always},
		{"StopKeepsFilesAndEndsProcesses", stopKeepsFilesAndEndsProcesses, always},
		{"DestroyInAnyState", destroyInAnyState, always},
		{"MachineEndsWithItsGuest", machineEndsWithItsGuest, notRented},
		{"InstallationsAreApart", installationsAreApart, always},
		{"ConcurrentCreates", concurrentCreates, always},
		{"FailedCreateLeavesNothing", failedCreateLeavesNothing, always},
		{"InterruptedCreateLeavesNothing", interruptedCreateLeavesNothing, always},
		{"ProcessesOutliveTheStream", processesOutliveTheStream, always},
		{"CloseEndsTheStream", closeEndsTheStream, always},
		{"StreamCarriesAnyBytes", streamCarriesAnyBytes, always},
		{"SharesAreReadOnly", sharesAreReadOnly, always},
		{"NoRouteLeavesOnlyLoopback", noRouteLeavesOnlyLoopback, always},
		{"PauseFreezesProcesses", pauseFreezesProcesses, has[provider.Pauser]},
		{"PauseGoesUnnoticed", pauseGoesUnnoticed, has[provider.Pauser]},
		{"PausedMachineCanEnd", pausedMachineCanEnd, has[provider.Pauser]},
		{"BootLogSaysWhy", bootLogSaysWhy, has[provider.Diagnoser]},
		{"SweepTakesOnlyUnusedGuests", sweepTakesOnlyUnusedGuests, has[provider.Sweeper]},
		{"SnapshotKeepsFilesExactly", snapshotKeepsFilesExactly, has[provider.Snapshotter]},
		{"SnapshotOfASnapshot", snapshotOfASnapshot, has[provider.Snapshotter]},
		{"SnapshotOfABusyMachine", snapshotOfABusyMachine, has[provider.Snapshotter]},
		{"InterruptedSnapshotLeavesNothing", interruptedSnapshotLeavesNothing, has[provider.Snapshotter]},
		{"RentedMachineOutlivesItsGuest", rentedMachineOutlivesItsGuest, rented},
		{"UnknownSizeIsNamed", unknownSizeIsNamed, rented},
		{"DeadlineNeverComesSooner", deadlineNeverComesSooner, has[provider.Expirer]},
	} {
		if !test.applies(opened) {
			continue
		}
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			test.run(t, subject.Install(t))
		})
	}
}

func always(provider.Provider) bool      { return true }
func rented(p provider.Provider) bool    { return p.Traits().Rented }
func notRented(p provider.Provider) bool { return !rented(p) }

func has[Interface any](p provider.Provider) bool {
	_, ok := p.(Interface)
	return ok
}

var plain = provider.Spec{Name: "plain"}
