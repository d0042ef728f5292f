package yarnconf

import (
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/bobbin-cluster/bobbin/core/config"
)

// document is the configuration that is written. Unlike config.Config, it leaves out what is not stated.
type document struct {
	Scheduler  config.Policy `yaml:"scheduler"`
	Resources  []string      `yaml:"resources,flow,omitempty"`
	Allocation struct {
		Increment   share    `yaml:"increment"`
		Minimum     share    `yaml:"minimum"`
		Maximum     share    `yaml:"maximum"`
		AllowZero   bool     `yaml:"allowZero,omitempty"`
		StartWithin duration `yaml:"startWithin,omitempty"`
	} `yaml:"allocation"`
	Preemption struct {
		Enabled bool      `yaml:"enabled"`
		After   *duration `yaml:"after,omitempty"`
		Grace   *duration `yaml:"grace,omitempty"`
	} `yaml:"preemption,flow"`
	Nodes struct {
		Expiry duration `yaml:"expiry,omitempty"`
	} `yaml:"nodes,flow,omitempty"`
	Masters struct {
		Expiry      duration `yaml:"expiry,omitempty"`
		MaxAttempts int      `yaml:"maxAttempts,omitempty"`
	} `yaml:"masters,flow,omitempty"`
	Recovery struct {
		Wait duration `yaml:"wait,omitempty"`
	} `yaml:"recovery,flow,omitempty"`
	History struct {
		MaxApps int `yaml:"maxApps,omitempty"`
	} `yaml:"history,flow,omitempty"`
	Limits struct {
		AppsPerUser        int  `yaml:"appsPerUser,omitempty"`
		RunningAppsPerUser *int `yaml:"runningAppsPerUser,omitempty"`
	} `yaml:"limits,flow,omitempty"`
	Partitions map[string]struct{} `yaml:"partitions,omitempty"`
	Users      map[string]user     `yaml:"users,omitempty"`
	Root       queue               `yaml:"root,omitempty"`
	Queues     []*queue            `yaml:"queues,omitempty"`
	Placement  []rule              `yaml:"placement,omitempty"`
}

type user struct {
	Weight         *float64 `yaml:"weight,omitempty"`
	MaxRunningApps *int     `yaml:"maxRunningApps,omitempty"`
}

type entitlement struct {
	Guarantee share    `yaml:"guarantee,omitempty"`
	Weight    *float64 `yaml:"weight,omitempty"`
	Max       share    `yaml:"max,omitempty"`
}

type queue struct {
	Name             string                   `yaml:"name,omitempty"`
	Entitlement      entitlement              `yaml:",inline"`
	Priority         int                      `yaml:"priority,omitempty"`
	Ordering         config.Policy            `yaml:"ordering,omitempty"`
	State            config.State             `yaml:"state,omitempty"`
	Submit           *accessList              `yaml:"submit,flow,omitempty"`
	Administer       *accessList              `yaml:"administer,flow,omitempty"`
	UserMinimum      share                    `yaml:"userMinimum,omitempty"`
	UserMax          share                    `yaml:"userMax,omitempty"`
	MasterShare      share                    `yaml:"masterShare,omitempty"`
	MaxAllocation    share                    `yaml:"maxAllocation,omitempty"`
	MaxApps          *int                     `yaml:"maxApps,omitempty"`
	MaxAppsPerUser   *int                     `yaml:"maxAppsPerUser,omitempty"`
	MaxRunningApps   *int                     `yaml:"maxRunningApps,omitempty"`
	DefaultPriority  int                      `yaml:"defaultPriority,omitempty"`
	MaxPriority      *int                     `yaml:"maxPriority,omitempty"`
	DefaultLifetime  *duration                `yaml:"defaultLifetime,omitempty"`
	MaxLifetime      *duration                `yaml:"maxLifetime,omitempty"`
	Preemptible      *bool                    `yaml:"preemptible,omitempty"`
	PreemptFor       *[]config.Cause          `yaml:"preemptFor,flow,omitempty"`
	DefaultPartition *string                  `yaml:"defaultPartition,omitempty"`
	Partitions       *map[string]*entitlement `yaml:"partitions,omitempty"`
	OnDemand         *queue                   `yaml:"onDemand,omitempty"`
	Queues           []*queue                 `yaml:"queues,omitempty"`
}

func (q *queue) isLeaf() bool { return len(q.Queues) == 0 && q.OnDemand == nil }

type rule struct {
	Users    []string `yaml:"users,flow,omitempty"`
	Groups   []string `yaml:"groups,flow,omitempty"`
	Queue    string   `yaml:"queue,omitempty"`
	Reject   bool     `yaml:"reject,omitempty"`
	Override bool     `yaml:"override,omitempty"`
}

type duration time.Duration

// MarshalYAML implements yaml.Marshaler. It writes 10m for 10m0s.
func (d duration) MarshalYAML() (any, error) {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(time.Duration(d).String()), nil
}

func (d document) render() (string, error) {
	d.Queues, d.Root.Queues = d.Root.Queues, nil
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(d); err != nil {
		return "", err
	}
	err := encoder.Close()
	return text.String(), err
}

// checkQueue refuses a queue that Bobbin cannot have, and reports whether all is still well.
func (im *importer) checkQueue(key, parentPath, name string) bool {
	im.queueCount++
	switch {
	case !config.IsQueueName(name):
		im.fail(key, "%.60q cannot name a queue: use letters, digits and any of _ - + @, and not the word root", name)
	case im.queueCount > config.MaxQueues:
		im.fail(key, "there are more than %d queues", config.MaxQueues)
	case strings.Count(parentPath, ".") >= maxDepth:
		im.fail(key, "queues nest more than %d deep", maxDepth)
	}
	return im.err == nil
}

func (im *importer) editUser(name string, edit func(*user)) {
	u := im.out.Users[name]
	edit(&u)
	im.out.Users[name] = u
}
