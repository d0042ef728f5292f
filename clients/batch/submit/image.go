package submit

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/batch"
	"github.com/bobbin-cluster/bobbin/clients/client"
	"github.com/bobbin-cluster/bobbin/clients/image"
	"github.com/bobbin-cluster/bobbin/clients/parallel"
	"github.com/bobbin-cluster/bobbin/clients/scratch"
	"github.com/bobbin-cluster/bobbin/core/words"
)

// sampledNodes is how many nodes that run images are asked for their architecture.
const sampledNodes = 100

// withoutHost leaves out the variables that describe this machine's software and directories, unless the spec names them.
func withoutHost(spec *batch.Spec, environ []string) []string {
	return slices.DeleteFunc(slices.Clone(environ), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		isHosts := slices.Contains(toolchain, name) && name != "TZ" || name == "HOME" || name == "TMPDIR"
		return isHosts && !slices.Contains(spec.PassEnv, name)
	})
}

// AddImage settles which image the tasks run in, if the draft was made from a spec that has one.
func (d *Draft) AddImage(ctx context.Context, c *client.Client) error {
	spec := d.spec
	if spec == nil || spec.Image == "" {
		return nil
	}
	described, err := d.findImage(ctx, c)
	if err != nil {
		return err
	}
	described.Mounts = nil
	for _, text := range spec.Mounts {
		mount, err := batch.ParseMount(text)
		if err != nil {
			return err
		}
		described.Mounts = append(described.Mounts, mount)
	}
	d.Job.Ask.Launch.Image = described
	return nil
}

// findImage keeps a job that runs again in the same image, whatever its tag or its file has become.
func (d *Draft) findImage(ctx context.Context, c *client.Client) (_ *api.Image, err error) {
	earlier, architecture := d.earlierImage, d.spec.Arch
	if earlier != nil {
		if isWhole, err := d.hasImage(ctx, c, earlier); isWhole || err != nil {
			return earlier, err
		}
		architecture = earlier.Architecture
	}
	if d.image, err = OpenImage(ctx, c, d.spec.Image, architecture, d.spec.Partition); err != nil {
		return nil, err
	}
	now := d.image.Describe()
	if earlier != nil && !slices.Equal(now.Layers, earlier.Layers) {
		return nil, fmt.Errorf("the job's image is no longer stored, and %s has changed since: add --image %[1]s to run in that", d.spec.Image)
	}
	return cmp.Or(earlier, now), nil
}

// checkMounts refuses a task that fits no node only because of a mount. Waiting would hardly mend that.
func checkMounts(ctx context.Context, c *client.Client, check api.AskCheck) error {
	if check.Ask.Launch.Image == nil {
		return nil
	}
	launch, described := *check.Ask.Launch, *check.Ask.Launch.Image
	check.Ask.Launch, launch.Image, check.Explain = &launch, &described, false
	for mounts := described.Mounts; len(mounts) > 0; mounts = described.Mounts {
		last := len(mounts) - 1
		described.Mounts = mounts[:last]
		if verdict, err := client.Decode[api.AskVerdict](c.CheckAsk(ctx, check)); err != nil {
			return err
		} else if verdict.FitsSomeNode {
			return fmt.Errorf("no node that could run the job lets images mount %.200q: its agent needs --allow-mount", path.Clean(mounts[last].Source))
		}
	}
	return nil
}

// OpenImage opens an image for an architecture, or else for the one that most of a partition's nodes can run.
func OpenImage(ctx context.Context, c *client.Client, source, architecture, partition string) (*image.Image, error) {
	if architecture != "" {
		return image.Open(ctx, source, []string{architecture})
	}
	inPartition, elsewhere, sampled := map[string]int{}, map[string]int{}, 0
	for node, err := range c.Nodes(ctx, api.ListNodesParams{Limit: new(nodesPage)}) {
		if err != nil {
			return nil, err
		}
		switch its := api.ImageArchitecture(node.Features); {
		case its == "":
		case node.Partition != partition:
			elsewhere[its]++
		default:
			inPartition[its]++
			sampled++
		}
		if sampled == sampledNodes {
			break
		}
	}
	counts := inPartition
	if sampled == 0 { // a queue may choose the partition
		counts = elsewhere
	}
	commonestFirst := func(a, b string) int { return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b)) }
	return image.Open(ctx, source, slices.SortedFunc(maps.Keys(counts), commonestFirst))
}

