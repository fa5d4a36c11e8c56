package teleport

import (
	"os"
	"path"
	"runtime"
	"sync"
)

func removeWithEmptyFolders(tree *os.Root, name string) error {
	if err := tree.Remove(name); err != nil {
		return err
	}
	// Removing a folder fails unless it is empty.
	dir := path.Dir(name)
	for dir != "." && tree.Remove(dir) == nil {
		dir = path.Dir(dir)
	}
	return nil
}

// onEachCore calls look for each number below n, in as many runs of neighbours as there are cores.
func onEachCore(n int, look func(i int)) {
	var lookers sync.WaitGroup
	for core, cores := 0, runtime.GOMAXPROCS(0); core < cores; core++ {
		lookers.Go(func() {
			for i := n * core / cores; i < n*(core+1)/cores; i++ {
				look(i)
			}
		})
	}
	lookers.Wait()
}
