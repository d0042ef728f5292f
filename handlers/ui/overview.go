package ui

import (
	"time"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/client"
)

const (
	overviewRows  = 6
	defaultWindow = time.Hour
)

var windows = []option{{"12m", "12 min"}, {"", "1 hour"}, {"6h", "6 hours"}, {"24h", "24 hours"}}

func overviewPage(v *visit) (page, error) {
	queues, err := v.queues()
	if err != nil {
		return page{}, err
	}
	recent, err := client.Decode[api.AppList](v.api.ListApps(v.ctx, &api.ListAppsParams{Limit: new(overviewRows), Count: new(true)}))
	window, _ := time.ParseDuration(v.query.Get("window"))
	if window < shortestWindow {
		window = defaultWindow
	}
	samples := append(v.site.history.since(time.Now().Add(-window)), sampleOf(v.cluster))
	body := overviewView(v, newChart(samples, window), busiestLeaves(queues.Queues, v.cluster.Capacity), api.OrZero(recent.Counts), recent.Apps)
	return page{title: "Overview", section: home, body: body}, err
}
