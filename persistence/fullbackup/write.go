package fullbackup

import (
	"archive/tar"
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/persistence/boltstore"
	"github.com/bobbin-cluster/bobbin/persistence/disk"
	"github.com/bobbin-cluster/bobbin/persistence/mirror"
)

const writeBuffer = 256 << 10

// Write archives a running server's data. Whatever the copy of the database counts as stored is in it, unless it expires meanwhile.
func Write(to io.Writer, database func(boltstore.Receiver) error, layout mirror.Layout) error {
	buffered := bufio.NewWriterSize(to, writeBuffer)
	w := &writer{archive: tar.NewWriter(buffered), sum: sha256.New(), layout: layout}
	if err := database(w); err != nil {
		return err
	}
	for folder, end := range w.running { // first, since they drop their older parts as they grow
		if err := w.addFolder(folder, end); err != nil {
			return err
		}
	}
	if err := layout.Walk(w.visit); err != nil {
		return err
	}
	sum := hex.EncodeToString(w.sum.Sum(nil))
	if err := w.begin(&tar.Header{Typeflag: tar.TypeReg, Name: checksumName, Size: int64(len(sum)), ModTime: time.Now()}); err != nil {
		return err
	}
	if _, err := io.WriteString(w.archive, sum); err != nil {
		return err
	}
	if err := w.archive.Close(); err != nil {
		return err
	}
	return buffered.Flush()
}

// writer is the database's [boltstore.Receiver].
type writer struct {
	archive *tar.Writer
	sum     hash.Hash
	layout  mirror.Layout
	// running has where each unsettled application's journal ended when the database was copied. Any more of
	// it would say that containers are over which the restored server has as running, or has yet to grant.
	running map[string]mirror.End
}

func (w *writer) Paused(unsettled []ids.App) (err error) {
	w.running = map[string]mirror.End{}
	for _, id := range unsettled {
		folder := path.Join(w.layout.Folders, id.String())
		if w.running[folder], err = mirror.EndOf(w.path(folder)); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) Begin(size int64) error {
	return w.begin(&tar.Header{Typeflag: tar.TypeReg, Name: boltstore.FileName, Size: size, ModTime: time.Now()})
}

func (w *writer) Write(content []byte) (int, error) {
	w.sum.Write(content)
	return w.archive.Write(content)
}

func (w *writer) begin(header *tar.Header) error {
	header.Format, header.Mode = tar.FormatPAX, 0o600 // which keeps times exact, and the stores go by them
	if header.Typeflag == tar.TypeDir {
		header.Mode = 0o700
	}
	describe(w.sum, header)
	return w.archive.WriteHeader(header)
}

func (w *writer) path(name string) string { return filepath.Join(w.layout.Dir, name) }

func (w *writer) addFolder(folder string, end mirror.End) error {
	files, err := os.ReadDir(w.path(folder))
	for _, file := range files {
		switch name := path.Join(folder, file.Name()); {
		case err != nil:
		case file.Name() < end.File:
			err = w.addFile(name, wholeFile)
		case file.Name() == end.File:
			err = w.addFile(name, end.Size)
		}
	}
	return disk.IgnoreMissing(err)
}

func (w *writer) visit(name string, entry fs.DirEntry) error {
	switch _, isAdded := w.running[name]; {
	case entry.IsDir() && isAdded:
		return fs.SkipDir
	case entry.IsDir():
		return w.begin(&tar.Header{Typeflag: tar.TypeDir, Name: name, ModTime: time.Now()})
	case entry.Type() == fs.ModeSymlink:
		target, err := os.Readlink(w.path(name))
		if err != nil {
			return disk.IgnoreMissing(err)
		}
		return w.begin(&tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: target, ModTime: time.Now()})
	}
	return w.addFile(name, wholeFile)
}

const wholeFile = 1<<63 - 1

func (w *writer) addFile(name string, limit int64) error {
	file, info, err := disk.Open(w.path(name))
	if err != nil {
		return disk.IgnoreMissing(err)
	}
	defer file.Close()
	size := min(info.Size(), limit)
	if err := w.begin(&tar.Header{Typeflag: tar.TypeReg, Name: name, Size: size, ModTime: info.ModTime()}); err != nil {
		return err
	}
	_, err = io.CopyN(w, file, size)
	return err
}
