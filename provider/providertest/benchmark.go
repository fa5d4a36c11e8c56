package providertest

import (
	"testing"
	"time"

	"agentbox/provider"
)

// Benchmark times the steps of a machine's life, once the provider's caches are warm.
// Create, start and restore (from a snapshot of 100 files) each last until a first command has run.
func Benchmark(b *testing.B, subject Subject) {
	in := subject.Install(b)
	in.New(plain).Do(in.Destroy, provider.Missing)

	var restored provider.Spec
	if _, ok := in.Provider.(provider.Snapshotter); ok {
		m := in.New(plain)
		m.Sh("for file in {1..100}; do echo $file >$file; done")
		restored.Snapshot = m.Snapshot()
		m.Do(in.Destroy, provider.Missing)
	}

	spent := map[string]time.Duration{}
	step := func(name string, do func()) {
		began := time.Now()
		do()
		spent[name] += time.Since(began)
	}
	for b.Loop() {
		var m Machine
		step("create", func() { m = in.Reopen(func(*provider.Config) {}).New(plain); m.Sh("true") })
		step("stop", func() { m.Do(in.Stop, provider.Stopped) })
		step("start", func() {
			m.Do(in.Start, provider.Running)
			m.Sh("true")
		})
		step("destroy", func() { m.Do(in.Destroy, provider.Missing) })
		if restored.Snapshot != "" {
			step("restore", func() { m = in.Reopen(func(*provider.Config) {}).New(restored); m.Sh("true") })
			m.Do(in.Destroy, provider.Missing)
		}
	}
	for name, total := range spent {
		b.ReportMetric(total.Seconds()*1000/float64(b.N), "ms/"+name)
	}
}
