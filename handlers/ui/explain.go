package ui

import "github.com/bobbin-cluster/bobbin/clients/api"

func readActivity(v *visit, only api.GetActivitiesParams) (api.Activity, error) {
	tree, err := decode[api.ActivityTree](v.api.GetActivities(v.ctx, &only))
	return tree.Root, err
}

func (d *appDetail) explain(v *visit) (err error) {
	if d.why, err = decode[api.Explanation](v.api.ExplainApp(v.ctx, d.ID)); err == nil && len(d.why.Waits) > 0 {
		d.activity, err = readActivity(v, api.GetActivitiesParams{App: &d.ID})
	}
	return err
}
