package workspace

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"unicode"

	"github.com/bobbin-cluster/bobbin/clients/agent/collect"
	"github.com/bobbin-cluster/bobbin/clients/agent/spool"
	"github.com/bobbin-cluster/bobbin/clients/api"
)

const (
	maxLogFiles   = 256
	maxLogEntries = 4096
	maxLogName    = 1024
)

var errLogsLeftOut = fmt.Errorf("some log files were left out: a container has at most %d, with names of at most %d bytes", maxLogFiles, maxLogName)

// Push sends one chunk, and returns where its log now stands.
type Push func(api.OutputChunk) (api.LogPosition, error)

// LogFiles follows the files under one container's log directory.
type LogFiles struct {
	Container string
	Dir       string
	Owner     uint32

	logs map[string]*logFile
}

type logFile struct {
	info     fs.FileInfo // as last seen
	base     int64       // the offset in the log of the file's first byte
	next     int64       // what the server wants next
	unwanted bool
}

// Send pushes what the files have gained since the last call. It follows no link.
func (l *LogFiles) Send(push Push) error {
	root, err := os.OpenRoot(l.Dir)
	if err != nil {
		return nil //nolint:nilerr // without a directory there is nothing to send
	}
	defer root.Close()
	tree, entries, leftOut := collect.Tree{Root: root}, 0, error(nil)
	err = fs.WalkDir(tree, ".", func(path string, entry fs.DirEntry, err error) error {
		if entries++; entries > maxLogEntries {
			return errLogsLeftOut
		}
		if err != nil || !entry.Type().IsRegular() {
			return nil //nolint:nilerr // the container may change its files at any time
		}
		if err := l.sendFile(tree, path, push); !errors.Is(err, errLogsLeftOut) {
			return err
		}
		leftOut = errLogsLeftOut
		return nil
	})
	return errors.Join(err, leftOut)
}

func (l *LogFiles) sendFile(tree collect.Tree, path string, push Push) error {
	name := "files/" + strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return unicode.ReplacementChar
		}
		return r
	}, path)
	log := l.logs[name]
	if log == nil {
		if len(l.logs) == maxLogFiles || len(name) > maxLogName {
			return errLogsLeftOut
		}
		if l.logs == nil {
			l.logs = map[string]*logFile{}
		}
		log = &logFile{}
		l.logs[name] = log
	}
	file, err := tree.OpenFile(path)
	if err != nil {
		return nil //nolint:nilerr // it has just been removed
	}
	defer file.Close()
	// Another account's file can only be a hard link, made to have the agent read it.
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() || Owner(info) != l.Owner {
		return nil //nolint:nilerr // it is not a log
	}
	if log.info != nil && (!os.SameFile(log.info, info) || info.Size() < log.info.Size()) {
		log.base = log.next // it was rotated or truncated, and the log goes on with what it holds now
	}
	log.info = info
	return log.send(file, api.OutputChunk{ContainerID: l.Container, Name: name}, push)
}

// send leaves out the middle of a large backlog, which the server would not keep.
func (log *logFile) send(file *os.File, chunk api.OutputChunk, push Push) error {
	for end := log.base + log.info.Size(); log.next < end && !log.unwanted; {
		chunk.Offset = max(log.next, log.base)
		if log.next >= spool.KeptBytes {
			chunk.Offset = max(chunk.Offset, end-spool.KeptBytes)
		}
		chunk.Skip, chunk.Data = chunk.Offset > log.next, make([]byte, min(end-chunk.Offset, spool.ChunkBytes))
		if _, err := file.ReadAt(chunk.Data, chunk.Offset-log.base); errors.Is(err, io.EOF) {
			return nil // it has just been truncated
		} else if err != nil {
			return err
		}
		position, err := push(chunk)
		if err != nil {
			return err
		}
		if log.next, log.unwanted = position.Next, position.Closed; log.next > end {
			log.base, end = log.next, log.next+log.info.Size() // an earlier agent sent more than it holds, so it was rotated
		}
	}
	return nil
}
