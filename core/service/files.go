package service

import (
	"context"
	"crypto/rand"
	"io"
	"os"
	"slices"

	"github.com/bobbin-cluster/bobbin/core/cluster"
	"github.com/bobbin-cluster/bobbin/core/engine"
	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/protocol"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/refusal"
)

// Files keeps users' uploads and containers' results. The caller must close a file that it is given.
type Files interface {
	CheckSize(size int64) error
	IsDiskFull() bool
	Upload(user, hash string, piece Piece) error
	Touch(user, hash string) error
	Download(user, hash string) (*os.File, error)
	SaveResults(of protocol.StartOrder, piece Piece, hash string) error
	// Results and TaskResults return nil if nothing was collected.
	Results(app *record.App, id ids.Container) (*os.File, error)
	TaskResults(app *record.App, task int) (*os.File, error)
	// Lacks returns how many of the archives that an application's nodes have stated are missing.
	Lacks(app *record.App) (int, error)
	DiscardResults(app *record.App) error
	DiscardUploads(user string) error
}

// Piece is a part of a file. A piece may be repeated, and may overlap those before it.
type Piece struct {
	Upload  string // the name that the pieces of one file share
	Offset  int64
	Last    bool
	Content io.Reader
}

// Whole returns the only piece of a file.
func Whole(content io.Reader) Piece { return Piece{Upload: rand.Text(), Last: true, Content: content} }

// CheckUploadSize spares a caller sending a file whose stated length is already too much.
func (s *Service) CheckUploadSize(size int64) error { return s.Files.CheckSize(size) }

// FilesInUse tells the store which uploads live applications may still launch with.
func (s *Service) FilesInUse(ctx context.Context) (map[cluster.UserFile]bool, error) {
	return engine.Call(ctx, s.Engine, func(state *cluster.State) (map[cluster.UserFile]bool, error) { return state.FilesInUse(), nil })
}

// UploadFile takes a piece of a file for the caller's launches.
func (s *Service) UploadFile(ctx context.Context, by *Caller, hash string, piece Piece) error {
	if err := s.mayStill(ctx, by, "uploadFile"); err != nil {
		return err
	}
	return s.Files.Upload(by.User, hash, piece)
}

// TouchFile checks that the caller has uploaded a file, and keeps it longer.
func (s *Service) TouchFile(ctx context.Context, by *Caller, hash string) error {
	if err := s.mayStill(ctx, by, "touchFile"); err != nil {
		return err
	}
	return s.Files.Touch(by.User, hash)
}

// DownloadFile opens an upload for its owner, or for a node that has to start the container with it.
func (s *Service) DownloadFile(ctx context.Context, by *Caller, hash string, container *ids.Container) (*os.File, error) {
	switch err := s.mayStill(ctx, by, "downloadFile"); {
	case err != nil:
		return nil, err
	case by.Role != Node:
		return s.Files.Download(by.User, hash)
	case container == nil:
		return nil, invalid("a node must name in `container` the container that needs the file")
	}
	held, err := s.heldContainer(ctx, by, "downloadFile", *container)
	if err != nil {
		return nil, err
	}
	if !slices.Contains(held.Launch.Uploads(), hash) {
		return nil, refusal.Forbidden.New("not_in_launch", "the launch of %s does not name the file %s", container, hash)
	}
	return s.Files.Download(held.User, hash)
}

// UploadResults takes a piece of the files that a node has collected from a container. The whole must match the hash, if there is one.
func (s *Service) UploadResults(ctx context.Context, by *Caller, id ids.Container, piece Piece, hash string) error {
	held, err := s.heldContainer(ctx, by, "uploadResults", id)
	if err != nil {
		return err
	}
	return s.Files.SaveResults(held, piece, hash)
}

// DownloadResults opens a container's result files, which are nil if nothing was collected.
func (s *Service) DownloadResults(ctx context.Context, by *Caller, id ids.Container) (*os.File, error) {
	app, err := s.privateApp(ctx, by, "downloadResults", id.App())
	if err != nil {
		return nil, err
	}
	return s.Files.Results(&app, id)
}

// DownloadTaskResults is DownloadResults for a task's last try.
func (s *Service) DownloadTaskResults(ctx context.Context, by *Caller, id ids.App, task int) (*os.File, error) {
	app, err := s.privateApp(ctx, by, "downloadTaskResults", id)
	if err != nil {
		return nil, err
	}
	return s.Files.TaskResults(&app, task)
}

// heldContainer returns a container that the calling node holds.
func (s *Service) heldContainer(ctx context.Context, by *Caller, operation string, id ids.Container) (protocol.StartOrder, error) {
	return call(ctx, s, by, operation, func(state *cluster.State) (protocol.StartOrder, error) {
		return state.HeldOne(protocol.NodeSession{Name: by.Node, Session: by.Session}, id)
	})
}
