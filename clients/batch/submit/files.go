package submit

import (
	"archive/tar"
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"slices"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/archive"
	"github.com/bobbin-cluster/bobbin/clients/batch"
	"github.com/bobbin-cluster/bobbin/clients/client"
	"github.com/bobbin-cluster/bobbin/clients/parallel"
	"github.com/bobbin-cluster/bobbin/clients/pieces"
	"github.com/bobbin-cluster/bobbin/clients/scratch"
)

const parallelUploads = 4

// upload is content that the server may lack.
type upload struct {
	name string // for messages
	file *os.File
	size int64
	hash api.SHA256
}

// Close releases the draft's files.
func (d *Draft) Close() {
	for _, u := range d.uploads {
		u.file.Close()
	}
	if d.image != nil {
		d.image.Close()
	}
}

// add takes over an open file, and returns the hash of its content.
func (d *Draft) add(name string, file *os.File) (api.SHA256, error) {
	hash := sha256.New()
	size, err := io.Copy(hash, io.NewSectionReader(file, 0, math.MaxInt64))
	u := upload{name, file, size, hex.EncodeToString(hash.Sum(nil))}
	d.uploads = append(d.uploads, u)
	return u.hash, err
}

// addWritten adds what write produces.
func (d *Draft) addWritten(name string, write func(io.Writer) error) (api.SHA256, error) {
	file, err := scratch.File(os.TempDir())
	if err != nil {
		return "", err
	}
	if err := write(file); err != nil {
		return "", errors.Join(err, file.Close())
	}
	return d.add(name, file)
}

func (d *Draft) ship(spec *batch.Spec) ([]api.File, error) {
	var files []api.File
	sources := map[string]string{}
	for i, path := range slices.Concat(spec.Archives, spec.Files) {
		isArchive := i < len(spec.Archives)
		file, err := d.shipOne(path, isArchive)
		if err != nil {
			return nil, fmt.Errorf("cannot ship %s: %w", path, err)
		}
		if other, taken := sources[file.Path]; taken && file.Path != "." {
			if filepath.Clean(other) == filepath.Clean(path) {
				continue
			}
			return nil, fmt.Errorf("%s and %s would both be %s in the task's directory: rename one", other, path, file.Path)
		}
		sources[file.Path] = path
		files = append(files, file)
	}
	return d.share(spec, files)
}

// shipOne keeps a path below the current directory, so that the command that works here works there.
// Any other arrives under its last name, and an archive is unpacked in the task's directory.
func (d *Draft) shipOne(path string, isArchive bool) (api.File, error) {
	shipped := api.File{Path: filepath.ToSlash(filepath.Clean(path))}
	if !filepath.IsLocal(shipped.Path) {
		absolute, err := filepath.Abs(path)
		if err != nil {
			return shipped, err
		}
		shipped.Path = filepath.Base(absolute)
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return shipped, errors.Unwrap(err)
	case !batch.IsText(shipped.Path):
		return shipped, errors.New("its name is not UTF-8 text")
	case info.IsDir():
		shipped.Unpack = true
		shipped.Sha256, err = d.addWritten(path, func(to io.Writer) error { return pack(to, path) })
		return shipped, err
	case !info.Mode().IsRegular():
		return shipped, errors.New("it is not a file or a directory")
	case isArchive:
		shipped = api.File{Path: ".", Unpack: true}
	default:
		shipped.Mode = int(info.Mode().Perm())
	}
	file, err := os.Open(path)
	if err != nil {
		return shipped, errors.Unwrap(err)
	}
	if shipped.Sha256, err = d.add(path, file); err == nil && isArchive {
		err = archive.Check(file, info.Size())
	}
	return shipped, err
}

// pack gives the same bytes for as long as the directory does not change.
func pack(to io.Writer, dir string) error {
	tree := os.DirFS(dir)
	// This names what tar would refuse without a name.
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 {
			return fmt.Errorf("%s is a socket, pipe or device: move it away, or ship the other files by name", filepath.Join(dir, name))
		}
		return err
	})
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(to)
	packed := tar.NewWriter(buffered)
	if err := packed.AddFS(tree); err != nil {
		return err
	}
	return errors.Join(packed.Close(), buffered.Flush())
}

// Upload sends the files that the server does not have yet.
func (d *Draft) Upload(ctx context.Context, c *client.Client) error {
	return parallel.Each(ctx, parallelUploads, d.uploads, func(ctx context.Context, _ int, u upload) error {
		if err := u.ensure(ctx, c); err != nil {
			return fmt.Errorf("uploading %s: %w", u.name, err)
		}
		return nil
	})
}

// ensure sends the content unless the server has it.
func (u upload) ensure(ctx context.Context, c *client.Client) error {
	retry := func(call func() error) error { return client.Repeat(ctx, patience, call) }
	put := func(piece pieces.Piece) error {
		params := &api.UploadFilePieceParams{Upload: piece.Upload, Offset: piece.Offset, Last: &piece.Last}
		return client.Done(c.UploadFilePieceWithBody(ctx, u.hash, params, "application/octet-stream", piece.Content, client.WithLength(piece.Content.Size())))
	}
	for {
		if err := retry(func() error { return client.Done(c.TouchFile(ctx, u.hash)) }); client.Status(err) != http.StatusNotFound {
			return err
		}
		if err := pieces.NewSender(put, retry).Send(u.file, u.size, true); !pieces.MustStartAgain(err) {
			return err
		}
	}
}
