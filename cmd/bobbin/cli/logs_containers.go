package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"slices"
	"strings"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/batch"
	"github.com/bobbin-cluster/bobbin/clients/batch/watch"
	"github.com/bobbin-cluster/bobbin/clients/client"
)

const logFilePrefix = "files/"

// checkChoice refuses a task or container that the application cannot have.
func (q *logsQuery) checkChoice(ctx context.Context) error {
	if total := q.app.Tasks.Total; q.task != nil && total > 0 && *q.task >= total {
		return fmt.Errorf("%s has no task %d: its indexes run from 0 to %d", q.app.ID, *q.task, total-1)
	}
	if q.container == "" {
		return nil
	}
	container, err := client.Decode[api.Container](q.client.GetContainer(ctx, q.container))
	if err == nil && container.AppID != q.app.ID {
		return fmt.Errorf("%s belongs to %s", q.container, container.AppID)
	}
	return err
}

// containers yields the chosen containers, oldest first.
func (q *logsQuery) containers(ctx context.Context) iter.Seq2[api.Container, error] {
	var named []api.ContainerID
	switch {
	case q.container != "":
		named = append(named, q.container)
	case q.master:
		for _, attempt := range q.app.Attempts {
			if attempt.MasterContainerID != "" {
				named = append(named, attempt.MasterContainerID)
			}
		}
	default:
		return q.client.Containers(ctx, q.app.ID, api.ListContainersParams{Task: q.task})
	}
	return func(yield func(api.Container, error) bool) {
		for _, id := range named {
			if !yield(client.Decode[api.Container](q.client.GetContainer(ctx, id))) {
				return
			}
		}
	}
}

// listedLog is a row of --list.
type listedLog struct {
	ContainerID api.ContainerID `json:"containerId"`
	Task        *int            `json:"task,omitempty"`
	api.Log
}

func (q *logsQuery) listLogs(ctx context.Context) error {
	logs, t := []listedLog{}, newTable("OF", "CONTAINER", "LOG", "WRITTEN", "KEPT")
	for container, err := range q.containers(ctx) {
		if err != nil {
			return err
		}
		list, err := client.Decode[api.LogList](q.client.ListLogs(ctx, container.ID))
		if err != nil {
			return err
		}
		for _, log := range list.Logs {
			logs = append(logs, listedLog{container.ID, container.Task, log})
			t.add(roleOf(container), container.ID, log.Name, log.Written, log.Kept)
		}
	}
	return show(q.cmd, map[string]any{"logs": logs}, t)
}

// mentionMastersFiles is for commands in YARN's style, which send all their output to the log directory.
func (q *logsQuery) mentionMastersFiles(ctx context.Context) {
	if q.task != nil || q.container != "" || q.otherFile() || q.app.Type == batch.AppType || len(q.app.Attempts) == 0 {
		return
	}
	master := q.app.Attempts[len(q.app.Attempts)-1].MasterContainerID
	if master == "" {
		return
	}
	list, _ := client.Decode[api.LogList](q.client.ListLogs(ctx, master)) // what was asked for has been shown
	for _, log := range slices.Backward(list.Logs) {
		if strings.HasPrefix(log.Name, logFilePrefix) {
			newScreen().Note(printable(fmt.Sprintf("bobbin: the master also wrote files, which --list names. To read one: bobbin logs %s --master --file %s",
				q.app.ID, shellWord(log.Name))))
			return
		}
	}
}

func roleOf(c api.Container) string {
	switch {
	case c.Master:
		return "master"
	case c.Task != nil:
		return fmt.Sprintf("task %d", *c.Task)
	}
	return "container"
}

// showContainers shows one container after another, each under a heading on stderr.
func (q *logsQuery) showContainers(ctx context.Context) error {
	if err := q.awaitContainer(ctx); err != nil {
		return err
	}
	screen := newScreen()
	printer := watch.NewPrinter(screen, watch.Options{Prefix: q.view.Prefix, Alone: true})
	tries, anyLog := 0, false
	for container, err := range q.containers(ctx) {
		if err != nil {
			return err
		}
		heading := roleOf(container)
		if tries++; q.task != nil || q.master {
			heading += fmt.Sprintf(", try %d,", tries)
		}
		screen.Note(printable(fmt.Sprintf("==> %s %s on %s (%s)", heading, endingOf(container), container.NodeID, container.ID)))
		for _, name := range q.logNames() {
			found, err := q.copyLog(ctx, printer, container, name)
			if err != nil {
				return err
			}
			anyLog = anyLog || found
		}
	}
	switch {
	case tries == 0:
		return errors.New("there is no log, because it has not run in this application")
	case q.otherFile() && !anyLog:
		return fmt.Errorf("there is no log named %q: --list shows those that there are", q.file)
	}
	return printer.Close()
}

// awaitContainer lets a file be followed before its task has started.
func (q *logsQuery) awaitContainer(ctx context.Context) (err error) {
	const pollMs = api.WaitMs(250)
	for q.follow && !q.app.Settled {
		if first, err := client.Collect(q.containers(ctx), 1); err != nil || len(first) > 0 {
			return err
		}
		if q.app, err = client.Decode[api.App](q.client.GetApp(ctx, q.app.ID, &api.GetAppParams{WaitMs: new(pollMs)})); err != nil {
			return err
		}
	}
	return nil
}

func (q *logsQuery) logNames() []api.LogName {
	switch {
	case q.otherFile():
		return []api.LogName{logFilePrefix + strings.TrimPrefix(q.file, logFilePrefix)}
	case q.file != "":
		return []api.LogName{q.file}
	}
	return []api.LogName{"stdout", "stderr"}
}

func (q *logsQuery) copyLog(ctx context.Context, to *watch.Printer, container api.Container, name api.LogName) (found bool, err error) {
	params := &api.GetLogParams{Name: &name, Follow: &q.follow}
	if q.tail > 0 {
		params.Tail = &q.tail
	}
	log, err := client.Stream(q.client.GetLog(ctx, container.ID, params))
	if client.Status(err) == http.StatusNotFound {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer log.Close()
	copied, err := io.Copy(logWriter{to, api.OutputEvent{ContainerID: container.ID, Task: container.Task, Name: name}}, log)
	return copied > 0, err
}

// logWriter prints bytes as the output of one log.
type logWriter struct {
	printer *watch.Printer
	event   api.OutputEvent
}

func (w logWriter) Write(data []byte) (int, error) {
	w.event.Data = data
	return len(data), cmp.Or(w.printer.Event(w.event), w.printer.Flush())
}
