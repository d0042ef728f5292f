package agent

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"math"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bobbin-cluster/bobbin/clients/agent/collect"
	"github.com/bobbin-cluster/bobbin/clients/agent/contain"
	"github.com/bobbin-cluster/bobbin/clients/agent/errand"
	"github.com/bobbin-cluster/bobbin/clients/agent/supervisor"
	"github.com/bobbin-cluster/bobbin/clients/agent/workspace"
	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/client"
	"github.com/bobbin-cluster/bobbin/clients/pieces"
)

const (
	// Two parts of an archive are in memory at a time, so that a piece can be sent again. None of it goes to the disk.
	partBytes = 4 << 20
	// maxRestarts is how often a stopped container's upload starts again.
	maxRestarts = 3
)

// wanted returns what an ended container is to hand in, given where it really started.
func wanted(status supervisor.Status) (choice collect.Choice, isAnything bool) {
	choice = status.Collect
	switch {
	case status.StartedIn == "":
		return choice, false
	case status.StartedIn == status.OwnDir:
		choice.After, choice.View, choice.PutBack = time.Time{}, nil, false
	case choice.View == nil:
		choice.KeepNew = false // its files are where its user expects them
	}
	if status.Report.Cause == api.ContainerReportCauseOUTOFDISK {
		choice.KeepNew, choice.PutBack = false, false // they would fill the next disk
	}
	return choice, len(choice.Patterns) > 0 || choice.KeepNew
}

// mayHaveResults is cheap, and spares most containers the work of handing in nothing.
func mayHaveResults(status supervisor.Status, dirs workspace.Dirs) bool {
	const fewFiles = 32
	choice, isAnything := wanted(status)
	return isAnything && (len(choice.Patterns) > 0 || len(choice.Given) > fewFiles || !choice.Given.Covers(dirs.Own))
}

// collectResults hands in a container's results, and states in its report what there was.
func (n *node) collectResults(c *container, status *supervisor.Status) {
	choice, isAnything := wanted(*status)
	if !isAnything {
		return
	}
	h := handIn{node: n, container: c, status: status, hash: sha256.New()}
	err := n.collecting.take(n.ctx, func() error {
		return errand.Persist(n.ctx, func() error { return h.run(choice) })
	})
	if h.notPutBack != nil && choice.KeepNew {
		status.Note(h.notPutBack.Error() + "; such files go to its results")
	}
	if h.size > 0 || err != nil { // results that did not arrive then count as missing
		status.Report.ResultsSha256 = h.sum()
	}
	if err = cmp.Or(err, h.outcome.Skipped); err != nil {
		status.Note("cannot collect its results: " + err.Error())
		if status.Report.Cause == api.ContainerReportCauseEXITED {
			status.Report.Cause = api.ContainerReportCauseCOLLECTFAILED
		}
	}
	if err := h.outcome.LeftOut; err != nil {
		status.Note(err.Error())
	}
}

// handIn takes one container's results to the server.
type handIn struct {
	*node
	container *container
	status    *supervisor.Status
	watch     *stallWatch

	notPutBack error

	// These describe the latest archive, as far as it has been packed.
	size    int64
	hash    hash.Hash
	outcome collect.Outcome
}

func (h *handIn) sum() string { return hex.EncodeToString(h.hash.Sum(nil)) }

func (h *handIn) run(choice collect.Choice) error {
	h.watch = h.watchForStall(h.container)
	defer h.watch.stop()
	files, err := h.errands.Select(h.watch.ctx, h.status.Account, h.status.StartedIn, choice, h.watch.moved)
	if err != nil {
		return h.explain(err)
	}
	defer files.Close()
	if h.notPutBack = files.NotPutBack; !files.Anything {
		return nil
	}
	return h.explain(h.sendWhatFits(files))
}

func (h *handIn) explain(err error) error {
	if errors.Is(err, context.Canceled) && h.ctx.Err() == nil {
		return fmt.Errorf("it was stopped, and a file system in %.200q does not answer", h.status.StartedIn)
	}
	return err
}

// sendWhatFits leaves out more and more of the extras for as long as the server finds the archive too large.
func (h *handIn) sendWhatFits(files *errand.Selection) error {
	extras := collect.Limit{Bytes: math.MaxInt64}
	for restarts := 0; ; {
		switch err := h.send(files, extras); {
		case pieces.MustStartAgain(err) && (restarts < maxRestarts || !h.container.stopped.Load()):
			restarts++
		case client.Status(err) == http.StatusRequestEntityTooLarge && extras.Bytes > 0 && files.Extras:
			if extras = (collect.Limit{Bytes: min(h.size, extras.Bytes) / 2, Reason: err}); files.Matches {
				extras.Bytes = 0 // the matches are not sent over and over for their sake
			}
		default:
			return err
		}
	}
}

// send packs and uploads at the same time.
func (h *handIn) send(files *errand.Selection, extras collect.Limit) error {
	h.size, h.outcome = 0, collect.Outcome{}
	h.hash.Reset()
	archive := files.Pack(h.resultsLimit(), extras)
	sender := pieces.NewSender(h.put, h.retry)
	var sending errgroup.Group // the part before the one that is being packed
	for isLast := false; !isLast; {
		var part bytes.Buffer
		part.Grow(int(min(h.size, partBytes)) + bytes.MinRead)
		size, err := io.CopyN(io.MultiWriter(&part, h.hash), archive, partBytes)
		if isLast = errors.Is(err, io.EOF); isLast {
			err = nil
		}
		if err = cmp.Or(sending.Wait(), err); err != nil {
			return err
		}
		if h.size += size; h.size > 0 {
			sending.Go(func() error { return sender.Send(bytes.NewReader(part.Bytes()), size, isLast) })
		}
	}
	if err := sending.Wait(); err != nil {
		return err
	}
	h.outcome = archive.Outcome
	return nil
}

func (n *node) resultsLimit() collect.Limit {
	bytes := n.config.ResultsMiB * contain.MiB
	return collect.Limit{Bytes: bytes, Reason: fmt.Errorf("this node's limit is %d bytes (the agent's --max-results)", bytes)}
}

func (h *handIn) put(piece pieces.Piece) error {
	params := &api.UploadResultsPieceParams{Upload: piece.Upload, Offset: piece.Offset}
	if piece.Last {
		params.Sha256 = new(h.sum())
	}
	content, length := &watchedPiece{piece, h.watch}, client.WithLength(piece.Content.Size())
	return client.Done(h.server.bulk.UploadResultsPieceWithBody(h.watch.ctx, h.status.Report.ID, params, "application/octet-stream", content, length))
}

func (h *handIn) retry(call func() error) error {
	obstacle := errors.New("it does not answer")
	_, err := persist(h.watch.ctx, func() (struct{}, error) {
		err := call()
		if h.watch.ctx.Err() == nil {
			obstacle = err
		}
		return struct{}{}, err
	})
	if errors.Is(err, context.Canceled) {
		return fmt.Errorf("it was stopped, and the server would not take them: %w", obstacle)
	}
	return err
}
