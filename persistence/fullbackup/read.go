package fullbackup

import (
	"archive/tar"
	"bufio"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/bobbin-cluster/bobbin/persistence/boltstore"
	"github.com/bobbin-cluster/bobbin/persistence/disk"
)

const readBuffer = 256 << 10

var (
	errCutShort = errors.New("the backup is cut short")
	errDamaged  = errors.New("the backup is damaged: it fails its checksum")
)

// Is reports whether a file begins as a full backup does.
func Is(file io.ReaderAt) bool {
	const enough = 4 << 10
	first, err := tar.NewReader(io.NewSectionReader(file, 0, enough)).Next()
	return err == nil && first.Name == boltstore.FileName
}

// Save saves what it reads from r at path, but only if that is a whole backup with a sound database.
func Save(path string, r io.Reader) error {
	return disk.Replace(path, func(file *os.File) error {
		return read(io.TeeReader(r, file), func(header *tar.Header, content io.Reader) error {
			if header.Name != boltstore.FileName {
				return nil
			}
			return boltstore.CheckBackup(path, content)
		})
	})
}

// Unpack writes a backup's files durably into dir, which is empty. They count only if it succeeds.
func Unpack(r io.Reader, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := read(r, func(header *tar.Header, content io.Reader) error { return unpack(root, header, content) }); err != nil {
		return err
	}
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() == fs.ModeSymlink {
			return err
		}
		return disk.Sync(path)
	})
}

func unpack(root *os.Root, header *tar.Header, content io.Reader) error {
	if header.Typeflag == tar.TypeDir {
		return root.MkdirAll(header.Name, 0o700)
	}
	if err := root.MkdirAll(path.Dir(header.Name), 0o700); err != nil {
		return err
	}
	if header.Typeflag == tar.TypeSymlink {
		if !filepath.IsLocal(header.Linkname) {
			return fmt.Errorf("the backup's link %.200q leads out of its directory", header.Name)
		}
		return root.Symlink(header.Linkname, header.Name)
	}
	file, err := root.OpenFile(header.Name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return cmp.Or(err, file.Close(), root.Chtimes(header.Name, header.ModTime, header.ModTime))
}

// read visits every entry but the checksum, and reads r to its end.
func read(r io.Reader, visit func(*tar.Header, io.Reader) error) (err error) {
	defer func() {
		//nolint:errorlint // these are the archive's own; a broken connection wraps them, and can be repeated
		switch err {
		case io.EOF, io.ErrUnexpectedEOF:
			err = errCutShort
		case tar.ErrHeader:
			err = errDamaged
		}
	}()
	r = bufio.NewReaderSize(r, readBuffer)
	archive, sum := tar.NewReader(r), sha256.New()
	for {
		header, err := archive.Next()
		if err != nil {
			return err
		}
		if header.Name == checksumName {
			break
		}
		describe(sum, header)
		if err := visit(header, io.TeeReader(archive, sum)); err != nil {
			return err
		}
		if _, err := io.Copy(sum, archive); err != nil {
			return err
		}
	}
	stated := make([]byte, hex.EncodedLen(sum.Size()))
	if _, err := io.ReadFull(archive, stated); err != nil {
		return err
	}
	if string(stated) != hex.EncodeToString(sum.Sum(nil)) {
		return errDamaged
	}
	_, err = io.Copy(io.Discard, r)
	return err
}
