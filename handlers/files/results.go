package files

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/google/renameio/v2"

	"github.com/bobbin-cluster/bobbin/core/disk"
	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/refusal"
)

// SaveResults saves a container's archive, in place of any earlier one. The task may be nil.
func (s *Store) SaveResults(id ids.Container, task *int, archive io.Reader) error {
	if task != nil {
		if err := s.linkTask(id, *task); err != nil { // first, so that the archive's sync covers it
			return disk.Explain(err)
		}
	}
	return s.receive(s.resultsPath(id), "the results of "+id.App().String(), archive, func() error { return nil })
}

// linkTask names a container's archive after its task, since results can outlast the history that says whose they are.
func (s *Store) linkTask(id ids.Container, task int) error {
	if err := os.MkdirAll(s.results.Path(id.App()), 0o700); err != nil {
		return err
	}
	link := s.taskPath(id.App(), task)
	if err := renameio.Symlink(filepath.Base(s.resultsPath(id)), link); err != nil {
		return err
	}
	return s.mirror.SyncLink(link)
}

// Results opens a container's archive, which the caller must close. It is nil if nothing was collected.
func (s *Store) Results(app *record.App, id ids.Container) (*os.File, error) {
	return s.openResults(app, s.resultsPath(id))
}

// TaskResults is Results for the last container that handed in any for the task.
func (s *Store) TaskResults(app *record.App, task int) (*os.File, error) {
	path := s.taskPath(app.ID, task)
	if err := s.mirror.SyncLink(path); err != nil {
		return nil, err
	}
	if archive, err := os.Readlink(path); err == nil {
		path = filepath.Join(filepath.Dir(path), archive)
	}
	return s.openResults(app, path)
}

func (s *Store) openResults(app *record.App, path string) (*os.File, error) {
	if err := s.mirror.RecoverFile(path); err != nil {
		return nil, err
	}
	file, err := os.Open(path)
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

func (s *Store) taskPath(app ids.App, task int) string {
	return filepath.Join(s.results.Path(app), "task-"+strconv.Itoa(task))
}
