package boltstore

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	bolt "go.etcd.io/bbolt"

	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/refusal"
	"github.com/bobbin-cluster/bobbin/persistence/storetest"
)

var update = flag.Bool("update", false, "write testdata's database of the present format")

// usedFile returns a database that has branch pages, overflow pages, inline tables and free pages.
func usedFile(t *testing.T) []byte {
	path := newPath(t)
	store := mustOpen(t, path)
	require.NoError(t, store.Save(storetest.EveryKind()))
	require.NoError(t, store.Save(&record.Batch{Config: &record.Config{Text: string(bytes.Repeat([]byte("# comment\n"), 2000))}}))
	for round := range int64(4) {
		require.NoError(t, store.Save(turnover(round, 100)))
	}
	size, err := read(store.History, func(t *txn) (int64, error) { return t.tx.Size(), nil })
	require.NoError(t, err)
	return contents(t, path)[:size]
}

// everything returns all the keys and values in a store.
func everything(t *testing.T, store *Store) (all []byte) {
	require.NoError(t, store.transact(false, func(t *txn) error {
		for id := range tableCount {
			for key, value := range t.table(id).from(nil) {
				all = append(append(all, key...), value...)
			}
		}
		return nil
	}))
	return all
}

// damageTrial opens spoilt copies of a database. Each must be refused and left untouched,
// or else, where the damage hit nothing in use, hold exactly what was saved.
type damageTrial struct {
	t           *testing.T
	path        string
	sound, want []byte
	refused     int
}

func newDamageTrial(t *testing.T) *damageTrial {
	trial := &damageTrial{t: t, path: newPath(t), sound: usedFile(t)}
	require.NoError(t, os.WriteFile(trial.path, trial.sound, 0o600))
	store := mustOpen(t, trial.path)
	trial.want = everything(t, store)
	require.NoError(t, store.Close())
	return trial
}

func (d *damageTrial) open(what string, spoil func([]byte) []byte) error {
	damaged := spoil(slices.Clone(d.sound))
	require.NoError(d.t, os.WriteFile(d.path, damaged, 0o600))
	store, err := Open(d.path)
	if err == nil {
		require.True(d.t, bytes.Equal(d.want, everything(d.t, store)), "%s went unnoticed", what)
		require.NoError(d.t, store.Close())
		return nil
	}
	d.refused++
	require.ErrorContains(d.t, err, d.path+" is damaged", what)
	require.ErrorContains(d.t, err, "bobbin restore BACKUP --data "+filepath.Dir(d.path), what)
	require.True(d.t, bytes.Equal(damaged, contents(d.t, d.path)), "%s: the file was changed", what)
	return err
}

func zero(from, size int) func([]byte) []byte {
	return func(file []byte) []byte {
		clear(file[from:min(from+size, len(file))])
		return file
	}
}

func TestF10ZeroedBlocksAreNamed(t *testing.T) {
	trial := newDamageTrial(t)
	for _, size := range []int{4 << 10, 8 << 10} {
		for from := 0; from < len(trial.sound); from += size {
			_ = trial.open(fmt.Sprintf("zeroing %d bytes at %d", size, from), zero(from, size))
		}
	}
	assert.Positive(t, trial.refused)
	for _, at := range []int{0, os.Getpagesize()} {
		assert.ErrorContains(t, trial.open("zeroing a meta page", zero(at, 512)), fmt.Sprint("no valid header at byte ", at))
	}
}

func TestFlippedBitsAreNamed(t *testing.T) {
	trial := newDamageTrial(t)
	random := rand.New(rand.NewPCG(1, 1))
	for i := range 400 {
		at, bit := random.IntN(len(trial.sound)), random.IntN(8)
		if i%2 == 0 { // aim at a page's header and its first elements
			at = at - at%os.Getpagesize() + at%80
		}
		_ = trial.open(fmt.Sprintf("flipping bit %d of byte %d", bit, at), func(file []byte) []byte {
			file[at] ^= 1 << bit
			return file
		})
	}
	assert.Greater(t, trial.refused, 50)
}

func TestShortAndForeignFilesAreNamed(t *testing.T) {
	trial := newDamageTrial(t)
	cut := func(size int) func([]byte) []byte { return func(file []byte) []byte { return file[:size] } }
	require.ErrorContains(t, trial.open("emptying", cut(0)), "it is empty")
	for _, size := range []int{1, 100, 4096, 8192, len(trial.sound) / 2, len(trial.sound) - 1} {
		require.ErrorContains(t, trial.open("cutting", cut(size)), "cut short")
	}
	require.Error(t, trial.open("text", func([]byte) []byte { return bytes.Repeat([]byte("text\n"), 5000) }))
	assert.ErrorContains(t, trial.open("another program's file", func([]byte) []byte {
		path := newPath(t)
		db, err := bolt.Open(path, 0o600, nil)
		require.NoError(t, err)
		require.NoError(t, db.Close())
		return contents(t, path)
	}), "Bobbin database at all")
}

