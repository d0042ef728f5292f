package service

import (
	"context"
	"io"
)

// Backups write consistent copies.
type Backups struct {
	Database func(io.Writer) error
	Full     func(io.Writer) error // with the logs and files
}

// GetBackup writes a copy of the database.
func (s *Service) GetBackup(ctx context.Context, by *Caller, to io.Writer) error {
	return s.backUp(ctx, by, "getBackup", s.Backups.Database, to)
}

// GetFullBackup writes the database with the logs and files.
func (s *Service) GetFullBackup(ctx context.Context, by *Caller, to io.Writer) error {
	return s.backUp(ctx, by, "getFullBackup", s.Backups.Full, to)
}

func (s *Service) backUp(ctx context.Context, by *Caller, operation string, write func(io.Writer) error, to io.Writer) error {
	if err := by.may(operation); err != nil {
		return err
	}
	err := s.audit(ctx, by, "backup.download", "database") // because that holds the keys
	// A server that cannot save is one that needs a backup. The log is then the only trace.
	s.Log.Info("backup taken", "user", by.User, "audited", err == nil)
	return write(to)
}
