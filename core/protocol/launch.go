package protocol

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/refusal"
)

// maxLaunchBytes is about what Linux lets one command and its environment hold.
const maxLaunchBytes = 2 << 20

// CheckLaunch refuses a launch that no node could start. A nil one passes.
func CheckLaunch(l *record.Launch, whose string) error {
	if l == nil {
		return nil
	}
	if size := LaunchBytes(l); size > maxLaunchBytes {
		return refusal.TooLarge.New("launch_too_large",
			"the launch of %s holds %d bytes, and the limit is %d: ship large inputs as files", whose, size, maxLaunchBytes)
	}
	if fault := launchFault(l); fault != "" {
		return refusal.Invalid.New("bad_launch", "the launch of %s %s", whose, fault)
	}
	return nil
}

// Needing returns the request, limited to the nodes that understand the launch, which may be nil.
func Needing(request record.Request, l *record.Launch) record.Request {
	if l != nil && len(l.Features) > 0 {
		request.Placement.Features = slices.Compact(slices.Sorted(slices.Values(slices.Concat(request.Placement.Features, l.Features))))
	}
	return request
}

// launchFault says what is wrong with a launch, without quoting any argument or value.
func launchFault(l *record.Launch) string {
	hasNUL := func(text string) bool { return strings.ContainsRune(text, 0) }
	switch {
	case len(l.Command) == 0 || l.Command[0] == "":
		return "names no program"
	case slices.ContainsFunc(l.Command, hasNUL):
		return "has a NUL byte in its command"
	case l.Dir != "" && (!path.IsAbs(l.Dir) || hasNUL(l.Dir)):
		return fmt.Sprintf("has the directory %q, which is not an absolute path", l.Dir)
	}
	if !isEnvironment(l.Env) || l.Image != nil && !isEnvironment(l.Image.Env) {
		return "has an environment variable with no name, an equals sign in its name, or a NUL byte"
	}
	for _, file := range l.Files {
		if !filepath.IsLocal(file.Path) || hasNUL(file.Path) {
			return fmt.Sprintf("puts a file at %q, which is not inside the container's directory", file.Path)
		}
	}
	return ""
}

func isEnvironment(env map[string]string) bool {
	for name, value := range env {
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.ContainsRune(value, 0) {
			return false
		}
	}
	return true
}

func imageBytes(image *record.Image) int {
	if image == nil {
		return 0
	}
	size := len(image.Name)
	for _, layer := range image.Layers {
		size += len(layer)
	}
	for name, value := range image.Env {
		size += len(name) + len(value) + 2
	}
	for _, mount := range image.Mounts {
		size += len(mount.Source) + len(mount.Target)
	}
	return size
}

// LaunchBytes adds up the text of a launch.
func LaunchBytes(l *record.Launch) int {
	size := len(l.Dir) + imageBytes(l.Image)
	for _, text := range l.Command {
		size += len(text) + 1
	}
	for _, text := range l.Collect {
		size += len(text) + 1
	}
	for name, value := range l.Env {
		size += len(name) + len(value) + 2
	}
	for _, file := range l.Files {
		size += len(file.Path) + len(file.SHA256)
	}
	return size
}
