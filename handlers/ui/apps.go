package ui

import (
	"net/http"
	"strings"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/core/ids"
)

const appsPerPage = 50

var appFilters = []option{{"", "All"}, {"running", "Running"}, {"accepted", "Accepted"}, {"succeeded", "Succeeded"}, {"failed", "Failed"}, {"killed", "Killed"}}

func appsPage(v *visit) (page, error) {
	list, err := searchApps(v)
	return page{title: "Applications", section: "/ui/apps", body: appsView(v, list)}, err
}

func searchApps(v *visit) (api.AppList, error) {
	name := v.text("q")
	if id, err := ids.ParseApp(api.OrZero(name)); err == nil {
		app, err := decode[api.App](v.api.GetApp(v.ctx, id.String(), nil))
		return api.AppList{Apps: []api.App{app}}, err
	}
	filter := api.ListAppsParams{Name: name, User: v.text("user"), Queue: v.text("queue"), Page: v.text("page"), Limit: new(appsPerPage)}
	switch state := v.query.Get("state"); state {
	case "running":
		filter.State = &[]api.AppState{api.AppStateRUNNING}
	case "accepted":
		filter.State = &[]api.AppState{api.AppStateSUBMITTED, api.AppStateACCEPTED}
	case "succeeded", "failed", "killed":
		filter.FinalStatus = new(api.FinalStatus(strings.ToUpper(state)))
	}
	return decode[api.AppList](v.api.ListApps(v.ctx, &filter))
}

func killApp(v *visit) (*http.Response, error) { return v.api.KillApp(v.ctx, v.id()) }

// A band is one stretch of a progress bar.
type band struct {
	tone         string
	start, width float64
}

// progressOf shows an application's tasks or, if it has none, the progress that its master reports.
func progressOf(app api.App) (bands []band, text string) {
	tasks := app.Tasks
	tasks.Total -= tasks.Skipped // a retry counts against what it runs
	if tasks.Total == 0 {
		return []band{{tone(app.Standing()), 0, app.Progress}}, percent(app.Progress)
	}
	start := 0.0
	add := func(tone string, n int) {
		width := share(float64(n), float64(tasks.Total))
		bands, start = append(bands, band{tone, start, width}), start+width
	}
	add("good", tasks.Succeeded)
	add("bad", tasks.Failed)
	add("busy", tasks.Running)
	return bands, count(tasks.Succeeded) + " / " + count(tasks.Total)
}
