// Package results brings the files that an application's tasks handed in back to a directory.
package results

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bobbin-cluster/bobbin/clients/agent/archive"
	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/client"
)

const (
	parallelDownloads = 8
	patience          = time.Minute
)

type fetcher struct {
	client  *client.Client
	dir     string
	fetched atomic.Int64
}

// Fetch unpacks the results of each task's last try into dir/INDEX, and returns how many tasks
// had any. Those of a container that is no task go under its id. Other files in dir are left alone,
// and without results it is not made.
func Fetch(ctx context.Context, c *client.Client, app api.App, dir string) (int, error) {
	patient := client.WithPatience(ctx, patience)
	ended, err := client.Decode[api.Tasks](c.GetTasks(patient, app.ID))
	if err != nil {
		return 0, err
	}
	last, untasked, err := lastTries(patient, c, app.ID)
	if err != nil {
		return 0, err
	}
	f := &fetcher{client: c, dir: dir}
	// One task's trouble does not keep the others' results from arriving.
	var group errgroup.Group
	group.SetLimit(parallelDownloads)
	var unreachable atomic.Bool
	fetch := func(name string, from source) {
		group.Go(func() error {
			if unreachable.Load() {
				return nil
			}
			err := client.Repeat(ctx, patience, func() error { return f.fetch(ctx, from, name) })
			if err != nil {
				unreachable.CompareAndSwap(false, client.Repeatable(err))
				return fmt.Errorf("fetching the results for %s/%s: %w", dir, name, err)
			}
			return nil
		})
	}
	for _, task := range slices.Sorted(maps.Keys(last)) {
		fetch(strconv.Itoa(task), f.container(last[task]))
	}
	for _, id := range untasked {
		fetch(id, f.container(id))
	}
	for _, r := range slices.Concat(ended.Succeeded, ended.Failed) {
		for task := r.Start; task < r.End; task++ {
			if _, listed := last[task]; !listed { // history no longer keeps its containers
				fetch(strconv.Itoa(task), f.task(app.ID, task))
			}
		}
	}
	err = group.Wait()
	return int(f.fetched.Load()), err
}

func lastTries(ctx context.Context, c *client.Client, app api.AppID) (last map[int]api.ContainerID, untasked []api.ContainerID, err error) {
	last = map[int]api.ContainerID{}
	ended := api.ListContainersParams{State: new(api.ContainerStateCOMPLETED)}
	for container, err := range c.Containers(ctx, app, ended) {
		switch {
		case err != nil:
			return nil, nil, err
		case container.Task != nil:
			last[*container.Task] = container.ID
		case !container.Master:
			untasked = append(untasked, container.ID)
		}
	}
	return last, untasked, nil
}

// source starts the download of one archive.
type source func(context.Context) (*http.Response, error)

func (f *fetcher) container(id api.ContainerID) source {
	return func(ctx context.Context) (*http.Response, error) { return f.client.DownloadResults(ctx, id) }
}

func (f *fetcher) task(app api.AppID, task int) source {
	return func(ctx context.Context) (*http.Response, error) { return f.client.DownloadTaskResults(ctx, app, task) }
}

func (f *fetcher) fetch(ctx context.Context, from source, name string) error {
	response, err := from(ctx)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNoContent {
		return nil
	}
	own, err := f.makeDir(name)
	if err != nil {
		return err
	}
	defer own.Close()
	if err := archive.Untar(own, response.Body, archive.Generous); err != nil {
		return err
	}
	f.fetched.Add(1)
	return nil
}

// makeDir follows no link out of the fetcher's directory.
func (f *fetcher) makeDir(name string) (*os.Root, error) {
	if err := os.MkdirAll(f.dir, 0o777); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(f.dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	if err := root.MkdirAll(name, 0o777); err != nil {
		return nil, err
	}
	return root.OpenRoot(name)
}
