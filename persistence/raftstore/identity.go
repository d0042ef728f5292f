package raftstore

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/hashicorp/raft"

	"github.com/bobbin-cluster/bobbin/persistence/boltstore"
	"github.com/bobbin-cluster/bobbin/persistence/disk"
)

// DirName is the directory, in a server's data directory, of all that ties it to other servers.
const DirName = "raft"

// Identity is a server's standing in its cluster.
type Identity struct {
	ID      string `json:"id"`
	Address string `json:"address"`
	// Trust is the certificate and key, in PEM, by which the cluster's servers know each other.
	Trust string `json:"trust"`
}

// cluster is named after its certificate, which is made once, when it is founded.
func (i Identity) cluster() boltstore.ClusterID {
	sum := sha256.Sum256([]byte(i.Trust))
	return boltstore.ClusterID(order.Uint64(sum[:]))
}

// NewID returns an id that no server has had, so that an empty server is never taken for one that has voted.
func NewID() string {
	const maxHost, suffix = 40, 5
	host, _ := os.Hostname()
	host, _, _ = strings.Cut(cmp.Or(host, "server"), ".")
	return strings.ToLower(host[:min(len(host), maxHost)] + "-" + rand.Text()[:suffix])
}

func identityPath(dataDir string) string { return filepath.Join(dataDir, DirName, "identity.json") }

// IsMember reports whether a data directory is that of a server with peers.
func IsMember(dataDir string) bool {
	_, err := os.Stat(identityPath(dataDir))
	return err == nil
}

// CheckAlone refuses a member's database to a server that has no identity. It would lead a second cluster, with the first one's work.
func CheckAlone(db *boltstore.Store, dataDir string) error {
	isReplica, err := db.IsReplica()
	if err != nil || !isReplica {
		return err
	}
	return fmt.Errorf("the database in %s is that of one of several servers, but %s is missing, and alone it would run the cluster's work "+
		"a second time: %s. Only if there is no other server, run `bobbin servers recover --data %[1]s`", dataDir, identityPath(dataDir), joinAgain)
}

// ReadIdentity returns the saved identity, which is zero for a single server.
func ReadIdentity(dataDir string) (identity Identity, err error) {
	text, err := os.ReadFile(identityPath(dataDir))
	if err == nil {
		err = json.Unmarshal(text, &identity)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Identity{}, fmt.Errorf("cannot read %s: %w", identityPath(dataDir), err)
	}
	return identity, nil
}

// Save makes the data directory that of a new member.
func (i Identity) Save(dataDir string) error {
	text, err := json.Marshal(i)
	if err != nil {
		return err
	}
	dir := filepath.Join(dataDir, DirName)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if err := createLog(dataDir); err != nil {
		return err
	}
	if err := renameio.WriteFile(identityPath(dataDir), text, 0o600, renameio.WithTempDir(dir)); err != nil {
		return err
	}
	return disk.SyncParents(identityPath(dataDir))
}

// Found makes a single server, with all its data, the only member of a new cluster.
func Found(dataDir, address string) (identity Identity, err error) {
	identity = Identity{ID: NewID(), Address: address}
	if identity.Trust, err = newTrust(); err != nil {
		return identity, err
	}
	r, err := openReplica(dataDir)
	if err != nil {
		return identity, err
	}
	defer func() { err = errors.Join(err, r.close()) }()
	// The log begins behind a snapshot, so whoever joins is sent the database.
	index, err := r.db.Load().Found(identity.cluster())
	if err != nil {
		return identity, err
	}
	alone := raft.Configuration{Servers: []raft.Server{{ID: raft.ServerID(identity.ID), Address: raft.ServerAddress(address)}}}
	_, addresses := raft.NewInmemTransport("") // it only spells the address
	sink, err := r.snapshots.Create(raft.SnapshotVersionMax, index, 1, alone, index, addresses)
	if err != nil {
		return identity, err
	}
	if err := mark(index).Persist(sink); err != nil {
		return identity, err
	}
	return identity, identity.Save(dataDir)
}

// Detach makes a stopped member a single server, with every write that reached its log.
// What tied it to the others is moved into the directory aside.
func Detach(dataDir, aside string) (err error) {
	if !IsMember(dataDir) {
		return detachDatabase(dataDir, aside)
	}
	r, err := openReplica(dataDir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.close()) }()
	identity, err := ReadIdentity(dataDir)
	if err != nil {
		return err
	}
	isOwn, err := r.db.Load().Claim(identity.cluster())
	if isOwn && err == nil { // the log says nothing of any other database
		err = r.applyLog(dataDir)
	}
	if err != nil {
		return err
	}
	return Leave(r.db.Load(), dataDir, aside)
}

// detachDatabase is Detach for a member that has lost its identity.
func detachDatabase(dataDir, aside string) (err error) {
	errAlone := fmt.Errorf("%s is not the data directory of a server with peers, so there is nothing to recover", dataDir)
	path := filepath.Join(dataDir, boltstore.FileName)
	if _, err := os.Stat(path); err != nil {
		return cmp.Or(disk.IgnoreMissing(err), errAlone)
	}
	db, err := boltstore.Open(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	if isReplica, err := db.IsReplica(); err != nil || !isReplica {
		return cmp.Or(err, errAlone)
	}
	return Leave(db, dataDir, aside)
}

// Leave makes a stopped server's database a single server's, and moves what tied it to others, if anything, into the directory aside.
func Leave(db *boltstore.Store, dataDir, aside string) error {
	if err := db.Leave(); err != nil {
		return err
	}
	return cmp.Or(disk.Move(DirName, dataDir, aside), disk.Sync(dataDir))
}

func (r *replica) applyLog(dataDir string) error {
	log, err := openLog(dataDir)
	if err != nil {
		return err
	}
	defer log.Close()
	first, firstErr := log.FirstIndex()
	last, lastErr := log.LastIndex()
	list, listErr := r.snapshots.List()
	if err := cmp.Or(firstErr, lastErr, listErr); err != nil {
		return err
	}
	if len(list) == 0 {
		return fmt.Errorf("the server in %s never received the cluster's data: choose another", dataDir)
	}
	for index := max(first, r.applied+1, list[0].Index+1); index <= last; index++ {
		var entry raft.Log
		if err := log.GetLog(index, &entry); err != nil {
			return fmt.Errorf("entry %d of the log in %s: %w", index, dataDir, err)
		}
		if entry.Type == raft.LogCommand {
			r.Apply(&entry)
		}
	}
	return context.Cause(r.failed)
}
