package handlers

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/core/cluster"
	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/service"
	"github.com/bobbin-cluster/bobbin/handlers/wire"
)

// ReserveAppID gives the caller an id to submit under.
func (s *Server) ReserveAppID(ctx context.Context, _ ReserveAppIDRequestObject) (ReserveAppIDResponseObject, error) {
	reserved, err := s.Service.ReserveAppID(ctx, caller(ctx))
	return ReserveAppID201JSONResponse{ID: reserved.ID.String(), LargestAllocation: api.NewTotal(reserved.LargestContainer)}, err
}

// SubmitApp accepts an application.
func (s *Server) SubmitApp(ctx context.Context, req SubmitAppRequestObject) (SubmitAppResponseObject, error) {
	request, err := submitRequestFromWire(req.Body, req.Params)
	if err != nil {
		return nil, err
	}
	submitted, err := s.Service.SubmitApp(ctx, caller(ctx), request)
	reply := SubmitApp201JSONResponse{ID: submitted.ID.String(), Queue: submitted.Queue}
	if err == nil && req.Body.Master == nil {
		reply.MasterToken, err = s.Authority.SignMaster(ids.Attempt{App: submitted.ID, Number: 1}, caller(ctx).User)
	}
	return reply, err
}

func submitRequestFromWire(body *api.Submission, p api.SubmitAppParams) (cluster.SubmitRequest, error) {
	submission, badBody := wire.ReadSubmission(*body)
	reserved, badID := parseOptional(p.ID, ids.ParseApp)
	request, err := cluster.SubmitRequest{Submission: submission, Reserved: api.OrZero(reserved), Key: api.OrZero(p.IdempotencyKey)}, cmp.Or(badBody, badID)
	if err == nil && (request.Key != "" || reserved != nil) {
		digest := sha256.New()
		err = json.NewEncoder(digest).Encode(body)
		request.Digest = hex.EncodeToString(digest.Sum(nil))
	}
	return request, err
}

// ListApps lists applications, newest first.
func (s *Server) ListApps(ctx context.Context, req ListAppsRequestObject) (ListAppsResponseObject, error) {
	before, badPage := pageStart(req.Params.Page, ids.ParseApp)
	filter, badID := appFilter(req.Params, caller(ctx).User)
	if err := cmp.Or(badPage, badID); err != nil {
		return nil, err
	}
	size := pageSize(req.Params.Limit)
	views, err := s.Service.ListApps(ctx, caller(ctx), before, size+1, filter)
	views, next := cutPage(views, size, func(view service.App) string { return view.ID.String() })
	list := ListApps200JSONResponse{Apps: all(views, wire.App), NextPage: next}
	if err == nil && api.OrZero(req.Params.Count) {
		var counts cluster.AppCounts
		counts, err = s.Service.CountUnendedApps(ctx, caller(ctx), filter)
		list.Counts = new(api.AppCounts(counts))
	}
	return list, err
}

// knownAs picks the applications that the user may mean by a number, an id or a name, or by "last", which is the first of their own.
func knownAs(word, user string) func(record.Heading) bool {
	number, notNumber := strconv.ParseInt(word, 10, 64)
	id, _ := ids.ParseApp(word)
	return func(app record.Heading) bool {
		if notNumber == nil {
			return app.ID.Seq == number
		}
		return app.ID == id || app.User == user && (word == api.LastApp || app.Name == word)
	}
}

