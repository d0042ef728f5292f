package yarnrest

import (
	"cmp"
	"errors"
	"iter"
	"math"
	"strings"

	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/service"
)

// defaultHistory is how many settled applications a list holds if it states no limit. YARN itself keeps no more.
const defaultHistory = 10_000

// listApps lists the live applications first. Dashboards mostly ask for those alone, and then history is not read at all.
func (s *server) listApps(c *call) error {
	filter, badFilter := c.appFilter()
	limit, badLimit := c.number("limit", 1, math.MaxInt64)
	if err := cmp.Or(badFilter, badLimit); err != nil {
		return err
	}
	return sendList(c, "apps", "app", c.describeApp, func(yield func(service.App, error) bool) {
		live := map[ids.App]bool{}
		for app, err := range s.standings(c, record.AppFilter{Unsettled: true, Match: filter.matches}, limit) {
			if live[app.ID] = true; !yield(app, err) {
				return
			}
		}
		left := limit - int64(len(live))
		if !filter.needsHistory() {
			return
		} else if limit == math.MaxInt64 {
			left = defaultHistory
		}
		settled := record.AppFilter{Match: func(app record.Heading) bool { return app.Settled && !live[app.ID] && filter.matches(app) }}
		for app, err := range s.standings(c, settled, left) {
			if !yield(app, err) {
				return
			}
		}
	})
}

// standings yields up to limit matches, newest first.
func (s *server) standings(c *call, filter record.AppFilter, limit int64) iter.Seq2[service.App, error] {
	return paged(func(last service.App) ([]service.App, error) {
		size := min(limit, pageSize)
		limit -= size
		return s.service.ListStandings(c.Context(), c.by, last.ID, int(size), filter)
	})
}

func (s *server) getApp(c *call) error {
	app, err := s.service.GetStanding(c.Context(), c.by, c.app)
	return c.send(object{"app": c.describeApp(app)}, err)
}

// namedApp returns the application in the path, as the caller may see it.
func (s *server) namedApp(c *call) (service.App, error) {
	return s.service.GetApp(c.Context(), c.by, c.app, 0)
}

func (s *server) statistics(c *call) error {
	states, err := c.choices(appStates, "states")
	filter := &appFilter{states: states, types: c.words("applicationTypes"), started: always, finished: always}
	if len(filter.types) > 1 {
		err = errors.Join(err, invalid("applicationTypes takes one type at most here: ask once for each"))
	}
	if err != nil {
		return err
	}
	delete(filter.types, "*")
	counts, err := s.service.CountApps(c.Context(), c.by, record.AppFilter{Unsettled: !filter.needsHistory(), Match: filter.matches})
	if err != nil {
		return err
	}
	appType := "*"
	for word := range filter.types {
		appType = strings.ToLower(word)
	}
	var items []object
	for _, state := range appStates {
		if states.admits(state) {
			items = append(items, object{"state": state, "type": appType, "count": counts[record.AppState(state)]})
		}
	}
	return c.send(object{"appStatInfo": object{"statItem": items}}, nil)
}
