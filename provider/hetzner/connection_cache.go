package hetzner

import (
	"sync"
	"time"
)

// connectionCache keeps each machine's last SSH connection for idleTimeout.
type connectionCache struct {
	mu        sync.Mutex
	byMachine map[string]*connection
}

func (cache *connectionCache) put(id string, c *connection) {
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if other := cache.byMachine[id]; other != nil {
		other.Close()
	}
	c.expiry = time.AfterFunc(idleTimeout, func() { cache.drop(id) })
	cache.byMachine[id] = c
}

func (cache *connectionCache) take(id string) *connection {
	cache.mu.Lock()
	defer cache.mu.Unlock()
	c := cache.byMachine[id]
	if c != nil {
		c.expiry.Stop()
		delete(cache.byMachine, id)
	}
	return c
}

func (cache *connectionCache) drop(id string) {
	if c := cache.take(id); c != nil {
		c.Close()
	}
}
