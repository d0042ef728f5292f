package handlers

import (
	"context"
	"net/http"

	"github.com/bobbin-cluster/bobbin/handlers/auth"
)

// GetBackup sends a consistent copy of the database.
func (s *Server) GetBackup(ctx context.Context, _ GetBackupRequestObject) (GetBackupResponseObject, error) {
	// It holds the signing keys, so leave a trace, and one that a full disk cannot refuse.
	s.Log.Info("backup taken", "user", auth.From(ctx).User)
	return writtenReply(func(w http.ResponseWriter) error {
		w.Header().Set("Content-Type", "application/octet-stream")
		return s.Backup(w)
	}), nil
}
