package boltstore

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/persistence/storetest"
)

// turnover returns a busy cluster's batch: an application gets count containers,
// and the one from the round before completes as many and settles.
func turnover(round, count int64) *record.Batch {
	app, first := 10+round, 10+round*count
	batch := &record.Batch{
		Counters:    &record.Counters{App: app, Container: first + count},
		Apps:        []record.App{{ID: storetest.AppID(app), FirstContainer: first, LastContainer: first + count - 1}},
		Submissions: []record.Submitted{{App: storetest.AppID(app)}},
		Asks:        []record.Ask{{Key: record.AskKey{App: storetest.AppID(app)}}},
		Audit:       []record.AuditEntry{{Seq: app}},
	}
	for seq := first; seq < first+count; seq++ {
		batch.Containers = append(batch.Containers, storetest.Container(app, seq))
		if round > 0 {
			done := storetest.Completed(app-1, seq-count)
			batch.Completed, batch.Forgotten = append(batch.Completed, done), append(batch.Forgotten, done.ID)
		}
	}
	if round > 0 {
		batch.Apps = append(batch.Apps, record.App{ID: storetest.AppID(app - 1), Settled: true, EndedAt: record.Time(round)})
	}
	return batch
}

func TestTheFileStopsGrowing(t *testing.T) {
	path := newPath(t)
	store := mustOpen(t, path)
	var sizes []int64
	for round := range int64(120) {
		batch := turnover(round, 100)
		batch.Trim = &record.Retention{MaxApps: 20, MaxContainers: 2000, MaxAudit: 20}
		require.NoError(t, store.Save(batch))
		size, err := read(store.History, func(t *txn) (int64, error) { return t.tx.Size(), nil })
		require.NoError(t, err)
		sizes = append(sizes, size)
	}
	assert.Less(t, sizes[119], sizes[50]+sizes[50]/10)
}

// The verifier must accept every shape that bbolt gives a tree, or a sound cluster would not start.
func TestAFileStaysSoundThroughRandomChanges(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	path := newPath(t)
	for range 100 {
		var batch record.Batch
		from, count, stride := random.Int64N(3000), random.Int64N(600), 1+random.Int64N(3)
		for i := range count {
			batch.Containers = append(batch.Containers, storetest.Container(1, 1+from+i*stride))
		}
		from, count = random.Int64N(3000)-1000, random.Int64N(3000)
		for i := range count {
			batch.Forgotten = append(batch.Forgotten, storetest.Container(1, max(1, from+i*stride)).ID)
		}
		store := mustOpen(t, path)
		require.NoError(t, store.Save(&batch))
		require.NoError(t, store.Close())
	}
	mustOpen(t, path)
}

func BenchmarkLifecycle(b *testing.B) {
	const count = 200
	store := mustOpen(b, newPath(b))
	for round := int64(0); b.Loop(); round++ {
		batch := turnover(round, count)
		if round%100 == 0 {
			batch.Trim = &record.Retention{MaxContainers: 100_000}
		}
		require.NoError(b, store.Save(batch))
	}
	b.ReportMetric(float64(b.N*count)/b.Elapsed().Seconds(), "containers/s")
}

func BenchmarkLargeCluster(b *testing.B) {
	const rounds, containers, apps = 100, 10_000, 1000 // each round
	path := newPath(b)
	store := mustOpen(b, path)
	for round := range int64(rounds) {
		batch := turnover(round, containers)
		batch.Forgotten = nil
		for i := range int64(apps) {
			batch.Apps = append(batch.Apps, record.App{ID: storetest.AppID(1000 + round*apps + i), Settled: true})
		}
		require.NoError(b, store.Save(batch))
	}
	require.NoError(b, store.Close())
	b.Run("Open", func(b *testing.B) {
		for b.Loop() {
			require.NoError(b, mustOpen(b, path).Close())
		}
	})
	b.Run("Load", func(b *testing.B) {
		store := mustOpen(b, path)
		for b.Loop() {
			snapshot, err := store.Load()
			require.NoError(b, err)
			require.Len(b, storetest.Containers(b, snapshot), rounds*containers)
		}
	})
}