func appFilter(p api.ListAppsParams, user string) (record.AppFilter, error) {
	name, owner := strings.ToLower(api.OrZero(p.Name)), strings.ToLower(api.OrZero(p.UserContains))
	isMeant := knownAs(api.OrZero(p.KnownAs), user)
	hasEnded := func(state api.AppState) bool { return record.AppState(state).Ended() }
	unsettled := p.State != nil && !slices.ContainsFunc(*p.State, hasEnded)
	newerThan, err := parseOptional(p.NewerThan, ids.ParseApp)
	return record.AppFilter{Unsettled: unsettled, NewerThan: api.OrZero(newerThan), Match: func(app record.Heading) bool {
		return (p.State == nil || slices.Contains(*p.State, api.AppState(app.State))) &&
			(p.FinalStatus == nil || *p.FinalStatus == api.FinalStatus(app.FinalStatus)) &&
			(p.User == nil || *p.User == app.User) &&
			(owner == "" || strings.Contains(strings.ToLower(app.User), owner)) &&
			(p.Queue == nil || app.InQueue(*p.Queue)) &&
			(p.Since == nil || app.SubmittedAt >= record.At(*p.Since)) &&
			(p.KnownAs == nil || isMeant(app)) &&
			(name == "" || strings.Contains(strings.ToLower(app.Name), name))
	}}, err
}

// GetApp reads an application, or waits for it to settle.
func (s *Server) GetApp(ctx context.Context, req GetAppRequestObject) (GetAppResponseObject, error) {
	app, err := byID(ctx, ids.ParseApp, req.ID, func(ctx context.Context, by *service.Caller, id ids.App) (service.App, error) {
		return s.Service.GetApp(ctx, by, id, wire.Duration(api.OrZero(req.Params.WaitMs)))
	})
	return GetApp200JSONResponse{AppReplyJSONResponse(wire.App(app))}, err
}

// UpdateApp moves, holds or releases an application, or changes its priority or its tasks.
func (s *Server) UpdateApp(ctx context.Context, req UpdateAppRequestObject) (UpdateAppResponseObject, error) {
	app, err := byID(ctx, ids.ParseApp, req.ID, func(ctx context.Context, by *service.Caller, id ids.App) (service.App, error) {
		return s.Service.UpdateApp(ctx, by, id, wire.ReadAppUpdate(*req.Body))
	})
	return UpdateApp200JSONResponse{AppReplyJSONResponse(wire.App(app))}, err
}

// KillApp ends an application.
func (s *Server) KillApp(ctx context.Context, req KillAppRequestObject) (KillAppResponseObject, error) {
	app, err := byID(ctx, ids.ParseApp, req.ID, s.Service.KillApp)
	return KillApp200JSONResponse{AppReplyJSONResponse(wire.App(app))}, err
}

// KillTask makes one task fail.
func (s *Server) KillTask(ctx context.Context, req KillTaskRequestObject) (KillTaskResponseObject, error) {
	app, err := byID(ctx, ids.ParseApp, req.ID, func(ctx context.Context, by *service.Caller, id ids.App) (service.App, error) {
		return s.Service.KillTask(ctx, by, id, req.Task)
	})
	return KillTask200JSONResponse{AppReplyJSONResponse(wire.App(app))}, err
}

// RenewLease keeps an application that has a lease alive.
func (s *Server) RenewLease(ctx context.Context, req RenewLeaseRequestObject) (RenewLeaseResponseObject, error) {
	app, err := byID(ctx, ids.ParseApp, req.ID, s.Service.RenewLease)
	return RenewLease200JSONResponse{AppReplyJSONResponse(wire.App(app))}, err
}

// GetSubmission returns what was submitted.
func (s *Server) GetSubmission(ctx context.Context, req GetSubmissionRequestObject) (GetSubmissionResponseObject, error) {
	submission, err := byID(ctx, ids.ParseApp, req.ID, s.Service.GetSubmission)
	return GetSubmission200JSONResponse(wire.Submission(submission)), err
}

// GetTasks says how an application's tasks stand.
func (s *Server) GetTasks(ctx context.Context, req GetTasksRequestObject) (GetTasksResponseObject, error) {
	tasks, err := byID(ctx, ids.ParseApp, req.ID, s.Service.GetTasks)
	return GetTasks200JSONResponse(wire.Tasks(tasks)), err
}
