package output

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"sort"

	"github.com/bobbin-cluster/bobbin/core/disk"
)

// scanner reads a journal's frames in order, without holding its lock.
type scanner struct {
	journal *journal
	view    view
	only    int64  // if not zero, the one container whose entries are wanted
	at      Cursor // just behind the last frame; streamed is not kept up for one container

	segment segment // the one that reader has open
	reader  segmentReader
	block   []byte
}

// hole is a stretch of the journal that cannot be read.
type hole struct {
	isDamage bool  // otherwise it has expired
	streamed int64 // how much of the stream it held, as far as is known
}

func (h *hole) Error() string { return "part of the journal is missing" }

func (s *scanner) close() {
	if s.reader.file != nil {
		_ = s.reader.file.Close()
		s.reader.file = nil
	}
}

// next returns the next frame, or io.EOF at the end of the view. After a *hole it can be called again.
func (s *scanner) next() (frame, error) {
	for s.at.position < s.view.end.position {
		end, err := s.seek()
		var f frame
		if err == nil {
			f, err = s.read()
		}
		switch isGone := errors.Is(err, fs.ErrNotExist); {
		case isGone || errors.Is(err, errTorn) || errors.Is(err, errDamaged):
			missing := &hole{isDamage: !isGone, streamed: end.streamed - s.at.streamed}
			if missing.isDamage && missing.streamed <= 0 {
				missing.streamed = end.position - s.at.position
			}
			s.at = end
			return frame{}, missing
		case err != nil || f.Kind != 0:
			return f, err
		}
	}
	return frame{}, io.EOF
}

// seek opens the segment that holds the scanner's place, and returns where that segment ends.
func (s *scanner) seek() (end Cursor, err error) {
	segments := s.view.segments
	following := sort.Search(len(segments), func(i int) bool { return segments[i].start.position > s.at.position })
	if end = s.view.end; following < len(segments) {
		end = segments[following].start
	}
	if following == 0 {
		return end, fs.ErrNotExist
	}
	if current := segments[following-1]; s.reader.file == nil || current != s.segment {
		s.close()
		file, err := os.Open(s.journal.pathOf(current))
		if err != nil {
			return end, err
		}
		s.segment, s.reader = current, segmentReader{file: file, window: s.reader.window[:0]}
	}
	s.reader.size = end.position - s.segment.start.position
	return end, nil
}

// read moves past one frame. It returns the zero frame for one that is not wanted.
func (s *scanner) read() (f frame, err error) {
	offset := s.at.position - s.segment.start.position
	h, err := s.reader.headerAt(offset)
	if err == nil && (s.only == 0 || h.container == s.only || h.container == 0) {
		f, err = s.reader.frameAt(offset, h)
	}
	if err != nil {
		return frame{}, err
	}
	s.at.position += h.frameSize()
	if isStreamed(f.Name) {
		s.at.streamed += f.Length
	}
	return f, nil
}

// bytesOf returns the bytes that a frame stands for, or nil if they are missing.
// They last until the next read.
func (s *scanner) bytesOf(f *frame) ([]byte, error) {
	if f.Kind == kindBytes {
		return f.data, nil
	}
	if f.Kind != kindBlockBytes || f.Length <= 0 || f.Length > MaxChunk {
		return nil, nil
	}
	file, err := os.Open(s.blockPath(f))
	if err != nil {
		return nil, disk.IgnoreMissing(err)
	}
	defer file.Close()
	s.block = slices.Grow(s.block[:0], int(f.Length))[:f.Length]
	if _, err := file.ReadAt(s.block, f.Offset%s.journal.store.block); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil || checksum(s.block) != f.BlockSum {
		return nil, err
	}
	return s.block, nil
}

func (s *scanner) blockPath(f *frame) string {
	return s.journal.blockPath(f.Container.Seq, f.Name, f.Offset/s.journal.store.block)
}
