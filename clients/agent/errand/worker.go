package errand

import (
	"bufio"
	"cmp"
	"encoding/gob"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/clients/agent/collect"
	"github.com/bobbin-cluster/bobbin/clients/agent/contain"
)

const (
	packBuffer = 128 << 10
	// signEvery is how often a worker says that its file system answers.
	signEvery = 100 * time.Millisecond
)

type worker struct {
	requests  chan request
	replies   *gob.Encoder
	lastSign  time.Time
	selection *collect.Selection
}

// RunIfWorker never returns in a worker. A program with a [Pool] calls it first.
func RunIfWorker() {
	if os.Args[0] != contain.WorkerName {
		return
	}
	w := &worker{requests: make(chan request, 1), replies: gob.NewEncoder(os.Stdout)}
	go func() {
		for r := range w.requests {
			last := reply{Done: true}
			last.Err = portable(r.Owner.Do(func() error { return w.run(r, &last) }))
			w.say(last)
		}
	}()
	for requests := gob.NewDecoder(os.Stdin); ; {
		var r request
		if requests.Decode(&r) != nil {
			os.Exit(0) // even in the middle of an errand, which the next agent will repeat
		}
		w.requests <- r
	}
}

func (w *worker) run(r request, last *reply) (err error) {
	switch r.Errand {
	case newView:
		last.View, err = collect.NewView(r.Home, r.Dir, r.Owner.UID, append(slices.Clip(r.Owner.Groups), r.Owner.GID))
	case copyView:
		last.Dir, err = r.View.Copy()
	case selectFiles:
		if w.selection, err = collect.Select(r.Dir, r.Choice, w.answered); err == nil {
			last.Found = w.selection.Found()
			last.Found.NotPutBack = portable(last.Found.NotPutBack)
		}
	case pack:
		buffered := bufio.NewWriterSize(w, packBuffer)
		outcome, err := w.selection.Pack(buffered, r.All, r.Extras)
		last.Outcome = collect.Outcome{Skipped: portable(outcome.Skipped), LeftOut: portable(outcome.LeftOut)}
		return cmp.Or(err, buffered.Flush())
	}
	return err
}

func (w *worker) say(r reply) {
	if w.replies.Encode(r) != nil {
		os.Exit(1)
	}
}

func (w *worker) answered() {
	if time.Since(w.lastSign) > signEvery {
		w.lastSign = time.Now()
		w.say(reply{})
	}
}

// Write sends a part of an archive.
func (w *worker) Write(content []byte) (int, error) {
	if len(w.requests) > 0 {
		return 0, errors.New("the archive is no longer wanted")
	}
	w.say(reply{Bytes: int64(len(content))})
	return os.Stdout.Write(content)
}
