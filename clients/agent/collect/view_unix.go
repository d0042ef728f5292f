//go:build unix

package collect

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"
)

// NewView prepares a view of dir in home, for an account with these ids. It takes no longer for a large directory.
// There is no view of a directory that cannot be entered.
func NewView(home, dir string, uid uint32, gids []uint32) (*View, error) {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, nil
	}
	info, err := os.Stat(dir + "/.")
	if err != nil {
		return nil, nil
	}
	v := &View{Real: dir, Home: home, Made: time.Now(), PrefersCopy: uid != 0 && sharesEntries(dir, uid, gids)}
	return v, errors.Join(os.MkdirAll(v.Upper(), 0o700), os.Chmod(v.Upper(), info.Mode().Perm()|0o700))
}

// sharesEntries looks among a tree's first entries for one that the account may write to, and that
// belongs to another or to a foreign group. An overlay with the account's rights cannot take that in.
func sharesEntries(top string, uid uint32, gids []uint32) bool {
	const sample = 200
	dirs := []string{top}
	for seen := 0; len(dirs) > 0 && seen < sample; dirs = dirs[1:] {
		dir, err := os.Open(dirs[0])
		if err != nil {
			continue
		}
		entries, _ := dir.Readdir(sample - seen)
		_ = dir.Close() // it was only read
		seen += len(entries)
		for _, info := range entries {
			stat := info.Sys().(*syscall.Stat_t)
			isOwner, isMember := stat.Uid == uid, slices.Contains(gids, stat.Gid)
			isWritable := isOwner || isMember && info.Mode()&0o020 != 0 || info.Mode()&0o002 != 0
			if isWritable && (!isOwner || !isMember) && info.Mode().Type() != fs.ModeSymlink {
				return true
			}
			if info.IsDir() {
				dirs = append(dirs, filepath.Join(dirs[0], info.Name()))
			}
		}
	}
	return false
}
