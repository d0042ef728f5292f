package mirror

import (
	"errors"
	"io/fs"
	"net/http"
	"os"

	"github.com/bobbin-cluster/bobbin/persistence/disk"
)

// ShareFile returns once a majority of the servers has the file.
func (m *Mirror) ShareFile(path string) error {
	_, err := onMajority(m, func(p *peer) (any, error) { return nil, m.sendFile(p, m.itemAt(path)) })
	return err
}

func (m *Mirror) sendFile(p *peer, item string) error {
	file, info, err := disk.Open(m.keeper.path(item))
	if err != nil {
		return err
	}
	defer file.Close()
	o := order{Item: item, Size: info.Size(), Modified: info.ModTime()}
	if err := m.tell(p, "touch", o, nil); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return m.tell(p, "put", o, file)
}

// Remove returns once a majority of the servers lacks a file or directory. The others lose it at their next repair.
func (m *Mirror) Remove(path string) error {
	_, err := onMajority(m, func(p *peer) (any, error) {
		return nil, disk.IgnoreMissing(m.tell(p, "remove", order{Item: m.itemAt(path)}, nil))
	})
	return err
}

// RecoverFile fetches a file that this server lacks, if it was ever shared.
func (m *Mirror) RecoverFile(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	item := m.itemAt(path)
	holders, err := onMajority(m, func(p *peer) (bool, error) {
		err := m.tell(p, "read", order{Item: item}, nil)
		return err == nil, disk.IgnoreMissing(err)
	})
	for p, hasIt := range holders {
		if hasIt {
			return unavailable(m.fetchFile(p, item))
		}
	}
	return err
}

// Recoverable returns the names of a directory's files on the peers that this term has yet to take everything from.
func (m *Mirror) Recoverable(dir string) (names []string, err error) {
	listings, err := onMajority(m, func(p *peer) (listing, error) {
		if p.isTakenFrom.Load() {
			return listing{}, nil
		}
		return ask[listing](m, p, "list", order{Item: m.itemAt(dir)})
	})
	for _, theirs := range listings {
		names = append(names, theirs.names()...)
	}
	return names, err
}

func (m *Mirror) fetchFile(p *peer, item string) error {
	reply, err := m.call(p, "read", order{Item: item}, nil)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	modified, err := http.ParseTime(reply.Header.Get("Last-Modified"))
	if err != nil {
		return err
	}
	return m.keeper.put(m.keeper.path(item), reply.Body, modified)
}
