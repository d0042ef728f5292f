package ui

import (
	"slices"
	"strconv"
	"strings"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/client"
	"github.com/bobbin-cluster/bobbin/core/ids"
)

const appsPerPage = 50

var appColumns = []column[api.App]{
	{"Name", "", byText(func(a api.App) string { return a.Name })},
	{"State", "", byText(func(a api.App) string { return stateName(a.Standing()) })},
	{"Progress", "", byAmount(func(a api.App) float64 { bands, _ := progressOf(a); return bands[0].width })},
	{"User", "", byText(func(a api.App) string { return a.User })},
	{"Queue", "", byText(func(a api.App) string { return a.Queue })},
	{"Holds", "", byAmount(func(a api.App) int64 { return a.Used.MemoryMiB })},
	{"Ran for", "number", byAmount(func(a api.App) int64 { return int64(lasted(a.RanFrom(), a.EndedAt)) })},
	{"Submitted", "number", func(a, b api.App) int { return a.SubmittedAt.Compare(b.SubmittedAt) }},
}

var unendedStates = []api.AppState{api.AppStateSUBMITTED, api.AppStateACCEPTED, api.AppStateRUNNING}

// briefAppHeadings are for the overview.
var briefAppHeadings = []heading{{label: "Name"}, {label: "State"}, {label: "Progress"}, {label: "Submitted", class: "number"}}

func appsPage(v *visit) (page, error) {
	filter := appSearch(v)
	counts, err := v.countUnended(filter)
	if err != nil {
		return page{}, err
	}
	var apps table[api.App]
	switch state := v.query.Get("state"); state {
	case "running", "waiting":
		filter.State = &unendedStates
		unended, isWhole, unread := v.apps(filter).scan(maxScanned)
		isOther := func(a api.App) bool { return (a.Standing() == string(api.AppStateRUNNING)) != (state == "running") }
		apps, err = tableOf(v, appColumns, slices.DeleteFunc(unended, isOther), appsPerPage), unread
		apps.noteCut(isWhole)
	default:
		if slices.Contains([]string{"succeeded", "failed", "killed"}, state) {
			filter.FinalStatus = new(api.FinalStatus(strings.ToUpper(state)))
		}
		apps, err = v.apps(filter).table(v, appColumns, appsPerPage)
	}
	states := []option{
		{"", "All"},
		{"running", "Running (" + count(counts.Running) + ")"},
		{"waiting", "Waiting (" + count(counts.Waiting) + ")"},
		{"succeeded", "Succeeded"},
		{"failed", "Failed"},
		{"killed", "Killed"},
	}
	return page{title: "Applications", section: "/ui/apps", body: appsView(v, states, apps)}, err
}

// appSearch takes an id, a number as the list shows it, or else a part of a name.
func appSearch(v *visit) api.ListAppsParams {
	filter := api.ListAppsParams{UserContains: v.text("user"), Queue: v.text("queue")}
	text := api.OrZero(v.text("q"))
	digits, isMarked := strings.CutPrefix(text, "#")
	if _, err := ids.ParseApp(text); err == nil {
		filter.KnownAs = &text
	} else if _, err := strconv.ParseUint(digits, 10, 63); err == nil && isMarked {
		filter.KnownAs = &digits
	} else {
		filter.Name = v.text("q")
	}
	return filter
}

func (v *visit) apps(filter api.ListAppsParams) source[api.App] {
	return func(mark *api.Page, limit int) ([]api.App, string, error) {
		filter.Page, filter.Limit = mark, &limit
		list, err := client.Decode[api.AppList](v.api.ListApps(v.ctx, &filter))
		return list.Apps, list.NextPage, err
	}
}

func (v *visit) countUnended(filter api.ListAppsParams) (api.AppCounts, error) {
	filter.State, filter.Limit, filter.Count = &unendedStates, new(1), new(true)
	list, err := client.Decode[api.AppList](v.api.ListApps(v.ctx, &filter))
	return api.OrZero(list.Counts), err
}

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
