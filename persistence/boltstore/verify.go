package boltstore

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/bobbin-cluster/bobbin/core/refusal"
)

// damage says what is wrong with a database file.
type damage struct{ path, what string }

func damagef(format string, args ...any) error { return &damage{what: fmt.Sprintf(format, args...)} }

func (d *damage) Error() string { return fmt.Sprintf("the database %s is damaged: %s", d.path, d.what) }

// What an operator can do about a damaged database, whose directory takes the place of DIR.
const (
	restoreAdvice  = "go back to a backup with `bobbin restore BACKUP --data DIR`"
	aloneWayBack   = "With the server stopped, " + restoreAdvice + ", or move the file away to start an empty cluster"
	replicaWayBack = "The other servers have the same data: take this one out with `bobbin servers remove`, " +
		"and join it again with an empty --data directory. Only if there is no other, " + restoreAdvice
)

// withWayBack adds the way back to the report of a damaged database, and leaves other errors as they are.
func withWayBack(err error, wayBack string) error {
	found, ok := errors.AsType[*damage](err)
	if !ok {
		return err
	}
	return fmt.Errorf("%w. The file is left as it is. %s", err, strings.Replace(wayBack, "DIR", filepath.Dir(found.path), 1))
}

const damageCode = "storage_damaged"

func (s *Store) refuseDamaged(err error) error {
	return refusal.Unavailable.New(damageCode, "%v", withWayBack(err, s.wayBack))
}

// IsDamage reports whether a call to a Store failed because its file is damaged.
func IsDamage(err error) bool {
	refused, ok := errors.AsType[*refusal.Error](err)
	return ok && refused.Code == damageCode
}

// verify reads the whole of a database that is not being written, and says what is wrong with it.
func verify(file *os.File, name string) error {
	return inspect(file, name, func(pages *pageFile) error { return verifyTables(pages, name) })
}

func verifyTables(pages *pageFile, path string) error {
	buckets, err := pages.buckets()
	if err != nil {
		return err
	}
	// The format comes first: nothing else can be judged in a file of another one.
	for id, name := range tableNames {
		bucket, ok := buckets[name]
		if !ok {
			return damagef("it has no table %q, if it is a Bobbin database at all", name)
		}
		var found tally
		err := pages.walkBucket(bucket, func(e element) error {
			if e.isBucket || !isIntact(e.key, e.value) {
				return damagef("a record in the table %q fails its checksum", name)
			}
			found.add(e.value)
			if tableID(id) == formatTable {
				return checkFormat(path, e)
			}
			return nil
		})
		if err != nil {
			return err
		}
		if saved := tally(bucket.sequence); found != saved {
			return damagef("the %d records in the table %q are not the %d that were saved", found.count(), name, saved.count())
		}
	}
	return nil
}

func checkFormat(path string, e element) error {
	var version number
	if err := decode(e.key, e.value, &version); err != nil {
		return err
	}
	if version != formatVersion {
		return fmt.Errorf("the database %s has format %d, and this bobbin reads only format %d. "+
			"The file is left as it is: use the newer bobbin that wrote it", path, version, formatVersion)
	}
	return nil
}
