package agent

import (
	"bytes"
	"context"
	"encoding/json"

	"github.com/bobbin-cluster/bobbin/clients/agent/supervisor"
	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/client"
)

// forward takes a batch of stdout and stderr to the server, and its receipt back to the supervisor.
func (n *node) forward(ctx context.Context, link *supervisor.Conn, output []api.OutputChunk) {
	if receipt, err := n.server.push(ctx, output...); err == nil {
		link.Send(supervisor.Request{Receipt: receipt})
	}
}

func (n *node) pushOne(chunk api.OutputChunk) (api.LogPosition, error) {
	positions, err := n.server.push(n.ctx, chunk)
	if err != nil {
		return api.LogPosition{}, err
	}
	return positions[0], nil
}

// push returns a position for every log in chunks. Logs that the server refuses count as closed.
func (s *server) push(ctx context.Context, chunks ...api.OutputChunk) ([]api.LogPosition, error) {
	body, err := encodeChunks(chunks)
	if err != nil {
		return nil, err
	}
	receipt, err := persist(ctx, func() (api.OutputReceipt, error) {
		return client.Decode[api.OutputReceipt](s.bulk.PushOutputWithBody(ctx, s.registration.Name, "application/octet-stream", bytes.NewReader(body)))
	})
	if len(receipt.Logs) > 0 || ctx.Err() != nil {
		return receipt.Logs, ctx.Err()
	}
	s.log.Error("the server refuses output, so it is dropped", "container", chunks[0].ContainerID, "error", err)
	for _, chunk := range chunks {
		receipt.Logs = append(receipt.Logs, api.LogPosition{ContainerID: chunk.ContainerID, Name: chunk.Name, Closed: true})
	}
	return receipt.Logs, nil
}

func encodeChunks(chunks []api.OutputChunk) ([]byte, error) {
	const fieldBytes = 256
	var body bytes.Buffer
	size := 0
	for _, chunk := range chunks {
		size += len(chunk.Data) + fieldBytes
	}
	body.Grow(size)
	encoder := json.NewEncoder(&body)
	for _, chunk := range chunks {
		line := chunk
		line.Data, line.Size = nil, len(line.Data)
		if err := encoder.Encode(line); err != nil {
			return nil, err
		}
		body.Write(chunk.Data)
	}
	return body.Bytes(), nil
}
