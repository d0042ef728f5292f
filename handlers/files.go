package handlers

import (
	"context"
	"net/http"
	"os"
	"slices"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/service"
	"github.com/bobbin-cluster/bobbin/handlers/contract"
)

// checkUploadSize spares the caller sending a file whose stated length is already too much.
func (s *Server) checkUploadSize(op *contract.Operation, r *http.Request) error {
	if !slices.Contains([]string{"uploadFile", "uploadFilePiece", "uploadResults", "uploadResultsPiece"}, op.ID) {
		return nil
	}
	return s.Service.CheckUploadSize(r.ContentLength)
}

// UploadFile saves a file for the caller's launches.
func (s *Server) UploadFile(ctx context.Context, r UploadFileRequestObject) (UploadFileResponseObject, error) {
	return UploadFile204Response{}, s.Service.UploadFile(ctx, caller(ctx), r.Sha256, service.Whole(r.Body))
}

// UploadFilePiece takes a piece of a file for the caller's launches.
func (s *Server) UploadFilePiece(ctx context.Context, r UploadFilePieceRequestObject) (UploadFilePieceResponseObject, error) {
	piece := service.Piece{Upload: r.Params.Upload, Offset: r.Params.Offset, Last: api.OrZero(r.Params.Last), Content: r.Body}
	return UploadFilePiece204Response{}, s.Service.UploadFile(ctx, caller(ctx), r.Sha256, piece)
}

// TouchFile checks that the caller has uploaded a file, and keeps it longer.
func (s *Server) TouchFile(ctx context.Context, r TouchFileRequestObject) (TouchFileResponseObject, error) {
	return TouchFile204Response{}, s.Service.TouchFile(ctx, caller(ctx), r.Sha256)
}

// DownloadFile sends an upload to its owner, or to a node that has to start a container with it.
func (s *Server) DownloadFile(ctx context.Context, r DownloadFileRequestObject) (DownloadFileResponseObject, error) {
	container, err := parseOptional(r.Params.Container, ids.ParseContainer)
	if err != nil {
		return nil, err
	}
	file, err := s.Service.DownloadFile(ctx, caller(ctx), r.Sha256, container)
	if err != nil {
		return nil, err
	}
	size, err := sizeOrClose(file)
	return DownloadFile200ApplicationOctetStreamResponse{Body: file, ContentLength: size}, err
}

// UploadResults saves the files that a node has collected from a container.
func (s *Server) UploadResults(ctx context.Context, r UploadResultsRequestObject) (UploadResultsResponseObject, error) {
	return UploadResults204Response{}, s.uploadResults(ctx, r.ID, service.Whole(r.Body), "")
}

// UploadResultsPiece takes a piece of the files that a node has collected from a container.
func (s *Server) UploadResultsPiece(ctx context.Context, r UploadResultsPieceRequestObject) (UploadResultsPieceResponseObject, error) {
	piece := service.Piece{Upload: r.Params.Upload, Offset: r.Params.Offset, Last: r.Params.Sha256 != nil, Content: r.Body}
	return UploadResultsPiece204Response{}, s.uploadResults(ctx, r.ID, piece, api.OrZero(r.Params.Sha256))
}

func (s *Server) uploadResults(ctx context.Context, container api.ContainerID, piece service.Piece, hash string) error {
	id, err := ids.ParseContainer(container)
	if err != nil {
		return err
	}
	return s.Service.UploadResults(ctx, caller(ctx), id, piece, hash)
}

// DownloadResults sends a container's result files.
func (s *Server) DownloadResults(ctx context.Context, r DownloadResultsRequestObject) (DownloadResultsResponseObject, error) {
	file, err := byID(ctx, ids.ParseContainer, r.ID, s.Service.DownloadResults)
	if file == nil {
		return DownloadResults204Response{}, err
	}
	size, err := sizeOrClose(file)
	return DownloadResults200ApplicationXTarResponse{Body: file, ContentLength: size}, err
}

// DownloadTaskResults sends the result files of a task's last try.
func (s *Server) DownloadTaskResults(ctx context.Context, r DownloadTaskResultsRequestObject) (DownloadTaskResultsResponseObject, error) {
	file, err := byID(ctx, ids.ParseApp, r.ID, func(ctx context.Context, by *service.Caller, id ids.App) (*os.File, error) {
		return s.Service.DownloadTaskResults(ctx, by, id, r.Task)
	})
	if file == nil {
		return DownloadTaskResults204Response{}, err
	}
	size, err := sizeOrClose(file)
	return DownloadTaskResults200ApplicationXTarResponse{Body: file, ContentLength: size}, err
}

func sizeOrClose(file *os.File) (int64, error) {
	info, err := file.Stat()
	if err != nil {
		_ = file.Close()
		return 0, err
	}
	return info.Size(), nil
}
