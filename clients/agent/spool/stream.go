package spool

import (
	"errors"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/bobbin-cluster/bobbin/clients/api"
)

// Stream is one log of one container.
type Stream struct {
	key
	spool    *Spool
	attached bool

	mu         sync.Mutex
	progress   sync.Cond
	head, tail ring  // the tail is used only once the head is full
	written    int64 // by the container
	taken      int64 // by the server
	offered    int64 // where the last offer ended
	window     int64
	pausedTill time.Time
	unwanted   bool
}

// Open returns an empty stream. The writer of an attached one waits for room as long as the server keeps answering.
func (s *Spool) Open(container, name string, attached bool) *Stream {
	empty := ring{dir: s.dir, size: s.kept}
	stream := &Stream{key: key{container, name}, spool: s, attached: attached, head: empty, tail: empty, window: batchBytes}
	stream.progress.L = &stream.mu
	return stream
}

// Write adds to the backlog. What does not fit, in the cap or on the disk, becomes a gap in the log.
func (s *Stream) Write(data []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(data) > 0 && !s.unwanted {
		if s.head.len() == 0 {
			s.head.reset(s.written)
		}
		n := min(int64(len(data)), s.head.size-s.head.len())
		if s.head.end != s.written || n == 0 || s.head.write(data[:n]) != nil {
			if s.attached && s.head.len() > 0 && s.awaitProgress() {
				continue
			}
			n = int64(len(data))
			s.overflow(data)
		}
		s.advance(n)
		data = data[n:]
	}
}

func (s *Stream) overflow(data []byte) {
	if s.tail.end != s.written {
		s.tail.reset(s.written)
	}
	if s.tail.write(data) != nil { // the disk is full: keep what memory holds
		s.tail.reset(s.written)
		_ = s.tail.write(data)
	}
}

// Skip adds a gap.
func (s *Stream) Skip(bytes int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.advance(bytes)
}

func (s *Stream) advance(bytes int64) {
	if s.written == s.taken && bytes > 0 {
		s.spool.add(s)
	}
	s.written += bytes
}

// awaitProgress reports false, without waiting, once the server has been silent for too long.
func (s *Stream) awaitProgress() bool {
	left := s.spool.patienceLeft()
	if left <= 0 {
		return false
	}
	timer := time.AfterFunc(left, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.progress.Broadcast()
	})
	defer timer.Stop()
	s.progress.Wait()
	return true
}

// Written returns how many bytes the stream has been given.
func (s *Stream) Written() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.written
}

// Drain returns when the server has taken everything, or wants no more.
func (s *Stream) Drain() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.taken < s.written {
		s.progress.Wait()
	}
}

func (s *Stream) offer(room int64) []api.OutputChunk {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.taken == s.written || time.Now().Before(s.pausedTill) {
		return nil
	}
	if s.promoteTail(); s.head.len() == 0 {
		s.offered = s.written
		return []api.OutputChunk{{ContainerID: s.container, Name: s.name, Offset: s.written, Skip: true}}
	}
	var chunks []api.OutputChunk
	s.offered = min(s.head.end, s.head.start+min(room, s.window))
	for offset := s.head.start; offset < s.offered; offset += ChunkBytes {
		data := make([]byte, min(ChunkBytes, s.offered-offset))
		if s.head.read(data, offset) != nil {
			s.head.reset(s.written)
			s.spool.wake()
			return nil
		}
		skip := offset == s.head.start && offset > s.taken
		chunks = append(chunks, api.OutputChunk{ContainerID: s.container, Name: s.name, Offset: offset, Data: data, Skip: skip})
	}
	return chunks
}

func (s *Stream) promoteTail() {
	if s.head.len() == 0 {
		s.head, s.tail = s.tail, s.head
		s.tail.reset(0)
	}
}

func (s *Stream) confirm(position api.LogPosition) {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.progress.Broadcast()
	s.taken, s.unwanted = min(position.Next, s.written), s.unwanted || position.Closed
	if s.unwanted || s.taken == s.written {
		s.taken = s.written
		s.head.reset(s.written)
		s.tail.reset(s.written)
		s.spool.remove(s)
		return
	}
	s.head.start = min(max(s.head.start, s.taken), s.head.end)
	s.promoteTail()
	s.window = min(4*s.window, batchBytes)
	if s.taken < s.offered {
		s.window, s.pausedTill = heldBytes, time.Now().Add(heldPause)
		time.AfterFunc(heldPause, s.spool.wake)
	}
}

var buffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// Fill copies a non-blocking pipe into the stream, and closes it. It ends with the pipe or, once
// the pipe's read deadline has passed, with what the pipe then holds. An idle pipe takes no buffer.
func (s *Stream) Fill(pipe *os.File) {
	const largestPipe = 1 << 20
	defer pipe.Close()
	conn, err := pipe.SyscallConn()
	for ended := false; err == nil && !ended; {
		err = conn.Read(func(fd uintptr) bool {
			n, err := s.readOnce(fd)
			ended = n <= 0
			return !errors.Is(err, syscall.EAGAIN)
		})
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		_ = conn.Control(func(fd uintptr) { // the pipe is open
			for total, n := 0, 1; n > 0 && total < largestPipe; total += n {
				n, _ = s.readOnce(fd)
			}
		})
	}
}

func (s *Stream) readOnce(fd uintptr) (int, error) {
	buffer := buffers.Get().(*[64 << 10]byte)
	defer buffers.Put(buffer)
	n, err := syscall.Read(int(fd), buffer[:])
	if n > 0 {
		s.Write(buffer[:n])
	}
	return n, err
}
