package watch

import (
	"fmt"
	"os"

	"github.com/bobbin-cluster/bobbin/clients/scratch"
)

// spool keeps output that cannot be shown yet on disk, so that memory does not grow with it.
type spool struct {
	file *os.File // made on first use
	end  int64
	held int
}

// extent is a place in the spool.
type extent struct {
	offset int64
	size   int
}

func (s *spool) hold(data []byte) (e extent, err error) {
	if s.file == nil {
		s.file, err = scratch.File(os.TempDir())
	}
	if err == nil {
		_, err = s.file.WriteAt(data, s.end)
	}
	if err != nil {
		return e, fmt.Errorf("keeping output until its turn (TMPDIR chooses where): %w", err)
	}
	e = extent{s.end, len(data)}
	s.end += int64(len(data))
	s.held++
	return e, nil
}

// take returns what an extent holds, once. The space is used again when nothing is held.
func (s *spool) take(e extent) ([]byte, error) {
	data := make([]byte, e.size)
	_, err := s.file.ReadAt(data, e.offset)
	if s.held--; s.held == 0 {
		s.end = 0
	}
	return data, err
}

func (s *spool) close() { _ = s.file.Close() } // there may be none
