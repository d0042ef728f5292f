package persistence

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// damage says what is wrong with a database file.
type damage struct{ path, what string }

func damagef(format string, args ...any) error { return &damage{what: fmt.Sprintf(format, args...)} }

func (d *damage) Error() string { return fmt.Sprintf("the database %s is damaged: %s", d.path, d.what) }

// withWayBack adds to the report of a damaged database what its operator can do.
func withWayBack(err error) error {
	found, ok := errors.AsType[*damage](err)
	if !ok {
		return err
	}
	return fmt.Errorf("%w. The file is left as it is. With the server stopped, go back to a backup with "+
		"`bobbin restore BACKUP --data %s`, or move the file away to start an empty cluster", err, filepath.Dir(found.path))
}

// verify reads the whole of a database that is not being written, and says what is wrong with it.
func verify(file *os.File, name string) error {
	err := verifyTables(file, name)
	if found, ok := errors.AsType[*damage](err); ok {
		found.path = name
	}
	return err
}

func verifyTables(file *os.File, path string) error {
	pages, err := openPages(file)
	if err != nil {
		return err
	}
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
	var version int
	if err := decode(e.key, e.value, &version); err != nil {
		return err
	}
	if version != formatVersion {
		return fmt.Errorf("the database %s has format %d, and this bobbin reads only format %d. "+
			"The file is left as it is: use the newer bobbin that wrote it", path, version, formatVersion)
	}
	return nil
}
