package ui

import (
	"cmp"
	"time"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/batch"
	"github.com/bobbin-cluster/bobbin/clients/client"
)

const containersPerPage = 12

var containerFilters = []option{{"", "All"}, {"running", "Running"}, {"failed", "Failed"}}

var timelineColumns = []column[api.Container]{
	{"What", "", byText(containerName)},
	{"State", "", byText(func(c api.Container) string { return stateName(containerState(c)) })},
	{"Node", "", byText(func(c api.Container) string { return c.NodeID })},
	{"", "wide", nil},
	{"Took", "number", byAmount(func(c api.Container) time.Duration { return lasted(c.GrantedAt, c.EndedAt) })},
}

// appDetail is all that an application's page shows.
type appDetail struct {
	api.App
	submission api.Submission // empty for a visitor who may not see it
	job        *batch.Job     // nil too unless it came from `bobbin run`
	outline    *batch.Outline // nil too if its submitter runs its master
	retry      *api.App
	why        api.Explanation
	activity   api.Activity
	holders    holders
	tasks      taskStates
	failures   []failedTask
	timeline   table[api.Container]
	log        *logPanel // nil while it has no container
	until      time.Time // where the timeline ends
}

func readApp(v *visit) (d *appDetail, err error) {
	d = new(appDetail)
	if d.App, err = client.Decode[api.App](v.api.GetApp(v.ctx, v.id(), nil)); err != nil {
		return nil, err
	}
	d.until = cmp.Or(d.EndedAt, time.Now())
	d.submission, _ = client.Decode[api.Submission](v.api.GetSubmission(v.ctx, d.ID))
	d.job, _ = batch.JobOf(d.submission)
	d.outline = batch.OutlineOf(d.submission)
	d.outline.Change(d.TaskChange)
	d.retry, err = retryOf(v, d.App)
	return d, err
}

func appPage(v *visit) (page, error) {
	d, err := readApp(v)
	if err != nil {
		return page{}, err
	}
	for _, read := range []func(*visit) error{d.explain, d.readTasks, d.readFailures, d.readTimeline, d.readOutput} {
		if err := read(v); err != nil {
			return page{}, err
		}
	}
	return page{title: d.Name, section: "/ui/apps", body: appView(v, d)}, nil
}

func (v *visit) containers(app api.AppID, filter api.ListContainersParams) source[api.Container] {
	return func(mark *api.Page, limit int) ([]api.Container, string, error) {
		filter.Page, filter.Limit = mark, &limit
		list, err := client.Decode[api.ContainerList](v.api.ListContainers(v.ctx, app, &filter))
		return list.Containers, list.NextPage, err
	}
}

var (
	runningContainers = api.ListContainersParams{State: new(api.ContainerStateRUNNING)}
	failedContainers  = api.ListContainersParams{Failed: new(true)}
)

func (d *appDetail) readTimeline(v *visit) (err error) {
	filter := map[string]api.ListContainersParams{"running": runningContainers, "failed": failedContainers}[v.query.Get("show")]
	filter.Task = v.number("task")
	d.timeline, err = v.containers(d.ID, filter).table(v, timelineColumns, containersPerPage)
	return err
}

// band places a stretch of time on the timeline. One with no end reaches to the timeline's.
func (d *appDetail) band(tone string, start, end time.Time) band {
	const thinnest = 0.004
	place := func(at time.Time) float64 {
		return share(float64(cmp.Or(at, d.until).Sub(d.SubmittedAt)), float64(d.until.Sub(d.SubmittedAt)))
	}
	left := min(place(start), 1-thinnest)
	return band{tone, left, max(place(end)-left, thinnest)}
}
