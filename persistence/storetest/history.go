package storetest

import (
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/refusal"
)

func seqsOf[T any](t *testing.T, records []T, err error, seq func(T) int64) []int64 {
	t.Helper()
	require.NoError(t, err)
	var seqs []int64
	for _, r := range records {
		seqs = append(seqs, seq(r))
	}
	return seqs
}

func (s *subject) appSeqs(before ids.App, limit int, filter record.AppFilter) []int64 {
	apps, err := s.Apps(before, limit, filter)
	return seqsOf(s.t, apps, err, func(a record.App) int64 { return a.ID.Seq })
}

func (s *subject) auditSeqs(before int64, limit int) []int64 {
	entries, err := s.Audit(before, limit)
	return seqsOf(s.t, entries, err, func(e record.AuditEntry) int64 { return e.Seq })
}

func (s *subject) containerSeqs(app, after int64, limit int, filter record.ContainerFilter) []int64 {
	containers, err := s.Containers(AppID(app), after, limit, filter)
	return seqsOf(s.t, containers, err, func(c record.Container) int64 { return c.ID.Seq })
}

func pagesBackwards(t *testing.T, s *subject) {
	for _, seq := range []int64{1, 2, 4, 5, 6} {
		s.save(record.Batch{Apps: []record.App{{ID: AppID(seq), Settled: seq%2 == 0}}, Audit: []record.AuditEntry{{Seq: seq}}})
	}
	assert.Equal(t, []int64{6, 5}, s.appSeqs(ids.App{}, 2, anyApp))
	assert.Equal(t, []int64{6, 5}, s.auditSeqs(0, 2))
	for before, want := range map[int64][]int64{99: {6, 5}, 6: {5, 4}, 3: {2, 1}, 2: {1}, 1: nil} {
		assert.Equal(t, want, s.appSeqs(AppID(before), 2, anyApp), "before %d", before)
		assert.Equal(t, want, s.auditSeqs(before, 2), "before %d", before)
	}
	assert.Equal(t, []int64{5, 1}, s.appSeqs(ids.App{}, 2, record.AppFilter{Unsettled: true}))
	assert.Equal(t, []int64{1}, s.appSeqs(AppID(5), 2, record.AppFilter{Unsettled: true}))
	assert.Equal(t, []int64{6, 5}, s.appSeqs(ids.App{}, 9, record.AppFilter{NewerThan: AppID(4)}))
	assert.Equal(t, []int64{4}, s.appSeqs(AppID(5), 9, record.AppFilter{NewerThan: AppID(3)}))
}

func findsAppsByTheirLatestHeading(t *testing.T, s *subject) {
	app := record.App{
		ID: AppID(1), Name: strings.Repeat("é", 200), Type: "batch", User: "ci", Queue: "root.dev", Tags: []string{"nightly", ""},
		State: record.AppRunning, FinalStatus: record.Undefined, SubmittedAt: epoch, StartedAt: epoch + 1,
	}
	moved, ended := app, app
	moved.Queue, moved.Tags = "root.prod", nil
	ended.State, ended.FinalStatus, ended.EndedAt, ended.Settled = record.AppFinished, record.Failed, epoch+2, true
	for _, saved := range []record.App{app, moved, ended} {
		s.save(record.Batch{Apps: []record.App{saved}})
		same := func(h record.Heading) bool { return assert.Equal(t, saved.Heading(), h) }
		assert.Len(t, s.appSeqs(ids.App{}, 1, record.AppFilter{Match: same}), 1)
		assert.Equal(t, saved.Settled, s.appSeqs(ids.App{}, 1, record.AppFilter{Unsettled: true, Match: same}) == nil)
	}
}

func filtersContainers(t *testing.T, s *subject) {
	try := func(c record.Container, task *int, reason record.Reason) record.Container {
		c.Task, c.Exit.Reason = task, reason
		return c
	}
	s.save(record.Batch{
		Apps:       []record.App{{ID: AppID(1), FirstContainer: 1, LastContainer: 6}},
		Containers: []record.Container{try(Container(1, 2), new(1), ""), try(Container(1, 5), new(0), ""), try(Container(1, 6), nil, "")},
		Completed: []record.Container{
			try(Completed(1, 1), new(0), record.ReasonOutOfMemory), try(Completed(1, 2), new(1), record.ReasonSucceeded),
			try(Completed(1, 3), nil, record.ReasonFailed), try(Completed(1, 4), new(0), record.ReasonPreempted),
		},
	})
	assert.Equal(t, []int64{1, 4, 5}, s.containerSeqs(1, 0, 10, record.ContainerFilter{Tasks: []int{0}}))
	assert.Equal(t, []int64{1, 2, 4, 5}, s.containerSeqs(1, 0, 10, record.ContainerFilter{Tasks: []int{1, 0, 9}}))
	assert.Equal(t, []int64{1, 3}, s.containerSeqs(1, 0, 10, record.ContainerFilter{Failed: true}))
	assert.Equal(t, []int64{1}, s.containerSeqs(1, 0, 10, record.ContainerFilter{Failed: true, Tasks: []int{0}}))
	assert.Equal(t, []int64{5, 6}, s.containerSeqs(1, 0, 10, record.ContainerFilter{Uncompleted: true}))
}

