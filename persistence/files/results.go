package files

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/google/renameio/v2"

	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/protocol"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/refusal"
	"github.com/bobbin-cluster/bobbin/core/service"
	"github.com/bobbin-cluster/bobbin/persistence/disk"
)

const archiveSuffix = ".tar"

// SaveResults takes a piece of a container's archive, and saves the whole in place of any earlier one.
// The whole must match the hash, if one is given.
func (s *Store) SaveResults(of protocol.StartOrder, piece service.Piece, hash string) error {
	if of.Task != nil && piece.Offset == 0 {
		if err := s.linkTask(of.ID, *of.Task); err != nil { // first, so that the archive's sync covers it
			return s.noteFullDisk(disk.Explain(err))
		}
	}
	return s.receive(of.User, s.resultsPath(of.ID), piece, hash)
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
	container, err := s.history.Container(id)
	if err != nil && !refusal.NotFound.Is(err) {
		return nil, err
	}
	file, openErr := s.openResults(app, s.resultsPath(id), container.Exit.ResultsSHA256 != "")
	if file == nil {
		return nil, cmp.Or(openErr, err)
	}
	return file, nil
}

// TaskResults is Results for a task's last try.
func (s *Store) TaskResults(app *record.App, task int) (*os.File, error) {
	tasks, err := s.history.Tasks(app.ID)
	if err != nil || tasks.WithResults != nil && !tasks.WithResults.Has(task) {
		return nil, err
	}
	path := s.taskPath(app.ID, task)
	if err := s.mirror.SyncLink(path); err != nil {
		return nil, err
	}
	if archive, err := os.Readlink(path); err == nil {
		path = filepath.Join(filepath.Dir(path), archive)
	}
	return s.openResults(app, path, tasks.WithResults != nil)
}

// openResults refuses if there is no archive where a node has stated one.
func (s *Store) openResults(app *record.App, path string, isStated bool) (*os.File, error) {
	if err := s.mirror.RecoverFile(path); err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return file, err
	}
	s.mu.Lock()
	delete(s.archives, filepath.Dir(path)) // it may have vanished since they were counted
	s.mu.Unlock()
	hasExpired, err := s.results.HasExpired(app)
	if hasExpired {
		return nil, refusal.Gone.New("results_expired", "the results of %s have expired", app.ID)
	}
	if isStated && err == nil {
		return nil, refusal.Gone.New("results_missing", "the node had results to upload, and the server does not have them")
	}
	return nil, err
}

func (s *Store) resultsPath(id ids.Container) string {
	return filepath.Join(s.results.Path(id.App()), id.String()+archiveSuffix)
}

func (s *Store) taskPath(app ids.App, task int) string {
	return filepath.Join(s.results.Path(app), "task-"+strconv.Itoa(task))
}
