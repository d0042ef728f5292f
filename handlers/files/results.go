package files

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/refusal"
)

// SaveResults saves a container's archive, in place of any earlier one.
func (s *Store) SaveResults(id ids.Container, archive io.Reader) error {
	return s.receive(s.resultsPath(id), "the results of "+id.App().String(), archive, func() error { return nil })
}

// Results opens a container's archive, which the caller must close. It is nil if nothing was collected.
func (s *Store) Results(app *record.App, id ids.Container) (*os.File, error) {
	file, err := os.Open(s.resultsPath(id))
	if !errors.Is(err, fs.ErrNotExist) {
		return file, err
	}
	hasExpired, err := s.results.HasExpired(app)
	if hasExpired {
		return nil, refusal.Gone.New("results_expired", "the results of %s have expired", app.ID)
	}
	return nil, err
}

func (s *Store) resultsPath(id ids.Container) string {
	return filepath.Join(s.results.Path(id.App()), id.String()+".tar")
}
