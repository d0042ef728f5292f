package boltstore

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"hash/fnv"
	"os"
	"slices"
)

// This file reads bbolt's pages with every bound checked. bbolt cannot be asked to: on a bad page
// it panics in a goroutine of its own, and on a bad meta page it silently goes back one
// transaction, which loses an acknowledged write.

const (
	boltMagic = 0xED0CDAED

	pageHeaderSize   = 16 // id, flags, element count, overflow
	elementSize      = 16
	bucketHeaderSize = 16 // root page, sequence
	metaSize         = 64 // magic, version, page size, flags, root bucket, free list, page count, transaction, checksum

	branchFlag = 0x01
	leafFlag   = 0x02

	minPageSize = 1 << 10
	maxPageSize = 1 << 20
	maxDepth    = 64
)

var native = binary.NativeEndian

// pageFile is a bbolt file at its latest transaction.
type pageFile struct {
	meta
	previousRoot uint64 // of the transaction before
	file         *os.File
	reached      []bool           // by page
	buffers      [maxDepth][]byte // the page being read at each depth
}

type meta struct{ pageSize, root, pageCount, transaction uint64 }

type bucket struct {
	root, sequence uint64
	inline         []byte // the only page of a bucket whose root is 0
}

// element is a key with a value, or in a branch with a child page.
type element struct {
	key, value []byte
	child      uint64
	isBucket   bool
}

func openPages(file *os.File) (*pageFile, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	size := uint64(info.Size())
	if size == 0 {
		return nil, damagef("it is empty")
	}
	latest, err := readMeta(file, 0, size)
	if err != nil {
		return nil, err
	}
	previous, err := readMeta(file, latest.pageSize, size)
	if err != nil {
		return nil, err
	}
	if previous.transaction > latest.transaction {
		latest, previous = previous, latest
	}
	if size/latest.pageSize < latest.pageCount {
		return nil, damagef("it is cut short, at %d of %d bytes", size, latest.pageCount*latest.pageSize)
	}
	return &pageFile{meta: latest, previousRoot: previous.root, file: file, reached: make([]bool, latest.pageCount)}, nil
}

func readMeta(file *os.File, offset, fileSize uint64) (meta, error) {
	raw := make([]byte, metaSize)
	if offset+pageHeaderSize+metaSize > fileSize {
		return meta{}, damagef("it is cut short, at %d bytes", fileSize)
	}
	if _, err := file.ReadAt(raw, int64(offset+pageHeaderSize)); err != nil {
		return meta{}, err
	}
	m := meta{
		pageSize:    uint64(native.Uint32(raw[8:])),
		root:        native.Uint64(raw[16:]),
		pageCount:   native.Uint64(raw[40:]),
		transaction: native.Uint64(raw[48:]),
	}
	sum := fnv.New64a()
	sum.Write(raw[:56])
	if native.Uint32(raw) != boltMagic || sum.Sum64() != native.Uint64(raw[56:]) || m.pageSize < minPageSize || m.pageSize > maxPageSize {
		return meta{}, damagef("there is no valid header at byte %d", offset)
	}
	return m, nil
}

// CheckPages says what is wrong with the tree of any bbolt file that is not being written, before bbolt panics on it.
func CheckPages(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return inspect(file, path, func(pages *pageFile) error {
		buckets, err := pages.buckets()
		for _, b := range buckets {
			err = cmp.Or(err, pages.walkBucket(b, func(element) error { return nil }))
		}
		return err
	})
}

// inspect has check read a file's pages, and calls the file by name in the report of any damage.
func inspect(file *os.File, name string, check func(*pageFile) error) error {
	pages, err := openPages(file)
	if err == nil {
		err = check(pages)
	}
	if found, ok := errors.AsType[*damage](err); ok {
		found.path = name
	}
	return err
}

