package yarnrest

import (
	"net/http"
	"strings"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/core/cluster"
	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/service"
)

func (s *server) newApplication(c *call) error {
	reserved, err := s.service.ReserveAppID(c.Context(), c.by)
	return c.send(object{"application-id": reserved.ID.String(), "maximum-resource-capability": room(reserved.LargestContainer)}, err)
}

func (s *server) submit(c *call) error {
	var id ids.App
	var submission api.Submission
	if err := s.readBody(c, func(body *element) { id, submission = readSubmission(body) }); err != nil {
		return err
	}
	request, err := s.native.SubmitRequest(id, &submission)
	if err != nil {
		return err
	}
	request.Submission.MayBePlain = true
	if _, err := s.service.SubmitApp(c.Context(), c.by, request); err != nil {
		return err
	}
	c.reply.Header().Set("Location", c.link(Root+"/apps/"+id.String()))
	c.reply.WriteHeader(http.StatusAccepted)
	return nil
}

func (s *server) readBody(c *call, read func(*element)) error {
	return s.native.ReadBody(c.reply, c.Request, func(body []byte) error { return readDocument(body, read) })
}

func (s *server) getState(c *call) error {
	app, err := s.namedApp(c)
	return c.send(object{"state": app.State}, err)
}

func (s *server) getQueue(c *call) error {
	app, err := s.namedApp(c)
	return c.send(object{"queue": app.Queue}, err)
}

func (s *server) getPriority(c *call) error {
	app, err := s.namedApp(c)
	return c.send(object{"priority": app.Priority}, err)
}

// putState answers 202 while the application's processes are dying, and 200 once they are gone.
func (s *server) putState(c *call) error {
	err := s.readBody(c, func(body *element) {
		if state := body.get("state"); !strings.EqualFold(state.word(), string(record.AppKilled)) {
			state.fail("can only be set to KILLED")
		}
	})
	if err != nil {
		return err
	}
	app, err := s.service.KillApp(c.Context(), c.by, c.app)
	if err != nil {
		return err
	}
	status := http.StatusOK
	if app.State == record.AppKilled && !app.Settled {
		c.reply.Header().Set("Location", c.link(Root+"/apps/"+c.app.String()+"/state"))
		status = http.StatusAccepted
	}
	writeJSON(c.reply, status, object{"state": app.State})
	return nil
}

func (s *server) putQueue(c *call) error {
	app, err := s.update(c, func(body *element) cluster.AppUpdate { return cluster.AppUpdate{Queue: body.need("queue").word()} })
	return c.send(object{"queue": app.Queue}, err)
}

func (s *server) putPriority(c *call) error {
	app, err := s.update(c, func(body *element) cluster.AppUpdate {
		return cluster.AppUpdate{Priority: new(body.need("priority").integer())}
	})
	return c.send(object{"priority": app.Priority}, err)
}

func (s *server) update(c *call, read func(*element) cluster.AppUpdate) (service.App, error) {
	var update cluster.AppUpdate
	if err := s.readBody(c, func(body *element) { update = read(body) }); err != nil {
		return service.App{}, err
	}
	return s.service.UpdateApp(c.Context(), c.by, c.app, update)
}
