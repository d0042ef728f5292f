package persistence

import (
	"cmp"

	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/record"
)

// NamedFiles visits each uploaded file that a launch of an unsettled application names, at least once.
func (s *Store) NamedFiles(visit func(user, sha256 string)) error {
	return s.transact(false, func(t *txn) error {
		var apps []record.App
		var submissions []record.Submitted
		if err := cmp.Or(loadUnsettled(t, appsTable, &apps), loadUnsettled(t, submissionsTable, &submissions)); err != nil {
			return err
		}
		owners := make(map[ids.App]string, len(apps))
		for _, app := range apps {
			owners[app.ID] = app.User
		}
		visitLaunch := func(app ids.App, launch *record.Launch) {
			if user, isLive := owners[app]; isLive && launch != nil {
				for _, file := range launch.Files {
					visit(user, file.SHA256)
				}
			}
		}
		for _, submitted := range submissions {
			if master := submitted.Submission.Master; master != nil {
				visitLaunch(submitted.App, &master.Launch)
			}
		}
		return cmp.Or(
			each(t.table(asksTable), func(ask *record.Ask) { visitLaunch(ask.Key.App, ask.Launch) }),
			each(t.table(liveTable), func(c *record.Container) { visitLaunch(c.ID.App(), c.Launch) }),
		)
	})
}

func each[T any](tb *table, visit func(*T)) error {
	_, err := collect(nil, tb.from(nil), 1, func(rec *T) bool {
		visit(rec)
		return false
	})
	return err
}