// buckets returns the top-level buckets by name.
func (p *pageFile) buckets() (map[string]bucket, error) {
	all := map[string]bucket{}
	return all, p.walkBucket(bucket{root: p.root}, func(e element) error {
		if !e.isBucket || len(e.value) < bucketHeaderSize {
			return damagef("its list of tables is garbled")
		}
		all[string(e.key)] = bucket{
			root:     native.Uint64(e.value),
			sequence: native.Uint64(e.value[8:]),
			inline:   bytes.Clone(e.value[bucketHeaderSize:]),
		}
		return nil
	})
}

// walkBucket visits a bucket's records in order. An element's bytes last only for its visit.
func (p *pageFile) walkBucket(b bucket, visit func(element) error) error {
	w := walk{pages: p, visit: visit}
	if b.root != 0 {
		return w.subtree(b.root, 0)
	}
	if len(b.inline) < pageHeaderSize || native.Uint16(b.inline[8:]) != leafFlag {
		return p.garbled(p.root)
	}
	return w.elements(b.inline, p.root, 0)
}

// read returns a page with its overflow. No page may be reached twice.
func (p *pageFile) read(id uint64, depth int) ([]byte, error) {
	if id >= p.pageCount || depth >= maxDepth {
		return nil, damagef("it refers to page %d of %d", id, p.pageCount)
	}
	page, err := p.fill(id, 1, depth)
	if err != nil {
		return nil, err
	}
	count := 1 + uint64(native.Uint32(page[12:]))
	if native.Uint64(page) != id || count > p.pageCount-id || slices.Contains(p.reached[id:id+count], true) {
		return nil, p.garbled(id)
	}
	for i := range count {
		p.reached[id+i] = true
	}
	if count == 1 {
		return page, nil
	}
	return p.fill(id, count, depth)
}

func (p *pageFile) fill(id, count uint64, depth int) ([]byte, error) {
	size := int(count * p.pageSize)
	p.buffers[depth] = slices.Grow(p.buffers[depth][:0], size)[:size]
	_, err := p.file.ReadAt(p.buffers[depth], int64(id*p.pageSize))
	return p.buffers[depth], err
}

func (p *pageFile) garbled(id uint64) error {
	return damagef("the page at byte %d is garbled", id*p.pageSize)
}

// walk is a pass over one bucket's tree.
type walk struct {
	pages    *pageFile
	visit    func(element) error
	previous []byte // the last leaf key
	expected []byte // what a branch says that the next key is
}

func (w *walk) subtree(id uint64, depth int) error {
	page, err := w.pages.read(id, depth)
	if err != nil {
		return err
	}
	return w.elements(page, id, depth)
}

func (w *walk) elements(page []byte, id uint64, depth int) error {
	flags, count := native.Uint16(page[8:]), int(native.Uint16(page[10:]))
	isLeaf := flags == leafFlag
	if !isLeaf && flags != branchFlag || count == 0 && (depth > 0 || !isLeaf) {
		return w.pages.garbled(id)
	}
	for i := range count {
		e, ok := elementAt(page, i, isLeaf)
		if !ok || bytes.Compare(e.key, w.previous) <= 0 || w.expected != nil && !bytes.Equal(e.key, w.expected) {
			return w.pages.garbled(id)
		}
		var err error
		if isLeaf {
			w.previous, w.expected = append(w.previous[:0], e.key...), nil
			err = w.visit(e)
		} else {
			w.expected = e.key
			err = w.subtree(e.child, depth+1)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func elementAt(page []byte, i int, isLeaf bool) (e element, ok bool) {
	start := pageHeaderSize + i*elementSize
	if start+elementSize > len(page) {
		return element{}, false
	}
	rest := page[start:]
	field := func(n int) uint64 { return uint64(native.Uint32(rest[4*n:])) }
	var position, keySize, valueSize uint64
	if isLeaf {
		e.isBucket, position, keySize, valueSize = field(0) != 0, field(1), field(2), field(3)
	} else {
		position, keySize, e.child = field(0), field(1), native.Uint64(rest[8:])
	}
	if position+keySize+valueSize > uint64(len(rest)) {
		return element{}, false
	}
	e.key, e.value = rest[position:][:keySize], rest[position+keySize:][:valueSize]
	return e, true
}
