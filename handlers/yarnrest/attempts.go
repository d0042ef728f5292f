package yarnrest

import (
	"cmp"
	"strconv"
	"time"

	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/refusal"
)

func (s *server) listAttempts(c *call) error {
	app, err := s.namedApp(c)
	attempts := make([]object, len(app.Attempts))
	for i, attempt := range app.Attempts {
		attempts[i] = c.describeAttempt(app.ID, attempt)
	}
	return c.send(object{"appAttempts": object{"appAttempt": attempts}}, err)
}

func (s *server) getAttempt(c *call) error {
	id, attempt, err := s.namedAttempt(c)
	return c.send(object{"appAttempt": c.describeAttempt(id.App, attempt)}, err)
}

// namedAttempt returns the attempt in the path, which may give its id or its number.
func (s *server) namedAttempt(c *call) (ids.Attempt, record.Attempt, error) {
	app, err := s.namedApp(c)
	if err != nil {
		return ids.Attempt{}, record.Attempt{}, err
	}
	name := c.PathValue("attempt")
	for _, attempt := range app.Attempts {
		if id := (ids.Attempt{App: app.ID, Number: attempt.Number}); name == id.String() || name == strconv.Itoa(id.Number) {
			return id, attempt, nil
		}
	}
	return ids.Attempt{}, record.Attempt{}, refusal.NotFound.New("unknown_attempt", "%s has no attempt %.100q", app.ID, name)
}

func (c *call) describeAttempt(app ids.App, a record.Attempt) object {
	return object{
		"id": a.Number, "appAttemptId": ids.Attempt{App: app, Number: a.Number}.String(), "appAttemptState": a.State,
		"startTime": a.StartedAt, "finishedTime": a.EndedAt, "diagnosticsInfo": a.Diagnostics,
		"containerId": a.Master.StringIfAny(), "nodeId": a.Node, "nodeHttpAddress": "", "logsLink": c.logsOf(a.Master),
	}
}

// listContainers lists those that hold room, as the ResourceManager does.
func (s *server) listContainers(c *call) error {
	id, _, err := s.namedAttempt(c)
	if err != nil {
		return err
	}
	containers := paged(func(last record.Container) ([]record.Container, error) {
		return s.service.ListContainers(c.Context(), c.by, id.App, last.ID.Seq, pageSize, record.ContainerFilter{
			Uncompleted: true, Match: func(container *record.Container) bool { return container.ID.Attempt == id },
		})
	})
	return sendList(c, "containers", "container", c.describeContainer, containers)
}

func (s *server) getContainer(c *call) error {
	attempt, _, err := s.namedAttempt(c)
	if err != nil {
		return err
	}
	id, err := ids.ParseContainer(c.PathValue("container"))
	if err != nil {
		return err
	}
	if id.Attempt != attempt {
		return refusal.NotFound.New("unknown_container", "%s has no %s", attempt, id)
	}
	container, err := s.service.GetContainer(c.Context(), c.by, id)
	return c.send(object{"container": c.describeContainer(container)}, err)
}

func (c *call) describeContainer(container record.Container) object {
	state, used := "RUNNING", held(container.Resources)
	if container.State == record.ContainerCompleted {
		state = "COMPLETE"
	}
	return object{
		"containerId": container.ID.String(), "containerState": state, "containerExitStatus": container.Exit.Code,
		"allocatedMB": used.Memory, "allocatedVCores": used.VCores, "assignedNodeId": container.Node, "nodeId": container.Node,
		"startedTime": container.GrantedAt, "finishedTime": container.EndedAt,
		"elapsedTime": max(0, cmp.Or(container.EndedAt, record.At(time.Now()))-container.GrantedAt),
		"logUrl":      c.logsOf(container.ID),
	}
}
