package output

import (
	"context"
	"errors"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/refusal"
)

// KeepAlive is the longest that a followed stream goes without an event.
const KeepAlive = 10 * time.Second

func (c Cursor) String() string {
	return strconv.FormatInt(c.position, 10) + "-" + strconv.FormatInt(c.streamed, 10)
}

// ParseCursor reads what String wrote. The empty text is the beginning.
func ParseCursor(text string) (Cursor, error) {
	if text == "" {
		return Cursor{}, nil
	}
	first, second, _ := strings.Cut(text, "-")
	position, err1 := strconv.ParseUint(first, 10, 63)
	streamed, err2 := strconv.ParseUint(second, 10, 63)
	if err1 != nil || err2 != nil {
		return Cursor{}, badCursor(text)
	}
	return Cursor{position: int64(position), streamed: int64(streamed)}, nil
}

func badCursor(text string) error {
	return refusal.Invalid.New("invalid_cursor", "%q is not the cursor of an event in this application's output", text)
}

// Event is bytes, a gap, a container's completion or the end. With none of them it only shows
// that the stream is alive. A gap without a container is one in the output of any of them.
type Event struct {
	Cursor    Cursor
	Container ids.Container
	Task      *int
	IsMaster  bool
	Name      string
	Data      []byte // good only until Send returns
	Missed    int64
	Completed record.Reason
	IsEnd     bool
}

// Sink takes a stream's events. Flush is called before every wait.
type Sink interface {
	Send(*Event) error
	Flush() error
}

// Stream reads the stdout and stderr of all an application's containers, in order of arrival.
type Stream struct {
	scanner
	follow   bool
	isHeeded bool
}

// StreamOptions says where a stream begins and ends.
type StreamOptions struct {
	After   Cursor
	Follow  bool // go on until the application has settled
	ByOwner bool // only the owner's followers hold an attached application's output back
}

// Stream opens an application's stream, which the caller must close.
func (s *Store) Stream(ctx context.Context, app ids.App, options StreamOptions) (*Stream, error) {
	j, err := s.acquire(app)
	if err != nil {
		return nil, err
	}
	if !options.Follow {
		j.awaitSettling(ctx, 0)
	}
	stream := &Stream{scanner: scanner{journal: j, view: j.view(), at: options.After}, follow: options.Follow}
	if !stream.isAtFrame() {
		stream.Close()
		return nil, badCursor(options.After.String())
	}
	if stream.isHeeded = options.Follow && options.ByOwner; stream.isHeeded {
		j.news.followerArrived(stream, stream.at.streamed)
	}
	return stream, nil
}

// isAtFrame reports whether the stream's place could be that of an event.
func (s *Stream) isAtFrame() bool {
	if s.at.position >= s.view.end.position || s.at.streamed > s.view.end.streamed {
		return s.at == s.view.end
	}
	if _, err := s.seek(); err != nil || s.at.position == s.segment.start.position {
		return true
	}
	_, err := s.reader.headerAt(s.at.position - s.segment.start.position)
	return err == nil
}

// Close releases the stream.
func (s *Stream) Close() {
	if s.isHeeded {
		s.journal.news.followerLeft(s, s.journal.store.patience)
	}
	s.close()
	s.journal.release()
}

// SendTo sends every event, and last of all the end.
func (s *Stream) SendTo(ctx context.Context, sink Sink) error {
	keepAlive := time.NewTicker(KeepAlive)
	defer keepAlive.Stop()
	for {
		changed, _ := s.journal.news.watch()
		s.view = s.journal.view()
		if err := s.sendView(sink); err != nil {
			return err
		}
		if s.view.isFinal || !s.follow {
			return errors.Join(sink.Send(&Event{Cursor: s.at, IsEnd: true}), sink.Flush())
		}
		if err := sink.Flush(); err != nil {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		case <-keepAlive.C:
			if err := sink.Send(&Event{Cursor: s.at}); err != nil {
				return err
			}
		}
	}
}

// sendView sends the events up to the end of the view, joining the gaps that follow each other in one log.
func (s *Stream) sendView(sink Sink) error {
	var gap Event
	for {
		event, err := s.nextEvent()
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if event.Missed > 0 && event.Container == gap.Container && event.Name == gap.Name {
			event.Missed += gap.Missed
		} else if gap.Missed > 0 {
			if err := sink.Send(&gap); err != nil {
				return err
			}
		}
		if gap = (Event{}); event.Missed > 0 {
			gap = event
			continue
		}
		isLast := err != nil
		if !isLast {
			if err := sink.Send(&event); err != nil {
				return err
			}
		}
		if s.isHeeded {
			s.journal.news.followerMoved(s, s.at.streamed)
		}
		if isLast {
			return nil
		}
	}
}

func (s *Stream) nextEvent() (Event, error) {
	for {
		f, err := s.next()
		if missing, ok := errors.AsType[*hole](err); ok {
			if missing.streamed > 0 {
				return Event{Cursor: s.at, Missed: missing.streamed}, nil
			}
		} else if err != nil {
			return Event{}, err
		}
		if f.Kind != kindCompleted && !isStreamed(f.Name) {
			continue
		}
		event := Event{Cursor: s.at, Container: f.Container, Task: f.Task, IsMaster: f.IsMaster, Name: f.Name, Completed: f.Reason}
		if event.Data, err = s.bytesOf(&f); event.Data == nil {
			event.Missed = f.Length
		}
		return event, err
	}
}

// awaitSettling gives an application that has ended a moment to settle, so that what is read next is
// complete. With a container's number, it waits only for that container.
func (j *journal) awaitSettling(ctx context.Context, container int64) {
	ctx, cancel := context.WithTimeout(ctx, j.store.settleWait)
	defer cancel()
	for {
		changed, isSettling := j.news.watch()
		if !isSettling || j.hasCompleted(container) {
			return
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}

func (j *journal) hasCompleted(container int64) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.takeNews()
	return j.completed.Contains(uint64(container))
}
