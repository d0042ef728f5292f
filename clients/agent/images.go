package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/bobbin-cluster/bobbin/clients/agent/contain"
	"github.com/bobbin-cluster/bobbin/clients/agent/layers"
	"github.com/bobbin-cluster/bobbin/clients/agent/machine"
	"github.com/bobbin-cluster/bobbin/clients/agent/oci"
	"github.com/bobbin-cluster/bobbin/clients/agent/spawn"
	"github.com/bobbin-cluster/bobbin/clients/agent/supervisor"
	"github.com/bobbin-cluster/bobbin/clients/agent/workspace"
	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/client"
	"github.com/bobbin-cluster/bobbin/clients/parallel"
)

const (
	layersDir = "layers"
	// NoImages is the [Config.ImageRuntime] of a node that is to run none.
	NoImages       = "none"
	parallelLayers = 4
	readOnlySuffix = ":ro"
)

// images is what a node needs to run them. It does not change once the node is open.
type images struct {
	runtime string // empty if none works
	layers  *layers.Cache
}

func (c *Config) completeImages(defaults Config) error {
	c.ImageCacheMiB = cmp.Or(c.ImageCacheMiB, defaults.ImageCacheMiB)
	if c.CDIDirs == nil {
		c.CDIDirs = defaults.CDIDirs
	}
	if c.Ephemeral { // its one user is its operator
		c.ImageMounts = []string{"/"}
	}
	for _, path := range slices.Concat(c.ImageMounts, c.CDIDirs) {
		if !filepath.IsAbs(path) {
			return fmt.Errorf("--allow-mount and --cdi-dir take absolute paths, not %q", path)
		}
	}
	return nil
}

// openImages finds a runtime that works, and only then states that the node runs images.
func (n *node) openImages(ctx context.Context) (err error) {
	c := &n.config
	dir, root := cmp.Or(c.LayersDir, filepath.Join(c.DataDir, layersDir)), workspace.Root{Path: filepath.Join(c.DataDir, workDir)}
	n.images.layers, err = layers.Open(dir, layers.Options{
		MaxBytes: c.ImageCacheMiB * contain.MiB, InUse: root.UsedCopies,
		CheckRoom: func(bytes int64) error {
			const spareMiB = 16 // a node that is down to its minimum is unhealthy
			if machine.CheckDisk(dir, c.MinFreeDiskMiB+bytes/contain.MiB+spareMiB) != nil {
				return fmt.Errorf("the disk of %s has no room for it, beside the agent's --min-free-disk of %d MiB", dir, c.MinFreeDiskMiB)
			}
			return nil
		},
	})
	if err != nil || c.ImageRuntime == NoImages {
		return err
	}
	if n.images.runtime, err = c.findRuntime(ctx, dir); err == nil {
		n.server.registration.Features = append(n.server.registration.Features, c.imageFeatures()...)
		return nil
	}
	if c.ImageRuntime != "" {
		return fmt.Errorf("cannot run images: %w", err)
	}
	level := slog.LevelWarn
	if errors.Is(err, oci.ErrNotInstalled) {
		level = slog.LevelInfo
	}
	c.Log.Log(ctx, level, "this node cannot run images", "cause", err)
	return nil
}

func (c *Config) imageFeatures() api.Features {
	features := api.ImageFeatures(runtime.GOARCH)
	for _, allowed := range c.ImageMounts {
		features = append(features, api.MountFeature(strings.TrimSuffix(allowed, readOnlySuffix)))
	}
	return features
}

