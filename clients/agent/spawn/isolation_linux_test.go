package spawn

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bobbin-cluster/bobbin/clients/agent/contain"
)

// BenchmarkIsolation runs /bin/true with and without a mount namespace, in turns. Each launch is of another job.
func BenchmarkIsolation(b *testing.B) {
	spawner, err := theSpawner()
	require.NoError(b, err)
	if spawner.WhyShared != nil {
		b.Skip(spawner.WhyShared)
	}
	host, jobs := spawner.isolation.host, 0
	timeLaunch := func(isolation *namespace) time.Duration {
		spawner.onThread(func() {
			spawner.isolation.leave()
			spawner.isolation.host, spawner.isolation.entered = isolation, isolation
		})
		box, err := contain.Portable().Open("", contain.Limits{})
		require.NoError(b, err)
		jobs++
		began := time.Now()
		process, err := spawner.Start(b.Context(), box, Command{Argv: []string{"/bin/true"}, OwnDir: "/", Job: strconv.Itoa(jobs)})
		require.NoError(b, err)
		<-process.Exit
		process.Release()
		_, _ = process.Stdout.Close(), process.Stderr.Close()
		return time.Since(began)
	}
	var bare, isolated time.Duration
	for b.Loop() {
		bare += timeLaunch(nil)
		isolated += timeLaunch(host)
	}
	b.ReportMetric(float64(bare.Microseconds())/float64(b.N), "bare-µs")
	b.ReportMetric(100*(isolated-bare).Seconds()/bare.Seconds(), "added-%")
}
