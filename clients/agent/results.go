package agent

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"time"

	"github.com/bobbin-cluster/bobbin/clients/agent/collect"
	"github.com/bobbin-cluster/bobbin/clients/agent/contain"
	"github.com/bobbin-cluster/bobbin/clients/agent/supervisor"
	"github.com/bobbin-cluster/bobbin/clients/client"
	"github.com/bobbin-cluster/bobbin/clients/scratch"
)

const packBuffer = 128 << 10

// handIn packs the results before it sends them, so that an upload can be repeated and is never cut.
func (n *node) handIn(c *container, status supervisor.Status) error {
	file, err := scratch.File(n.config.DataDir)
	if err != nil {
		return err
	}
	defer file.Close() // which also ends packing that was given up
	packed, err := n.pack(c, status, file)
	if err != nil || packed.Files == 0 {
		return cmp.Or(err, packed.Skipped)
	}
	size, err := file.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	_, err = persist(n.ctx, func() (struct{}, error) {
		content := io.NewSectionReader(file, 0, size)
		return struct{}{}, client.Done(n.server.bulk.UploadResultsWithBody(n.ctx, status.Report.ID, "application/x-tar", content, client.WithLength(size)))
	})
	return cmp.Or(err, packed.Skipped)
}

// pack waits for a hung mount, except in an ending agent, whose successor collects again, and for a
// stopped container. That one's files stay where they are, unless they are in its own directory.
func (n *node) pack(c *container, status supervisor.Status, into *os.File) (collect.Outcome, error) {
	choice, inOwn := status.Collect, status.StartedIn == status.OwnDir
	if inOwn {
		choice.After = time.Time{}
	}
	var packed collect.Outcome
	var answered atomic.Bool
	done := make(chan error, 1)
	go func() {
		done <- status.Account.Do(func() (err error) {
			buffered := bufio.NewWriterSize(into, packBuffer)
			packed, err = collect.Pack(buffered, status.StartedIn, choice, n.config.ResultsMiB*contain.MiB, func() { answered.Store(true) })
			return cmp.Or(err, buffered.Flush())
		})
	}()
	for {
		select {
		case err := <-done:
			return packed, err
		case <-n.ctx.Done():
			return collect.Outcome{}, n.ctx.Err()
		case <-time.After(n.config.StopGrace):
			if !answered.Swap(false) && c.stopped.Load() && !inOwn {
				return collect.Outcome{}, fmt.Errorf("it was stopped, and a file system in %.200q does not answer", status.StartedIn)
			}
		}
	}
}
