package handlers

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"net/http"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/output"
)

// liveReplyBuffer gathers small events into few writes.
const liveReplyBuffer = 16 << 10

// GetOutput streams the stdout and stderr of an application's containers.
func (s *Server) GetOutput(ctx context.Context, r GetOutputRequestObject) (GetOutputResponseObject, error) {
	id, badID := ids.ParseApp(r.ID)
	after, badCursor := output.ParseCursor(api.OrZero(r.Params.After))
	options := output.StreamOptions{After: after, Follow: api.OrZero(r.Params.Follow), Task: r.Params.Task, Trimmed: api.OrZero(r.Params.Trimmed)}
	return writtenReply(func(w http.ResponseWriter) error {
		return s.Service.GetOutput(ctx, caller(ctx), id, options, func() output.Reply { return newEventSink(w, api.OrZero(r.Params.Raw)) })
	}), cmp.Or(badID, badCursor)
}

// writtenReply is a reply that writes itself, since the generated ones copy from a reader.
type writtenReply func(http.ResponseWriter) error

func (write writtenReply) VisitGetOutputResponse(w http.ResponseWriter) error { return write(w) }
func (write writtenReply) VisitGetLogResponse(w http.ResponseWriter) error    { return write(w) }
func (write writtenReply) VisitGetBackupResponse(w http.ResponseWriter) error { return write(w) }

// liveReply is a buffered reply whose Flush reaches the caller.
type liveReply struct {
	*bufio.Writer
	control *http.ResponseController
}

func newLiveReply(w http.ResponseWriter, contentType string) liveReply {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("X-Accel-Buffering", "no") // or nginx holds the reply back until its buffers are full
	w.WriteHeader(http.StatusOK)
	return liveReply{bufio.NewWriterSize(w, liveReplyBuffer), http.NewResponseController(w)}
}

func (r liveReply) Flush() error {
	if err := r.Writer.Flush(); err != nil {
		return err
	}
	return r.control.Flush()
}

type eventSink struct {
	liveReply
	encoder *json.Encoder
	raw     bool
}

func newEventSink(w http.ResponseWriter, raw bool) eventSink {
	contentType := "application/x-ndjson"
	if raw {
		contentType = "application/octet-stream"
	}
	reply := newLiveReply(w, contentType)
	return eventSink{reply, json.NewEncoder(reply), raw}
}

func (s eventSink) Send(e *output.Event) error {
	event := api.OutputEvent{
		Cursor: e.Cursor.String(), ContainerID: e.Container.StringIfAny(), Task: e.Task, Master: e.IsMaster, Name: e.Name,
		Data: e.Data, Missed: e.Missed, Cause: api.GapCause(e.Cause), Completed: api.Reason(e.Completed), End: e.IsEnd, Total: e.Total,
	}
	if s.raw {
		event.Data, event.Size = nil, len(e.Data)
	}
	if err := s.encoder.Encode(&event); err != nil || !s.raw {
		return err
	}
	_, err := s.Write(e.Data)
	return err
}