func (c *Config) findRuntime(ctx context.Context, dir string) (string, error) {
	names := []string{"runc", "crun"}
	if c.ImageRuntime != "" {
		names = []string{c.ImageRuntime}
	} else if os.Geteuid() != 0 { // only crun then lets a task keep its id
		slices.Reverse(names)
	}
	installed, err := oci.Installed(names...)
	if err != nil {
		return "", err
	}
	if c.Ephemeral && len(installed) == 1 { // its one user hears of a failure from the task
		return installed[0], nil
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	var failures []error
	for _, path := range installed {
		if err = oci.Try(ctx, path, dir, c.Executable, supervisor.Subcommand); err == nil {
			return path, nil
		}
		failures = append(failures, err)
	}
	return "", errors.Join(failures...)
}

// HasLayer reports whether the node has a user's layer, and so needs no upload of it.
func (a *Agent) HasLayer(user, hash string) bool { return a.layers.Has(user, hash) }

// stageImage gives the task its image, with every layer on this node.
func (n *node) stageImage(ctx context.Context, order api.StartOrder, dirs workspace.Dirs, task *supervisor.Task) (err error) {
	wanted, command := order.Launch.Image, &task.Command
	if n.images.runtime == "" {
		return errors.New("this node cannot run images")
	}
	image := &spawn.Image{Runtime: n.images.runtime, Mounts: n.usualMounts(command.Argv, dirs), CDIDirs: n.config.CDIDirs}
	if image.Devices, err = n.cards.CDINames(order.Gpus); err != nil {
		return err
	}
	for _, mount := range wanted.Mounts {
		allowed, err := n.config.allowMount(mount)
		if err != nil {
			return err
		}
		image.Mounts = append(image.Mounts, allowed)
	}
	if view := command.View; view != nil { // an overlay must be mounted with the user's rights alone, which a runtime's are not
		copied, err := n.errands.CopyView(ctx, command.Account, view)
		if err != nil {
			return fmt.Errorf("cannot copy %.200q, as --collect needs in an image: %w. Ship what the task needs with --file, or leave out --collect", view.Real, err)
		}
		image.Mounts, command.View = append(image.Mounts, spawn.Mount{Source: copied, Target: command.Dir}), nil
	}
	command.Image = image
	image.Layers, err = n.fetchLayers(ctx, order, dirs)
	return err
}

// usualMounts shows what a container has without an image: its directories, with its token and shared files, and bobbin if it runs that.
func (n *node) usualMounts(argv []string, dirs workspace.Dirs) []spawn.Mount {
	root := filepath.Dir(dirs.Own)
	mounts := []spawn.Mount{{Source: dirs.Temp, Target: "/tmp"}, {Source: dirs.Temp, Target: "/var/tmp"}, {Source: root, Target: root}}
	if own := n.config.Executable; slices.ContainsFunc(argv, func(arg string) bool { return strings.Contains(arg, own) }) {
		mounts = append(mounts, spawn.Mount{Source: own, Target: own, ReadOnly: true})
	}
	return mounts
}

// allowMount goes by the closest of the paths that the operator allows.
func (c *Config) allowMount(wanted api.Mount) (spawn.Mount, error) {
	mount := spawn.Mount{Source: filepath.Clean(wanted.Source), Target: filepath.Clean(cmp.Or(wanted.Target, wanted.Source))}
	for _, allowed := range c.ImageMounts {
		dir, readOnly := strings.CutSuffix(allowed, readOnlySuffix)
		dir = filepath.Clean(dir)
		if rest, err := filepath.Rel(dir, mount.Source); err == nil && filepath.IsLocal(rest) && len(dir) > len(mount.Within) {
			mount.Within, mount.ReadOnly = dir, readOnly || wanted.ReadOnly
		}
	}
	if mount.Within == "" {
		return mount, fmt.Errorf("this node does not let images mount %.200q: its agent's --allow-mount has %s",
			wanted.Source, cmp.Or(strings.Join(c.ImageMounts, ", "), "no paths"))
	}
	return mount, nil
}

func (n *node) fetchLayers(ctx context.Context, order api.StartOrder, dirs workspace.Dirs) ([]string, error) {
	hashes := order.Launch.Image.Layers
	keys := make([]string, len(hashes))
	for i, hash := range hashes {
		keys[i] = layers.Key(order.User, hash)
	}
	if err := dirs.NoteUse(keys...); err != nil {
		return nil, err
	}
	trees := make([]string, len(hashes))
	err := parallel.Each(ctx, parallelLayers, hashes, func(ctx context.Context, i int, hash string) (err error) {
		fetch := func() (io.ReadCloser, error) {
			return client.Stream(n.server.bulk.DownloadFile(ctx, hash, &api.DownloadFileParams{Container: &order.ID}))
		}
		if trees[i], err = persist(ctx, func() (string, error) { return n.images.layers.Get(ctx, order.User, hash, fetch) }); err != nil {
			return fmt.Errorf("cannot unpack layer %d of its image (%.12s): %w", i+1, hash, err)
		}
		return nil
	})
	return trees, err
}
