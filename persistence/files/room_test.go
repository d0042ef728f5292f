package files

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bobbin-cluster/bobbin/core/protocol"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/refusal"
	"github.com/bobbin-cluster/bobbin/core/service"
	"github.com/bobbin-cluster/bobbin/persistence/disk"
	"github.com/bobbin-cluster/bobbin/persistence/shelf"
	"github.com/bobbin-cluster/bobbin/persistence/storetest"
)

// handIn makes a running application of the user's, and hands in one archive for it.
func (w world) handIn(user string, number int64, size int) error {
	require.NoError(w.t, w.db.Save(&record.Batch{Apps: []record.App{{ID: storetest.AppID(number), User: user}}}))
	order := protocol.StartOrder{ID: storetest.Container(number, 1).ID, User: user}
	return w.SaveResults(order, service.Whole(strings.NewReader(strings.Repeat("x", size))), "")
}

func TestAShareCoversUploadsAndTheResultsOfEveryApplication(t *testing.T) {
	w := newWorld(t)
	w.upload("analyst", strings.Repeat("1", 40_000), 0)
	require.NoError(t, w.handIn("analyst", 1, 40_000))
	require.ErrorContains(t, w.handIn("analyst", 2, 40_000), "share of the server's disk")
	require.NoError(t, w.handIn("ci", 3, 40_000))
}

func TestUsersWhoFillTheirSharesLeaveRoomForTheNext(t *testing.T) {
	w := newWorld(t)
	for _, user := range []string{"a", "b", "c"} {
		for i := 0; ; i++ {
			content := fmt.Sprintf("%8000d", i)
			if err := w.Upload(user, hashOf(content), service.Whole(strings.NewReader(content))); err != nil {
				require.True(t, refusal.TooLarge.Is(err), "%v", err)
				break
			}
		}
	}
	w.upload("newcomer", "small", 0)
	assert.Less(t, w.stored.total, int64(testLimit))
}

func TestOldFilesMakeRoomAtOnceAndTheLargestUsersGoFirst(t *testing.T) {
	w := newWorld(t)
	small, large := w.upload("ci", "small", 3*grace), w.upload("hoarder", strings.Repeat("1", 90_000), 2*grace)
	w.upload("analyst", strings.Repeat("2", 80_000), 0)
	assert.True(t, w.has("ci", small))
	assert.False(t, w.has("hoarder", large))
}

func TestPiecesMayBeRepeatedOrCutButLeaveNoGap(t *testing.T) {
	w := newWorld(t)
	hash := hashOf("abcdefgh")
	send := func(offset int64, content io.Reader, last bool) error {
		return w.Upload("ci", hash, service.Piece{Upload: "one", Offset: offset, Last: last, Content: content})
	}
	require.True(t, refusal.Conflict.Is(send(3, strings.NewReader("def"), false)))
	require.NoError(t, send(0, strings.NewReader("abc"), false))
	require.NoError(t, send(0, strings.NewReader("ab"), false))
	require.Error(t, send(2, io.MultiReader(strings.NewReader("cde"), iotest.ErrReader(errors.New("broke off"))), true))
	require.True(t, refusal.Conflict.Is(send(6, strings.NewReader("gh"), true)))
	assert.False(t, w.has("ci", hash))
	require.NoError(t, send(2, strings.NewReader("cdefgh"), true))
	assert.True(t, w.has("ci", hash))

	require.NoError(t, send(0, strings.NewReader("abc"), false))
	require.NoError(t, w.sweep(time.Now().Add(2*grace), nil))
	left, _, err := disk.List(w.incoming)
	require.NoError(t, err)
	assert.Empty(t, left, "an abandoned upload")
	assert.Zero(t, w.arriving.total)
}

func TestAFileThatArrivesTwiceAtOnceCountsOnce(t *testing.T) {
	w := newWorld(t)
	require.NoError(t, w.Upload("ci", hashOf("same"), service.Piece{Upload: "slow", Content: strings.NewReader("sa")}))
	w.upload("ci", "same", 0)
	once := w.stored.total
	require.NoError(t, w.Upload("ci", hashOf("same"), service.Piece{Upload: "slow", Offset: 2, Last: true, Content: strings.NewReader("me")}))
	assert.Equal(t, once, w.stored.total)
}

func TestResultsMustMatchTheirHashAndAreCounted(t *testing.T) {
	w := newWorld(t)
	app := record.App{ID: storetest.AppID(1), Produced: record.Produced{Results: 1}}
	order := protocol.StartOrder{ID: storetest.Container(1, 1).ID, Task: new(0)}
	require.True(t, refusal.Invalid.Is(w.SaveResults(order, service.Whole(strings.NewReader("cut")), hashOf("whole"))))
	assert.Equal(t, 1, lacks(t, w.Store, &app))
	require.NoError(t, w.SaveResults(order, service.Whole(strings.NewReader("whole")), hashOf("whole")))
	assert.Zero(t, lacks(t, w.Store, &app))
	require.NoError(t, os.Remove(w.resultsPath(order.ID)))
	require.NoError(t, w.sweep(time.Now(), nil))
	assert.Equal(t, 1, lacks(t, w.Store, &app))
}

func lacks(t *testing.T, s *Store, app *record.App) int {
	count, err := s.Lacks(app)
	require.NoError(t, err)
	return count
}

// othersHold is the mirror of a new leader that has yet to fetch some files.
type othersHold struct {
	shelf.Alone
	names []string
}

func (m othersHold) Recoverable(string) ([]string, error) { return m.names, nil }

func TestResultsThatOnlyOtherServersHaveAreNotMissing(t *testing.T) {
	w := newWorld(t)
	w.mirror = othersHold{names: []string{"a.tar", "b.tar", "a.tar", "task-0"}}
	assert.Equal(t, 1, lacks(t, w.Store, &record.App{Produced: record.Produced{Results: 3}}))
}
