package config

import (
	"cmp"
	"reflect"
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/core/strictyaml"
)

// The queues that exist without being configured.
const (
	RootQueue    = "root"
	DefaultQueue = "default"
)

// Queue is one queue as the file states it. A nil or empty field is not stated.
type Queue struct {
	Source strictyaml.Source
	// Letters, digits and any of `_ - + @`.
	Name string `yaml:"name"`
	// The queues below it.
	Queues []*Queue `yaml:"queues"`
	// The settings of queues that are made below it when first named, and that go when they are empty.
	OnDemand *Queue `yaml:"onDemand"`
	// `stopped` refuses new jobs here and below.
	State State `yaml:"state"`
	// `fair`, `recent-use` or `fifo`. A parent may also have `capacity`, and a leaf `fair-apps`.
	Ordering Policy `yaml:"ordering"`
	// Higher goes first among its siblings, but never ahead of one that is below its guarantee.
	Priority    int `yaml:"priority"`
	Entitlement `yaml:",inline"`
	Inherited   `yaml:",inline"`

	// Jobs here and below. More are refused.
	MaxApps *int `yaml:"maxApps"`
	// The same for each user.
	MaxAppsPerUser *int `yaml:"maxAppsPerUser"`
	// Running jobs here and below. More wait.
	MaxRunningApps *int `yaml:"maxRunningApps"`
	// The same for each user.
	MaxRunningAppsPerUser *int `yaml:"maxRunningAppsPerUser"`

	// Who may control other users' jobs here and below. They may also submit, and pass `maxPriority`.
	Administer *ACL `yaml:"administer"`
	// If stated, the only named partitions that it may use, each with any other `guarantee`, `weight` or `max` there.
	Partitions map[string]Entitlement `yaml:"partitions"`
}

// Entitlement is a queue's claim on its parent's resources.
type Entitlement struct {
	// A share of the parent's guarantee, or else of the parent's share when all are busy. The queue gets it before its
	// siblings, and may preempt them for it.
	Guarantee *Share `yaml:"guarantee"`
	// A share of the parent's maximum that it never passes. It caps the guarantee too.
	Max *Share `yaml:"max"`
	// Its part of what guarantees leave over; 1 if unstated. With 0 it gets only idle resources.
	Weight *float64 `yaml:"weight"`
}

// Inherited holds the settings that a queue takes from the nearest queue above it that states them.
type Inherited struct {
	// Who may submit; everyone if unstated.
	Submit *ACL `yaml:"submit"`
	// The percentage of the queue's maximum that masters may have; about a quarter if unstated.
	MasterShare *Percent `yaml:"masterShare"`
	// In a `fifo` leaf, a user who has this percentage of its guarantee yields to those with less.
	UserMinimum *Percent `yaml:"userMinimum"`
	// The share of the leaf's maximum that one user may have.
	UserMax *Share `yaml:"userMax"`
	// A size that lowers `allocation.maximum`.
	MaxAllocation *Size `yaml:"maxAllocation"`
	// For jobs that state none.
	DefaultPriority *int `yaml:"defaultPriority"`
	// A job with a higher priority is refused.
	MaxPriority *int `yaml:"maxPriority"`
	// A job that asks for no lifetime is killed after this long, counted from when its `--after` is met.
	DefaultLifetime *time.Duration `yaml:"defaultLifetime"`
	// The longest lifetime, or `--time`, that a job may ask for.
	MaxLifetime *time.Duration `yaml:"maxLifetime"`
	// The `--time` of tasks that state none.
	DefaultTimeLimit *time.Duration `yaml:"defaultTimeLimit"`
	// The longest `--time`, and the default if there is no other.
	MaxTimeLimit *time.Duration `yaml:"maxTimeLimit"`
	// The longest `--grace`. Whatever preempts the task waits that long too.
	MaxGrace *time.Duration `yaml:"maxGrace"`
	// For jobs that name no partition.
	DefaultPartition *string `yaml:"defaultPartition"`
	// With `false`, its tasks are never preempted.
	Preemptible *bool `yaml:"preemptible"`
	// What it may preempt for: any of `guarantee`, `fairShare` and `priority`.
	PreemptFor *[]Cause `yaml:"preemptFor"`
}

// DefaultInherited returns what the root inherits. Submit, MasterShare, UserMinimum, UserMax and
// MaxPriority stay nil, because not stating them has a meaning of its own.
func DefaultInherited() Inherited {
	return Inherited{
		MaxAllocation:    new(Size),
		DefaultPriority:  new(0),
		DefaultLifetime:  new(time.Duration),
		MaxLifetime:      new(time.Duration),
		DefaultTimeLimit: new(time.Duration),
		MaxTimeLimit:     new(time.Duration),
		MaxGrace:         new(5 * time.Minute),
		DefaultPartition: new(""),
		Preemptible:      new(true),
		PreemptFor:       &[]Cause{ForGuarantee},
	}
}

// Under returns the settings with all that they leave open taken from parent.
func (s Inherited) Under(parent Inherited) Inherited {
	own, above := reflect.ValueOf(&s).Elem(), reflect.ValueOf(parent)
	for i := range own.NumField() {
		if own.Field(i).IsNil() {
			own.Field(i).Set(above.Field(i))
		}
	}
	return s
}

// IsLeaf reports whether applications run in the queue itself.
func (q *Queue) IsLeaf() bool { return len(q.Queues) == 0 && q.OnDemand == nil }

// EntitlementIn returns the queue's entitlement in a partition. What is not stated for it is as elsewhere.
func (q *Queue) EntitlementIn(partition string) Entitlement {
	e := q.Partitions[partition]
	return Entitlement{Guarantee: cmp.Or(e.Guarantee, q.Guarantee), Max: cmp.Or(e.Max, q.Max), Weight: cmp.Or(e.Weight, q.Weight)}
}

// ACL lists who may do something. The user "*" is everyone.
type ACL struct {
	Users  []string `yaml:"users"`
	Groups []string `yaml:"groups"`
}

// Allows reports whether the list has the user or one of the groups. A nil list has nobody.
func (a *ACL) Allows(user string, groups []string) bool {
	return a != nil && (slices.Contains(a.Users, "*") || slices.Contains(a.Users, user) ||
		slices.ContainsFunc(groups, func(group string) bool { return slices.Contains(a.Groups, group) }))
}

// MayUse reports whether the queue's own settings let it use a partition.
func (q *Queue) MayUse(partition string) bool {
	_, listed := q.Partitions[partition]
	return listed || partition == "" || q.Partitions == nil
}
