package collect

import (
	"io/fs"
	"os"
	"syscall"
)

// Tree reads a directory that a container has filled. No link leads out of it, and no named pipe holds its reader up.
type Tree struct{ Root *os.Root }

// Open makes a tree an [fs.FS].
func (t Tree) Open(name string) (fs.File, error) { return t.OpenFile(name) }

// Stat follows links, and opens nothing.
func (t Tree) Stat(name string) (fs.FileInfo, error) { return t.Root.Stat(name) }

// OpenFile opens for reading.
func (t Tree) OpenFile(name string) (*os.File, error) {
	return t.Root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
}
