package files

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bobbin-cluster/bobbin/core/cluster"
	"github.com/bobbin-cluster/bobbin/core/protocol"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/refusal"
	"github.com/bobbin-cluster/bobbin/core/service"
	"github.com/bobbin-cluster/bobbin/persistence/boltstore"
	"github.com/bobbin-cluster/bobbin/persistence/disk"
	"github.com/bobbin-cluster/bobbin/persistence/shelf"
	"github.com/bobbin-cluster/bobbin/persistence/storetest"
)

const testLimit = 200_000

type world struct {
	*Store
	t  *testing.T
	db *boltstore.Store
}

func newWorld(t *testing.T) world {
	db, err := boltstore.Open(filepath.Join(t.TempDir(), boltstore.FileName))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	store, err := newStore(t.TempDir(), db, shelf.Limits{MaxBytes: testLimit})
	require.NoError(t, err)
	return world{store, t, db}
}

func hashOf(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

func (w world) upload(user, content string, age time.Duration) string {
	hash := hashOf(content)
	require.NoError(w.t, w.Upload(user, hash, service.Whole(strings.NewReader(content))))
	path, err := w.uploadPath(user, hash)
	require.NoError(w.t, err)
	require.NoError(w.t, w.touch(path, time.Now().Add(-age)))
	return hash
}

func (w world) text(file *os.File, err error) string {
	require.NoError(w.t, err)
	defer file.Close()
	data, err := io.ReadAll(file)
	require.NoError(w.t, err)
	return string(data)
}

func (w world) has(user, hash string) bool {
	file, err := w.Download(user, hash)
	if refusal.NotFound.Is(err) {
		return false
	}
	return hashOf(w.text(file, err)) == hash
}

func TestEachUserHasTheirOwnFiles(t *testing.T) {
	w := newWorld(t)
	for _, content := range []string{"code", ""} {
		hash := w.upload("analyst", content, 0)
		assert.True(t, w.has("analyst", hash))
		require.NoError(t, w.Touch("analyst", hash))
		for _, other := range []string{"ci", "Analyst", "ci/../analyst"} {
			assert.False(t, w.has(other, hash))
			assert.True(t, refusal.NotFound.Is(w.Touch(other, hash)))
		}
	}
}

func TestARefusedUploadChangesNothing(t *testing.T) {
	w := newWorld(t)
	hash := w.upload("analyst", "code", 0)
	for want, content := range map[string]io.Reader{
		"has the SHA-256 " + hashOf("other"): strings.NewReader("other"),
		"broke off":                          io.MultiReader(strings.NewReader("co"), iotest.ErrReader(errors.New("broke off"))),
		"the limit is 100000":                endless{},
	} {
		require.ErrorContains(t, w.Upload("analyst", hash, service.Whole(content)), want)
	}
	assert.True(t, refusal.Invalid.Is(w.Upload("analyst", "../"+hash, service.Whole(strings.NewReader("code")))))
	assert.True(t, w.has("analyst", hash))
	left, _, err := disk.List(w.incoming)
	require.NoError(t, err)
	assert.Empty(t, left)
}

type endless struct{}

func (endless) Read(into []byte) (int, error) { return len(into), nil }

func TestOneUserCannotFillTheStore(t *testing.T) {
	w := newWorld(t)
	first, second := strings.Repeat("1", 60_000), strings.Repeat("2", 60_000)
	w.upload("analyst", first, 0)
	w.upload("analyst", first, 0)
	err := w.Upload("analyst", hashOf(second), service.Whole(strings.NewReader(second)))
	assert.True(t, refusal.TooLarge.Is(err), "%v", err)
	w.upload("ci", second, 0)

	require.NoError(t, w.sweep(time.Now(), nil))
	assert.True(t, w.has("analyst", hashOf(first)), "a recent upload stays, however full the store")
	require.NoError(t, w.sweep(time.Now().Add(2*grace), nil))
	w.upload("analyst", second, 0)
}

func TestUploadsExpireUnlessTheyAreNeeded(t *testing.T) {
	w := newWorld(t)
	old := w.limits.MaxAge + time.Hour
	unused, named, touched := w.upload("ci", "unused", old), w.upload("ci", "named", old), w.upload("ci", "touched", old)
	recent := w.upload("ci", "recent", 2*grace)
	require.NoError(t, w.Touch("ci", touched))
	inUse := map[cluster.UserFile]bool{{User: "ci", SHA256: named}: true, {User: "analyst", SHA256: unused}: true}
	require.NoError(t, w.sweep(time.Now(), inUse))
	require.NoError(t, w.sweep(time.Now(), nil))
	for hash, want := range map[string]bool{unused: false, named: true, touched: true, recent: true} {
		assert.Equal(t, want, w.has("ci", hash))
	}
}

func TestUploadsStayForAnApplicationThatStillWaits(t *testing.T) {
	w := newWorld(t)
	old := w.limits.MaxAge + time.Hour
	earlier, forIt, foreign := w.upload("ci", "earlier", old+2*grace), w.upload("ci", "for it", old), w.upload("analyst", "foreign", old)
	waiting := record.App{ID: storetest.AppID(1), User: "ci", State: record.AppAccepted, SubmittedAt: record.At(time.Now().Add(-old))}
	require.NoError(t, w.db.Save(&record.Batch{Apps: []record.App{waiting}}))
	require.NoError(t, w.sweep(time.Now(), nil))
	assert.True(t, w.has("ci", forIt))
	assert.False(t, w.has("ci", earlier))
	assert.False(t, w.has("analyst", foreign))
}

func TestResultsLastUntilTheirApplicationIsOld(t *testing.T) {
	w := newWorld(t)
	app := record.App{ID: storetest.AppID(1)}
	require.NoError(t, w.db.Save(&record.Batch{Apps: []record.App{app}}))
	id, unknown := storetest.Container(1, 1).ID, storetest.Container(1, 2).ID
	require.NoError(t, w.SaveResults(protocol.StartOrder{ID: id}, service.Whole(strings.NewReader("first")), ""))
	require.NoError(t, w.SaveResults(protocol.StartOrder{ID: id}, service.Whole(strings.NewReader("repeat")), ""))
	later := time.Now().Add(2 * w.limits.MaxAge)
	require.NoError(t, w.sweep(later, nil))
	assert.Equal(t, "repeat", w.text(w.Results(&app, id)))

	app.Settled, app.EndedAt = true, record.At(later)
	require.NoError(t, w.db.Save(&record.Batch{Apps: []record.App{app}}))
	require.NoError(t, w.sweep(later, nil))
	assert.Equal(t, "repeat", w.text(w.Results(&app, id)))
	_, err := w.Results(&app, unknown)
	assert.True(t, refusal.NotFound.Is(err), "%v", err)

	require.NoError(t, w.sweep(later.Add(2*grace), nil))
	_, err = w.Results(&app, id)
	assert.True(t, refusal.Gone.Is(err), "%v", err)
}
