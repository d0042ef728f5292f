package replay

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/client"
	"github.com/bobbin-cluster/bobbin/clients/parallel"
	"github.com/bobbin-cluster/bobbin/core/config"
	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/simulator/trace"
	"github.com/bobbin-cluster/bobbin/core/words"
)

const (
	historyReaders = 4  // applications whose containers are read at once
	historyBatch   = 64 // applications whose containers are in memory at once
)

// FromCluster reads the running cluster's configuration, its nodes and its latest work.
func FromCluster(ctx context.Context, c *client.Client, length time.Duration) (Source, error) {
	inForce, err := client.Decode[api.Config](c.GetConfig(ctx))
	if err != nil {
		return Source{}, fmt.Errorf("cannot read the configuration in force: %w", err)
	}
	source := Source{Title: "the last " + words.Duration(length) + " of the cluster"}
	if source.InForce, err = config.Parse(inForce.Yaml); err != nil {
		return Source{}, err
	}
	if source.Nodes, err = runningMachines(ctx, c); err != nil {
		return Source{}, err
	}
	now := time.Now()
	if source.Workload, err = readWorkload(ctx, c, now.Add(-length), now); err != nil {
		return Source{}, err
	}
	if len(source.Workload.Jobs)+len(source.Workload.Unusable) == 0 {
		return Source{}, fmt.Errorf("nothing ran in %s: give a longer --history", source.Title)
	}
	return source, nil
}

func runningMachines(ctx context.Context, c *client.Client) (machines []record.Machine, err error) {
	for node, err := range c.Nodes(ctx, api.ListNodesParams{State: new(api.NodeStateRUNNING)}) {
		if err != nil {
			return nil, err
		}
		machines = append(machines, record.Machine{
			Name: node.Name, Resources: node.Resources.Amounts(), GPUs: node.Gpus,
			Rack: node.Rack, Partition: node.Partition, Attributes: node.Attributes, OnlyUser: node.OnlyUser,
		})
	}
	return machines, nil
}

func readWorkload(ctx context.Context, c *client.Client, from, to time.Time) (*trace.Trace, error) {
	var apps []api.App
	for app, err := range c.Apps(ctx, api.ListAppsParams{}) {
		if err != nil {
			return nil, err
		}
		if !app.SubmittedAt.After(to) && (app.EndedAt.IsZero() || !app.EndedAt.Before(from)) {
			apps = append(apps, app)
		}
	}
	slices.Reverse(apps)

	workload := new(trace.Trace)
	for batch := range slices.Chunk(apps, historyBatch) {
		recorded := make([]trace.Recorded, len(batch))
		if err := parallel.Each(ctx, historyReaders, batch, func(ctx context.Context, i int, app api.App) (err error) {
			recorded[i], err = readRecorded(ctx, c, app)
			return err
		}); err != nil {
			return nil, err
		}
		for _, r := range recorded {
			if err := workload.AddRecorded(r, record.At(from), record.At(to)); err != nil {
				return nil, err
			}
		}
	}
	return workload, nil
}

func readRecorded(ctx context.Context, c *client.Client, app api.App) (trace.Recorded, error) {
	id, err := ids.ParseApp(app.ID)
	if err != nil {
		return trace.Recorded{}, err
	}
	r := trace.Recorded{App: record.App{
		ID: id, User: app.User, Queue: app.Queue, Priority: app.Priority,
		State: record.AppState(app.State), Usage: record.Usage{Containers: app.Usage.Containers},
	}}
	for container, err := range c.Containers(ctx, app.ID, api.ListContainersParams{}) {
		if client.Code(err) == "unknown_app" {
			break // it has just left history, and is named as such
		} else if err != nil {
			return r, err
		}
		r.Containers = append(r.Containers, record.Container{
			AskID: container.AskID, Resources: container.Resources.Amounts(), IsMaster: container.Master, Task: container.Task,
			Gang: container.Gang, TimeLimit: time.Duration(container.TimeLimitMs) * time.Millisecond, Partition: container.Partition,
			WantedAt: instant(container.WantedAt), GrantedAt: instant(container.GrantedAt), EndedAt: instant(container.EndedAt),
			Exit: record.Exit{Reason: record.Reason(container.Reason)},
		})
	}
	return r, nil
}

// instant keeps "never" as zero.
func instant(t time.Time) record.Time { return max(0, record.At(t)) }
