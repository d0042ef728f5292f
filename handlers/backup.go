package handlers

import (
	"context"
	"net/http"

	"github.com/bobbin-cluster/bobbin/core/cluster"
	"github.com/bobbin-cluster/bobbin/handlers/auth"
)

// GetBackup sends a consistent copy of the database.
func (s *Server) GetBackup(ctx context.Context, _ GetBackupRequestObject) (GetBackupResponseObject, error) {
	by := auth.From(ctx).Caller()
	err := s.Engine.Do(ctx, func(state *cluster.State) error {
		state.NoteBackup(by)
		return nil
	})
	// A server that cannot save is one that needs a backup. The log is then the only trace.
	s.Log.Info("backup taken", "user", by.User, "audited", err == nil)
	return writtenReply(func(w http.ResponseWriter) error {
		w.Header().Set("Content-Type", "application/octet-stream")
		return s.Backup(w)
	}), nil
}
