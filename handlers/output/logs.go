package output

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sort"

	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/refusal"
)

// Log describes one of a container's logs.
type Log struct {
	Name    string
	Written int64
	Kept    int64
}

// Logs reads one container's logs.
type Logs struct {
	// List holds the logs that had any content when they were opened, by name.
	List []Log
	// IsComplete says that the container had completed by then.
	IsComplete bool

	scanner
	id        ids.Container
	afterHole bool
}

// Logs opens a container's logs, which the caller must close.
func (s *Store) Logs(ctx context.Context, id ids.Container) (*Logs, error) {
	j, err := s.acquire(id.App())
	if err != nil {
		return nil, err
	}
	logs := &Logs{scanner: scanner{journal: j, only: id.Seq}, id: id}
	// History may have dropped a container whose output is still here.
	if _, err = s.history.Container(id); refusal.NotFound.Is(err) && j.hasCompleted(id.Seq) {
		err = nil
	}
	if err == nil {
		j.awaitSettling(ctx, id.Seq)
		err = logs.survey()
	}
	if err != nil {
		logs.Close()
		return nil, err
	}
	return logs, nil
}

// Close releases the logs.
func (l *Logs) Close() {
	l.close()
	l.journal.release()
}

// rewind goes to the first segment that can hold an entry of the container.
func (l *Logs) rewind() {
	l.view, l.at, l.afterHole = l.journal.view(), Cursor{}, false
	segments := l.view.segments
	if i := sort.Search(len(segments), func(i int) bool { return segments[i].highest >= l.only }); i > 0 {
		l.at = segments[i-1].start
	}
}

// scan visits the frames of the container's logs up to the end of the view, and reports whether the
// container has completed. A nil frame is damage, and what the journal has lost comes as gaps.
func (l *Logs) scan(visit func(*frame) error) (isCompleted bool, err error) {
	for err == nil {
		var f frame
		f, err = l.next()
		missing, isHole := errors.AsType[*hole](err)
		switch {
		case isHole:
			if l.afterHole, err = true, nil; missing.isDamage {
				err = visit(nil)
			}
		case errors.Is(err, io.EOF):
			return false, nil
		case f.Kind == kindCheckpoint && l.afterHole:
			l.afterHole, err = false, l.bridge(&f, visit)
		case f.Container.Seq != 0 && f.Container != l.id:
			return false, refusal.NotFound.New("unknown_container", "there is no %s", l.id)
		case f.Kind == kindCompleted:
			return true, nil
		case f.Name != "":
			err = visit(&f)
		}
	}
	return false, err
}

// bridge tells from the checkpoint behind a hole how far each log had come.
func (l *Logs) bridge(checkpoint *frame, visit func(*frame) error) error {
	at, err := stateAt(l.segment, checkpoint)
	if err != nil {
		return err
	}
	if at.isOver(l.only) {
		return expiredError(l.id.String())
	}
	for name, length := range at.running[l.only] {
		if err := visit(&frame{entry: entry{Kind: kindGap, Name: name, Offset: length}}); err != nil {
			return err
		}
	}
	return nil
}

func (l *Logs) survey() (err error) {
	l.rewind()
	l.IsComplete, err = l.scan(func(f *frame) error {
		if f == nil {
			return nil
		}
		i, isKnown := slices.BinarySearchFunc(l.List, f.Name, func(log Log, name string) int { return cmp.Compare(log.Name, name) })
		if !isKnown {
			l.List = slices.Insert(l.List, i, Log{Name: f.Name})
		}
		if l.List[i].Written = f.Offset + f.Length; l.isKept(f) {
			l.List[i].Kept += f.Length
		}
		return nil
	})
	return err
}

func (l *Logs) isKept(f *frame) bool {
	if f.Kind == kindBlockBytes {
		_, err := os.Stat(l.blockPath(f))
		return err == nil
	}
	return f.Kind == kindBytes
}

// Find returns a log's description. Stdout and stderr are always there, even when they are empty.
func (l *Logs) Find(name string) (Log, bool) {
	if i := slices.IndexFunc(l.List, func(log Log) bool { return log.Name == name }); i >= 0 {
		return l.List[i], true
	}
	return Log{Name: name}, isStreamed(name)
}

// Writer takes a log's bytes. Flush is called before every wait.
type Writer interface {
	io.Writer
	Flush() error
}

// Copy writes a log from an offset on, with a line in place of each missing stretch.
// With follow, it goes on until the container has completed.
func (l *Logs) Copy(ctx context.Context, w Writer, name string, from int64, follow bool) error {
	c := copier{logs: l, w: w, name: name, next: from}
	for l.rewind(); ; {
		changed, _ := l.journal.news.watch()
		l.view = l.journal.view()
		isCompleted, err := l.scan(c.copy)
		if err != nil {
			return err
		}
		if err := cmp.Or(c.skipTo(c.known), w.Flush()); err != nil || isCompleted || l.view.isFinal || !follow {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// copier writes the frames of one log as plain bytes.
type copier struct {
	logs  *Logs
	w     io.Writer
	name  string
	next  int64 // the offset that is due
	known int64 // the log's length so far
}

func (c *copier) copy(f *frame) error {
	if f == nil {
		_, err := io.WriteString(c.w, "\n[bobbin: the stored output is damaged here, and bytes may be missing]\n")
		return err
	}
	if f.Name != c.name {
		return nil
	}
	if c.known = f.Offset + f.Length; c.known <= c.next {
		return nil
	}
	data, err := c.logs.bytesOf(f)
	if data == nil {
		return err
	}
	if err := c.skipTo(f.Offset); err != nil {
		return err
	}
	_, err = c.w.Write(data[c.next-f.Offset:])
	c.next = c.known
	return err
}

func (c *copier) skipTo(offset int64) (err error) {
	if offset > c.next {
		_, err = fmt.Fprintf(c.w, "\n[bobbin: %d bytes are missing here]\n", offset-c.next)
		c.next = offset
	}
	return err
}