// UploadImage sends the layers that the server lacks. Only those are read, and say is told of them first.
func UploadImage(ctx context.Context, c *client.Client, layers []image.Layer, say func(string)) error {
	lacking, err := lackingLayers(ctx, c, layers)
	if err != nil || len(lacking) == 0 {
		return err
	}
	var size int64
	for _, layer := range lacking {
		size += layer.Size
	}
	say(fmt.Sprintf("uploading %s of the image (%s)", words.Count(len(lacking), "layer"), words.Memory(size>>20+1)))
	return parallel.Each(ctx, parallelUploads, lacking, func(ctx context.Context, _ int, layer image.Layer) error {
		if err := uploadLayer(ctx, c, layer); err != nil {
			return fmt.Errorf("uploading the image's layer %.12s: %w", layer.SHA256, err)
		}
		return nil
	})
}

func lackingLayers(ctx context.Context, c *client.Client, layers []image.Layer) ([]image.Layer, error) {
	var mu sync.Mutex
	lacking := map[string]image.Layer{}
	err := parallel.Each(ctx, parallelUploads, layers, func(ctx context.Context, _ int, layer image.Layer) error {
		err := client.Repeat(ctx, patience, func() error { return client.Done(c.TouchFile(ctx, layer.SHA256)) })
		if client.Status(err) != http.StatusNotFound {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		lacking[layer.SHA256] = layer
		return nil
	})
	return slices.Collect(maps.Values(lacking)), err
}

// uploadLayer goes by way of a file, since an upload may have to send a piece again.
func uploadLayer(ctx context.Context, c *client.Client, layer image.Layer) error {
	content, err := layer.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	file, err := scratch.File(os.TempDir())
	if err != nil {
		return err
	}
	defer file.Close()
	size, err := io.Copy(file, io.LimitReader(content, layer.Size+1))
	switch {
	case err != nil:
		return err
	case size != layer.Size:
		return fmt.Errorf("it is not of the %d bytes that the image states", layer.Size)
	}
	return upload{file: file, size: size, hash: layer.SHA256}.ensure(ctx, c)
}

// UploadImage is [UploadImage] for the draft's image, if it has one.
func (d *Draft) UploadImage(ctx context.Context, c *client.Client, say func(string)) error {
	if d.image == nil {
		return nil
	}
	return UploadImage(ctx, c, d.needed(d.image.Layers), say)
}

// needed returns the layers that some node may have to fetch.
func (d *Draft) needed(layers []image.Layer) []image.Layer {
	return slices.DeleteFunc(slices.Clone(layers), func(layer image.Layer) bool { return d.Unpacked != nil && d.Unpacked(layer.SHA256) })
}

// touchImage makes sure that the server still has the image. It keeps an upload that no job names for only so long.
func (d *Draft) touchImage(ctx context.Context, c *client.Client) error {
	described := d.Job.Ask.Launch.Image
	if described == nil {
		return nil
	}
	isWhole, err := d.hasImage(ctx, c, described)
	if err == nil && !isWhole {
		return fmt.Errorf("the server no longer has the job's image %s under your name: upload it again with `bobbin image`, or start afresh with `bobbin rerun`", described.Name)
	}
	return err
}

func (d *Draft) hasImage(ctx context.Context, c *client.Client, described *api.Image) (bool, error) {
	var layers []image.Layer
	for _, hash := range described.Layers {
		layers = append(layers, image.Layer{SHA256: hash})
	}
	lacking, err := lackingLayers(ctx, c, d.needed(layers))
	return len(lacking) == 0, err
}
