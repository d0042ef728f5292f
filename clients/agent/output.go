package agent

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/bobbin-cluster/bobbin/clients/agent/spool"
	"github.com/bobbin-cluster/bobbin/clients/agent/supervisor"
	"github.com/bobbin-cluster/bobbin/clients/agent/workspace"
	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/client"
	"github.com/bobbin-cluster/bobbin/clients/heartbeat"
	"github.com/bobbin-cluster/bobbin/core/pause"
)

const (
	// lineBytes is room for a chunk's fields besides its name.
	lineBytes = 200
	// pushTimeout ends a call that something on the way has swallowed.
	pushTimeout = time.Minute
	// batchPatience is how long bytes that do not get through may hold up the node's other streams.
	batchPatience = time.Second
)

// forward takes a batch of stdout and stderr to the server, and its receipt back to the supervisor.
func (n *node) forward(ctx context.Context, link *supervisor.Conn, output []api.OutputChunk) {
	receipt, err := n.server.push(ctx, batchPatience, output)
	if err != nil {
		return
	}
	if len(receipt) == 0 {
		receipt = []api.LogPosition{{}} // it names no log, and only asks for a new batch
	}
	link.Send(supervisor.Request{Receipt: receipt})
}

// pusher sends a container's log files. Once the container must stop, a server that takes nothing does not hold it up.
func (n *node) pusher(c *container) workspace.Push {
	var abandoned error
	return func(chunk api.OutputChunk) (api.LogPosition, error) {
		if abandoned != nil {
			return api.LogPosition{}, abandoned
		}
		ctx, cancel := context.WithCancel(n.ctx)
		defer cancel()
		go func() {
			defer cancel()
			for wasStopped := false; !wasStopped && ctx.Err() == nil; _ = pause.For(ctx, spool.StopPatience) {
				wasStopped = c.stopped.Load()
			}
		}()
		positions, err := n.server.push(ctx, client.Forever, []api.OutputChunk{chunk})
		if err != nil {
			abandoned = errors.New("its log files are incomplete, because it was stopped while the server took none of them")
			return api.LogPosition{}, abandoned
		}
		return positions[0], nil
	}
}

// push sends chunks in calls of whatever size gets through, and returns where their logs stand. Those
// that Bobbin itself refuses count as closed. It leaves out the rest once the server holds a log back,
// or the smallest call has failed for longer than patience. It fails only when ctx ends.
func (s *server) push(ctx context.Context, patience time.Duration, chunks []api.OutputChunk) ([]api.LogPosition, error) {
	pauses := backoff.ExponentialBackOff{InitialInterval: 10 * time.Millisecond, MaxInterval: time.Second, Multiplier: 2, RandomizationFactor: 0.5}
	var all []api.LogPosition
	for passedAt := time.Now(); len(chunks) > 0; {
		limit := s.pushLimit.bytes()
		first, rest, size := splitChunks(chunks, limit)
		positions, err := s.pushOnce(ctx, first, size)
		switch {
		case err == nil:
			s.pushLimit.passed(len(rest) > 0)
			s.pushIsStuck.Store(false)
			pauses.Reset()
			passedAt = time.Now()
			if all, chunks = mergePositions(all, positions), rest; isHeldBack(first[len(first)-1], positions) {
				return all, nil
			}
			continue
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case limit > smallestPush: // it may be the size, even if Bobbin refuses: a proxy can cut a body short
			s.pushLimit.failed(size)
		case client.IsRefusal(err) && !heartbeat.IsPassing(err):
			s.log.Error("the server refuses output, so it is dropped", "container", first[0].ContainerID, "error", err)
			return mergePositions(all, closed(first)), nil
		case s.absent.Load(): // the heartbeats have said so
		case time.Since(passedAt) > patience:
			return all, nil
		default:
			if chunks = putFirstLogLast(chunks); !s.pushIsStuck.Swap(true) {
				s.log.Warn("output cannot be sent, so it waits", "container", first[0].ContainerID, "error", err)
			}
		}
		if err := pause.For(ctx, pauses.NextBackOff()); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func (s *server) pushOnce(ctx context.Context, chunks []api.OutputChunk, size int) ([]api.LogPosition, error) {
	body := bytes.NewBuffer(make([]byte, 0, size))
	encoder := json.NewEncoder(body)
	for _, chunk := range chunks {
		line := chunk
		line.Data, line.Size = nil, len(line.Data)
		if err := encoder.Encode(line); err != nil {
			return nil, err
		}
		body.Write(chunk.Data)
	}
	ctx, cancel := context.WithTimeout(ctx, pushTimeout)
	defer cancel()
	receipt, err := client.Decode[api.OutputReceipt](s.bulk.PushOutputWithBody(ctx, s.registration.Name, "application/octet-stream", bytes.NewReader(body.Bytes())))
	if err == nil && len(receipt.Logs) == 0 {
		err = fmt.Errorf("the receipt from %s names no log", s.bulk.URL())
	}
	return receipt.Logs, err
}

// splitChunks takes about limit bytes from the front, with their lines, and returns how many.
// At the smallest limit it takes one chunk only, so that none fails for another's sake.
func splitChunks(chunks []api.OutputChunk, limit int) (first, rest []api.OutputChunk, size int) {
	for i, chunk := range chunks {
		line := lineBytes + len(chunk.Name)
		room := limit - size - line
		if i > 0 && (room <= 0 || limit == smallestPush) { // any limit has room for the longest name
			return chunks[:i], chunks[i:], size
		}
		if len(chunk.Data) <= room {
			size += line + len(chunk.Data)
			continue
		}
		front, back := chunk, chunk
		front.Data = chunk.Data[:room]
		back.Data, back.Offset, back.Skip, back.Cause = chunk.Data[room:], chunk.Offset+int64(room), false, ""
		return append(chunks[:i:i], front), append([]api.OutputChunk{back}, chunks[i+1:]...), limit
	}
	return chunks, nil, size
}

// putFirstLogLast gives the other logs their turn.
func putFirstLogLast(chunks []api.OutputChunk) []api.OutputChunk {
	first := chunks[0]
	other := slices.IndexFunc(chunks, func(c api.OutputChunk) bool { return c.ContainerID != first.ContainerID || c.Name != first.Name })
	if other < 0 {
		return chunks
	}
	return slices.Concat(chunks[other:], chunks[:other])
}

// mergePositions replaces the position of a log that two calls in a row have carried.
func mergePositions(all, later []api.LogPosition) []api.LogPosition {
	if last := len(all) - 1; last >= 0 && all[last].ContainerID == later[0].ContainerID && all[last].Name == later[0].Name {
		all = all[:last]
	}
	return append(all, later...)
}

// isHeldBack reports whether the server has not taken all of a call's last chunk, so that what follows it would be in vain.
func isHeldBack(last api.OutputChunk, positions []api.LogPosition) bool {
	return positions[len(positions)-1].Next < last.Offset+int64(len(last.Data))
}

func closed(chunks []api.OutputChunk) []api.LogPosition {
	positions := make([]api.LogPosition, len(chunks))
	for i, chunk := range chunks {
		positions[i] = api.LogPosition{ContainerID: chunk.ContainerID, Name: chunk.Name, Closed: true}
	}
	return positions
}
