// Package heap sets how far the heap may grow between collections, by how much of it is in use.
//
// Go's rule is that it may double. A busy process of modest size then collects many times a
// second, and a very large one holds as much garbage as data.
package heap

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

const (
	// With less than this to scan, a collection is too cheap to be worth memory.
	cheapBytes = 12 << 20
	// Each further byte to scan earns this much room for garbage, up to spareBytes.
	sparePerScanned = 24
	spareBytes      = 256 << 20

	leastPercent = 40
)

// Tune keeps adjusting the collector for the rest of the process's life, unless GOGC is set.
var Tune = sync.OnceFunc(func() {
	if os.Getenv("GOGC") == "" {
		adjust(struct{}{})
	}
})

// adjust runs after each collection, as the cleanup of an object that nothing refers to.
func adjust(struct{}) {
	sizes := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/total:bytes"}}
	metrics.Read(sizes)
	debug.SetGCPercent(percent(sizes[0].Value.Uint64(), sizes[1].Value.Uint64()))
	runtime.AddCleanup(new(*byte), adjust, struct{}{})
}

func percent(live, scanned uint64) int {
	live = max(live, 1) // before the first collection
	earned := sparePerScanned * (max(min(live, scanned), cheapBytes) - cheapBytes)
	spare := min(max(live, earned), spareBytes)
	return int(max(100*spare/live, leastPercent))
}