func TestAVanishedRecordIsNoticed(t *testing.T) {
	path := newPath(t)
	store := mustOpen(t, path)
	require.NoError(t, store.Save(storetest.EveryKind()))
	require.NoError(t, store.db.Update(func(tx *bolt.Tx) error {
		return tx.Bucket([]byte(tableNames[appsTable])).Delete(appKey(storetest.AppID(1)))
	}))
	require.NoError(t, store.Close())
	_, err := Open(path)
	assert.ErrorContains(t, err, `the 1 records in the table "apps" are not the 2 that were saved`)
}

func TestDamageToAnOpenFileIsRefusedWithoutAPanic(t *testing.T) {
	for name, spoil := range map[string]func(*os.File, int) error{
		"zeroed": func(f *os.File, size int) error {
			_, err := f.WriteAt(make([]byte, size), 2*int64(os.Getpagesize()))
			return err
		},
		"cut": func(f *os.File, _ int) error { return f.Truncate(2 * int64(os.Getpagesize())) },
	} {
		t.Run(name, func(t *testing.T) {
			path, sound := newPath(t), usedFile(t)
			require.NoError(t, os.WriteFile(path, sound, 0o600))
			store := mustOpen(t, path)
			file, err := os.OpenFile(path, os.O_WRONLY, 0)
			require.NoError(t, err)
			defer file.Close()
			require.NoError(t, spoil(file, len(sound)))

			_, loadErr := store.Load()
			_, listErr := store.Apps(ids.App{}, 1, record.AppFilter{})
			for _, err := range []error{loadErr, listErr, store.Save(storetest.EveryKind()), store.Backup(new(bytes.Buffer))} {
				assert.True(t, refusal.Unavailable.Is(err), "%v", err)
				assert.ErrorContains(t, err, path+" is damaged")
			}
		})
	}
}

// spoilOpen changes a byte of some text in an open database.
func spoilOpen(t *testing.T, store *Store, text string) {
	file, err := os.OpenFile(store.path, os.O_WRONLY, 0)
	require.NoError(t, err)
	defer file.Close()
	_, err = file.WriteAt([]byte{^text[0]}, int64(bytes.Index(contents(t, store.path), []byte(text))))
	require.NoError(t, err)
}

func TestDamageIsNotCopiedToOthers(t *testing.T) {
	store := mustOpen(t, newPath(t))
	require.NoError(t, store.Save(&record.Batch{Audit: []record.AuditEntry{{Seq: 1, Detail: "unread"}}}))
	spoilOpen(t, store, "unread")
	_, err := store.Copy()
	assert.True(t, IsDamage(err), err)
}

func TestADamagedContainerEndsALoadWithAnError(t *testing.T) {
	store, c := mustOpen(t, newPath(t)), storetest.Container(1, 1)
	c.AskID = "unread"
	require.NoError(t, store.Save(&record.Batch{Containers: []record.Container{c}}))
	spoilOpen(t, store, "unread")
	saved, err := store.Load()
	require.NoError(t, err)
	var last error
	for _, err := range saved.Containers {
		last = err
	}
	assert.True(t, IsDamage(last), last)
}

func TestANewerFormatIsLeftAlone(t *testing.T) {
	path := newPath(t)
	store := mustOpen(t, path)
	require.NoError(t, store.transact(true, func(t *txn) error {
		t.table(formatTable).put(soleKey, number(formatVersion+1))
		t.fail(t.tx.DeleteBucket([]byte(tableNames[auditTable])))
		return t.commit()
	}))
	require.NoError(t, store.Close())
	before := contents(t, path)
	_, err := Open(path)
	require.ErrorContains(t, err, fmt.Sprintf("%s has format %d, and this bobbin reads only format %d", path, formatVersion+1, formatVersion))
	assert.True(t, bytes.Equal(before, contents(t, path)))
}

func TestEveryReleasedFormatOpens(t *testing.T) {
	fixture := func(version int) string { return fmt.Sprintf("testdata/format-%d.db", version) }
	if *update {
		store := mustOpen(t, newPath(t))
		require.NoError(t, store.Save(storetest.EveryKind()))
		var backup bytes.Buffer
		require.NoError(t, store.Backup(&backup))
		require.NoError(t, WriteBackup(fixture(formatVersion), &backup))
	}
	for version := 1; version <= formatVersion; version++ {
		path := newPath(t)
		require.NoError(t, os.WriteFile(path, contents(t, fixture(version)), 0o600))
		store := mustOpen(t, path)
		storetest.AssertEveryKind(t, store)
		require.NoError(t, store.Save(turnover(1, 10)))
	}
}
