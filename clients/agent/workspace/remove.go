package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/moby/sys/mountinfo"
)

// Remove deletes all of the container's files.
func (d Dirs) Remove() error {
	_ = syscall.Unlink(d.Token)  // only a master has one
	_ = syscall.Unlink(d.uses()) // and only one with shared files this
	return errors.Join(RemoveAll(d.Own), RemoveAll(d.Logs), RemoveAll(d.Temp), RemoveAll(d.formerTemp()))
}

// formerTemp is the temporary directory of a container that an agent before the upgrade started.
func (d Dirs) formerTemp() string { return d.Own + ".tmp" }

// Remove deletes the root with all that is in it.
func (r Root) Remove() error {
	for _, link := range r.shortcuts() {
		if r.isShortcut(link) {
			_ = os.Remove(link) // a link to nothing does no harm
		}
	}
	return RemoveAll(r.Path)
}

// RemoveAll deletes a tree, even one with read-only directories. It follows no link, and
// refuses a tree with a mount in it, whose files are not the tree's.
func RemoveAll(dir string) error {
	if err := syscall.Rmdir(dir); err == nil || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if resolved, err := filepath.EvalSymlinks(filepath.Dir(dir)); err == nil {
		if mounts, _ := mountinfo.GetMounts(mountinfo.PrefixFilter(filepath.Join(resolved, filepath.Base(dir)))); len(mounts) > 0 {
			return fmt.Errorf("%s is kept, because %q is still mounted", dir, mounts[0].Mountpoint)
		}
	}
	if err := os.RemoveAll(dir); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	// Only an agent that is not root gets here, and it is the owner of all that its containers make.
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, private) // what matters is whether the removal then works
		}
		return nil
	})
	return os.RemoveAll(dir)
}

// Sweep removes the files of every container but these.
func (r Root) Sweep(keep []string) error {
	kept := map[string]bool{}
	for _, id := range keep {
		kept[id], kept[filepath.Base(r.Dirs(id).Temp)] = true, true
	}
	entries, err := os.ReadDir(r.Path)
	for _, entry := range entries {
		if name, _, _ := strings.Cut(entry.Name(), "."); !kept[name] && (strings.HasPrefix(name, "container_") || strings.HasPrefix(name, tempPrefix)) {
			err = errors.Join(err, RemoveAll(filepath.Join(r.Path, entry.Name())))
		}
	}
	return err
}
