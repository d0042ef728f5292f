package workspace

import (
	"crypto/sha256"
	"encoding/base32"
	"os"
	"path/filepath"
	"strings"
)

// Programs put sockets below TMPDIR, and a socket's whole path may be only about 100 bytes long. So
// containers reach their temporary directories, which stay on the root's disk, through a short link to the root.
// It lies in the first of these that the agent can write to.
var shortcutDirs = []string{"/run", "/tmp", "/var/tmp"}

const tempPrefix = "tmp-"

// abbreviate returns a short name that stands for text.
func abbreviate(text string) string {
	const letters = 10
	sum := sha256.Sum256([]byte(text))
	return strings.ToLower(base32.StdEncoding.EncodeToString(sum[:])[:letters])
}

func (r Root) shortcuts() []string {
	links := make([]string, len(shortcutDirs))
	for i, dir := range shortcutDirs {
		links[i] = dir + "/bobbin-" + abbreviate(r.Path)
	}
	return links
}

// isShortcut is false for what another account has put in a link's place.
func (r Root) isShortcut(link string) bool {
	if info, err := os.Lstat(link); err != nil || Owner(info) != uint32(os.Geteuid()) {
		return false
	}
	target, err := os.Readlink(link)
	return err == nil && target == r.Path
}

// ShortTemp returns a short path to a container's temporary directory, or the long one if no link can be made.
// It looks at the link each time, since a cleaner of temporary files may have removed it.
func (r Root) ShortTemp(d Dirs) string {
	for _, link := range r.shortcuts() {
		if r.isShortcut(link) || os.Symlink(r.Path, link) == nil || r.isShortcut(link) {
			return filepath.Join(link, filepath.Base(d.Temp))
		}
	}
	return d.Temp
}
