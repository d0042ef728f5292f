package heap

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestPercent(t *testing.T) {
	const mib = 1 << 20
	assert.Equal(t, 100, percent(5*mib, 4*mib), "an idle server")
	assert.Equal(t, 100, percent(60*mib, 4*mib), "buffers, which are not scanned")
	assert.Equal(t, 1000, percent(20*mib, 15*mib))
	assert.Equal(t, 200, percent(128*mib, 100*mib))
	assert.Equal(t, 40, percent(1000*mib, 900*mib))
}

func TestTuneFollowsTheHeap(t *testing.T) {
	t.Setenv("GOGC", "")
	reaches := func(want uint64) func() bool {
		return func() bool {
			runtime.GC()
			now := []metrics.Sample{{Name: "/gc/gogc:percent"}}
			metrics.Read(now)
			return now[0].Value.Uint64() == want
		}
	}
	Tune()
	held := make([]*int, cheapBytes/6)
	assert.Eventually(t, reaches(mostPercent), time.Minute, time.Millisecond)
	runtime.KeepAlive(held)
	assert.Eventually(t, reaches(usualPercent), time.Minute, time.Millisecond)
}