func pagesContainers(t *testing.T, s *subject) {
	s.save(record.Batch{
		Apps:       []record.App{{ID: AppID(1), FirstContainer: 1, LastContainer: 6}, {ID: AppID(2), FirstContainer: 2, LastContainer: 7}, {ID: AppID(3)}},
		Containers: []record.Container{Container(1, 1), Container(2, 2), Container(1, 4), Container(1, 6)},
		Completed:  []record.Container{Completed(1, 4), Completed(1, 3), Completed(2, 5), Completed(2, 7)},
	})
	assert.Equal(t, []int64{1, 3, 4, 6}, s.containerSeqs(1, 0, 10, anyContainer))
	assert.Equal(t, []int64{3, 4}, s.containerSeqs(1, 1, 2, anyContainer))
	assert.Equal(t, []int64{2, 5, 7}, s.containerSeqs(2, 0, 10, anyContainer))
	assert.Empty(t, s.containerSeqs(1, math.MaxInt64, 10, anyContainer))
	assert.Empty(t, s.containerSeqs(3, 0, 10, anyContainer))

	isCompleted := func(c *record.Container) bool { return c.State == record.ContainerCompleted }
	assert.Equal(t, []int64{3, 4}, s.containerSeqs(1, 0, 10, record.ContainerFilter{Match: isCompleted}), "history wins over the live set")
	container, err := s.Container(Container(1, 4).ID)
	require.NoError(t, err)
	assert.Equal(t, Completed(1, 4), container)
}

// saveHistory saves the live application 1, and 2 to 5, which ended in the order 3, 4, 5, 2.
// Application 1 has the live container 1 and the completed 2 to 5, which ended in the same order.
func (s *subject) saveHistory() {
	batch := record.Batch{
		Apps:       []record.App{{ID: AppID(1), FirstContainer: 1, LastContainer: 5}},
		Containers: []record.Container{Container(1, 1)},
		Completed:  []record.Container{Completed(3, 6)},
	}
	for seq, ended := range map[int64]record.Time{2: epoch + 600, 3: epoch + 300, 4: epoch + 400, 5: epoch + 500} {
		container := Completed(1, seq)
		container.EndedAt = ended
		batch.Completed = append(batch.Completed, container)
		batch.Apps = append(batch.Apps, record.App{ID: AppID(seq), Settled: true, EndedAt: ended})
		batch.Submissions = append(batch.Submissions, record.Submitted{App: AppID(seq)})
		batch.Tasks = append(batch.Tasks, record.Tasks{App: AppID(seq), Succeeded: setOf(0), Failed: setOf()})
		batch.Audit = append(batch.Audit, record.AuditEntry{Seq: seq, At: record.Time(epoch + 100*seq)})
	}
	s.save(batch)
}

func trimsByCount(t *testing.T, s *subject) {
	s.saveHistory()
	s.save(record.Batch{Trim: &record.Retention{}})
	assert.Len(t, s.appSeqs(ids.App{}, 10, anyApp), 5, "zero is no limit")

	s.save(record.Batch{Trim: &record.Retention{MaxApps: 2, MaxContainers: 3, MaxAudit: 1}})
	assert.Len(t, s.reload().Apps, 1)
	assert.Equal(t, []int64{5, 2, 1}, s.appSeqs(ids.App{}, 10, anyApp))
	assert.Equal(t, []int64{1, 4, 5}, s.containerSeqs(1, 0, 10, anyContainer))
	assert.Equal(t, []int64{5}, s.auditSeqs(0, 10))
	s.assertNoApp(AppID(3))
	_, err := s.Container(Container(3, 6).ID)
	assert.True(t, refusal.NotFound.Is(err), "a container goes with its application: %v", err)
}

func trimsByAge(t *testing.T, s *subject) {
	s.saveHistory()
	s.save(record.Batch{Trim: &record.Retention{EndedBefore: epoch + 500}})
	assert.Equal(t, []int64{5, 2, 1}, s.appSeqs(ids.App{}, 10, anyApp))
	assert.Equal(t, []int64{1, 2, 5}, s.containerSeqs(1, 0, 10, anyContainer))
	assert.Equal(t, []int64{5}, s.auditSeqs(0, 10))

	s.save(record.Batch{Trim: &record.Retention{EndedBefore: math.MaxInt64}})
	assert.Equal(t, []int64{1}, s.appSeqs(ids.App{}, 10, anyApp))
	assert.Equal(t, []int64{1}, s.containerSeqs(1, 0, 10, anyContainer))
}

func readsWholeBatches(t *testing.T, s *subject) {
	const batches = 30
	var writer errgroup.Group
	writer.Go(func() error {
		for i := range int64(batches) {
			if err := s.Save(&record.Batch{Apps: []record.App{{ID: AppID(2*i + 1)}, {ID: AppID(2*i + 2)}}}); err != nil {
				return err
			}
		}
		return nil
	})
	for range 10 * batches {
		assert.Zero(t, len(s.appSeqs(ids.App{}, 2*batches, anyApp))%2)
	}
	require.NoError(t, writer.Wait())
}
