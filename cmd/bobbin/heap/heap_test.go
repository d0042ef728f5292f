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
	assert.Equal(t, 150, percent(16*mib, 13*mib), "just past the threshold")
	assert.Equal(t, 800, percent(32*mib, 25*mib))
	assert.Equal(t, 200, percent(128*mib, 100*mib))
	assert.Equal(t, 40, percent(1000*mib, 900*mib))
}

func TestTuneFollowsTheHeap(t *testing.T) {
	t.Setenv("GOGC", "")
	reaches := func(raised bool) func() bool {
		return func() bool {
			runtime.GC()
			now := []metrics.Sample{{Name: "/gc/gogc:percent"}}
			metrics.Read(now)
			return now[0].Value.Uint64() > 100 == raised
		}
	}
	Tune()
	held := make([]*int, cheapBytes/2)
	assert.Eventually(t, reaches(true), time.Minute, time.Millisecond)
	runtime.KeepAlive(held)
	assert.Eventually(t, reaches(false), time.Minute, time.Millisecond)
}
