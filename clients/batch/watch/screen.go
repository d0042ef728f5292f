package watch

import (
	"bufio"
	"io"
	"sync"
)

const (
	writeBytes = 64 << 10
	eraseLine  = "\r\x1b[K"
)

// channel is stdout or stderr.
type channel int

const (
	stdout channel = iota
	stderr
)

// Screen shares stdout and stderr between tasks' output, notes and a status line. It is safe for concurrent use.
type Screen struct {
	mu      sync.Mutex
	writers [2]io.Writer
	shared  bool
	// One buffer serves both channels, so that they stay in order where they lead to one place.
	buffer  *bufio.Writer
	current channel
	err     error
	midLine bool // where stderr leads
	status  string
	drawn   bool
}

// NewScreen returns a screen. Shared says that both writers lead to the same place.
func NewScreen(out, errOut io.Writer, shared bool) *Screen {
	return &Screen{writers: [2]io.Writer{out, errOut}, shared: shared, buffer: bufio.NewWriterSize(out, writeBytes)}
}

// Note writes whole lines to stderr.
func (s *Screen) Note(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.midLine {
		text = "\n" + text
	}
	s.put(stderr, []byte(text+"\n"))
	s.flush()
}

// SetStatus keeps text, which must fit the terminal, on its last line. The empty text removes it.
func (s *Screen) SetStatus(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.erase()
	s.status = text
	s.flush()
}

// Flush writes what is buffered, and returns the first error of any write.
func (s *Screen) Flush() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.flush()
	return s.err
}

func (s *Screen) write(to channel, data []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.put(to, data)
}

func (s *Screen) put(to channel, data []byte) {
	if to == stderr || s.shared {
		s.erase()
		s.midLine = data[len(data)-1] != '\n'
	}
	s.emit(to, data)
}

func (s *Screen) emit(to channel, data []byte) {
	if to != s.current {
		s.drain()
		s.current = to
		s.buffer.Reset(s.writers[to])
	}
	_, _ = s.buffer.Write(data) // the error comes again from its Flush
}

func (s *Screen) erase() {
	if s.drawn {
		s.emit(stderr, []byte(eraseLine))
		s.drawn = false
	}
}

func (s *Screen) flush() {
	if s.status != "" && !s.drawn && !s.midLine {
		s.emit(stderr, []byte(s.status))
		s.drawn = true
	}
	s.drain()
}

func (s *Screen) drain() {
	if err := s.buffer.Flush(); s.err == nil {
		s.err = err
	}
}
