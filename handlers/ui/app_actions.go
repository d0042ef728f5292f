package ui

import (
	"errors"
	"net/http"
	"slices"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/batch/submit"
	"github.com/bobbin-cluster/bobbin/clients/client"
)

func killApp(v *visit) (string, error) {
	return appURL(v.id()), client.Done(v.api.KillApp(v.ctx, v.id()))
}

func setHeld(held bool) action {
	return func(v *visit) (string, error) {
		return appURL(v.id()), client.Done(v.api.UpdateApp(v.ctx, v.id(), api.AppUpdate{Held: &held}))
	}
}

// retryOf returns the application that has taken up one that ended badly, or nil.
func retryOf(v *visit, app api.App) (*api.App, error) {
	if !app.Settled || app.FinalStatus == api.FinalStatusSUCCEEDED {
		return nil, nil
	}
	later := api.ListAppsParams{User: &app.User, Name: &app.Name, Since: &app.EndedAt, NewerThan: &app.ID, Limit: new(appsPerPage)}
	list, err := client.Decode[api.AppList](v.api.ListApps(v.ctx, &later))
	if at := slices.IndexFunc(list.Apps, func(other api.App) bool { return other.RetryOf == app.ID }); at >= 0 {
		return &list.Apps[at], nil
	}
	return nil, err
}

// mayRetry leaves out an administrator, under whose name another's job would run, and a job that needs its user's terminal.
func (d *appDetail) mayRetry(v *visit) bool {
	return d.job != nil && !d.job.Ask.Launch.IsInteractive() && d.User == v.cluster.Caller.User &&
		d.Settled && d.FinalStatus != api.FinalStatusSUCCEEDED && d.retry == nil
}

// retryApp does what `bobbin retry --detach` does. A form that is sent again leads to the retry that it made.
func retryApp(v *visit) (string, error) {
	d, err := readApp(v)
	switch {
	case err != nil:
		return "", err
	case d.retry != nil:
		return appURL(d.retry.ID), nil
	case !d.mayRetry(v):
		return "", problem(http.StatusConflict, "only its owner can retry a job of `bobbin run`, once it has failed or been killed")
	}
	draft, err := submit.Again(v.ctx, v.api, d.ID, nil)
	if err == nil {
		err = draft.Link(v.ctx, v.api)
	}
	if err != nil {
		return "", problem(http.StatusConflict, err.Error())
	}
	retry, err := draft.Submit(v.ctx, v.api)
	if err != nil {
		return "", err
	}
	var unresumed []error
	err = submit.ResumeDependents(v.ctx, v.api, retry.ID, func(r submit.Resumption) { unresumed = append(unresumed, r.Err) })
	if err = errors.Join(append(unresumed, err)...); err != nil {
		return "", problem(http.StatusConflict, "it is retried as "+retry.ID+", but not every job that depends on it is resumed: "+err.Error())
	}
	return appURL(retry.ID), nil
}
