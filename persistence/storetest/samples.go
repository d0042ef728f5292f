package storetest

import (
	"time"

	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/resource"
	"github.com/bobbin-cluster/bobbin/core/taskset"
)

const epoch = 1767225600000

// AppID returns the id of a test's seq-th application.
func AppID(seq int64) ids.App { return ids.App{Epoch: epoch, Seq: seq} }

// Container returns a typical running container of the app-th application.
func Container(app, seq int64) record.Container {
	return record.Container{
		ID:        ids.Container{Attempt: ids.Attempt{App: AppID(app), Number: 1}, Seq: seq},
		AskID:     "tasks",
		Node:      "worker-1",
		Resources: resource.Amounts{MemoryMiB: 1024, MilliCores: 1000},
		Task:      new(int(seq - 1)),
		State:     record.ContainerRunning,
		GrantedAt: record.Time(epoch + seq),
		StartedAt: record.Time(epoch + seq + 1),
		Events:    record.Events{Granted: 3 * seq, StartOrder: 3*seq + 1, Started: 3*seq + 2},
	}
}

// Completed returns the same container after it has succeeded.
func Completed(app, seq int64) record.Container {
	c := Container(app, seq)
	c.State, c.EndedAt = record.ContainerCompleted, c.StartedAt+1
	c.Exit = record.Exit{Reason: record.ReasonSucceeded, PeakMemoryMiB: 12, CPUSeconds: 0.25}
	return c
}

func setOf(indexes ...int) *taskset.Set {
	var set taskset.Set
	for _, index := range indexes {
		set.Add(index)
	}
	return &set
}

// EveryKind returns a batch with a record of every kind, and with the values that encodings
// tend to lose: pointers to zero, and text that is not UTF-8. Application 1 is live and 2 has settled.
// Databases of released formats hold this batch, so it changes only with a new format.
func EveryKind() *record.Batch {
	size := resource.Amounts{MemoryMiB: 512, MilliCores: 500, Custom: map[string]int64{"gpu": 1000}}
	launch := record.Launch{
		Command: []string{"sh", "-c", "echo caf\xe9"}, Env: map[string]string{"MODE": "fast"}, Dir: "/srv/job",
		Files: []record.File{{Path: "code", SHA256: "5891b5b5", Mode: 0o755, Unpack: true}}, Collect: []string{"*.csv"}, Literal: true,
	}
	rule := &record.TagRule{Tags: []string{"db"}, Scope: record.RackScope, Namespace: record.AllApps, Min: 1, Max: new(0)}
	request := record.Request{Resources: size, Priority: -2, Gang: true, TimeLimit: time.Hour, Placement: record.Placement{
		Nodes: []string{"worker-1"}, Racks: []string{"r1"}, Strict: true, RelaxAfter: new(time.Duration(0)),
		Partition: "gpu", Strategy: record.Spread, Tags: []string{"db"},
		Constraint: &record.Constraint{And: []record.Constraint{
			{Or: []record.Constraint{{Affinity: rule}, {AntiAffinity: rule}, {Cardinality: rule}}},
			{Attribute: &record.AttributeRule{Name: "os", In: []string{"linux"}, NotIn: []string{"plan9"}}},
		}},
	}}
	live := Container(1, 1)
	live.AskSeq, live.GPUs, live.IsMaster, live.Launch = 1, []string{"0"}, true, &launch
	live.Stopping, live.GrowTo, live.Events.Resized = record.ReasonPreempted, &size, 7
	live.ResizedAt = epoch + 3
	failed := Completed(2, 2)
	failed.Exit.Reason, failed.Exit.Code, failed.Exit.Diagnostics, failed.Events.Completed = record.ReasonFailed, 3, "exit status 3", 9
	ask := record.AskKey{App: AppID(1), Seq: 1}

	return &record.Batch{
		Counters: &record.Counters{Epoch: epoch, App: 2, Container: 2, Event: 9, Audit: 1},
		Config:   &record.Config{Text: "scheduler: fifo\n", FileText: "scheduler: fair\n"},
		Credentials: &record.Credentials{
			CA:     []byte("not a real authority"),
			Keys:   []record.Key{{ID: "k1", Secret: []byte("not a real key"), CreatedAt: epoch, RetiresAt: epoch + 1}},
			Tokens: map[string]record.Token{"t1": {ID: "t1", Role: "user", User: "analyst", Groups: []string{"science"}, CreatedAt: epoch, ExpiresAt: epoch + 1}},
		},
		Submissions: []record.Submitted{
			{App: AppID(1), Submission: record.Submission{
				Name: "train", Type: "batch", Tags: []string{"nightly"}, Queue: "dev", Priority: new(0),
				Master: &record.Master{Request: request, Launch: launch}, MaxAttempts: 3, KeepContainers: true,
				Lifetime: time.Hour, After: []ids.App{AppID(2)}, TaskCount: 4, Attached: true, Lease: time.Minute,
			}},
			{App: AppID(2), Submission: record.Submission{Name: "prepare"}},
		},
		Apps: []record.App{
			{
				ID: AppID(1), Name: "train", Type: "batch", Tags: []string{"nightly"}, User: "analyst", Groups: []string{"science"},
				Queue: "root.dev", Priority: 1, Managed: true, State: record.AppRunning, FinalStatus: record.Undefined,
				Diagnostics: "second attempt", TrackingURL: "http://localhost:4040", Progress: 0.3,
				SubmittedAt: epoch, StartedAt: epoch + 1, Deadline: epoch + 9, Blacklist: []string{"worker-2"},
				Attempts: []record.Attempt{{
					Number: 1, State: record.AttemptFailed, Master: live.ID, Node: "worker-1", StartedAt: epoch, EndedAt: epoch + 2,
					Diagnostics: "silent", Counted: true, Seq: 5, RegisteredEvent: 4,
				}},
				Tasks: record.TaskCounts{Total: 4, Succeeded: 2, Failed: 1},
				Usage: record.Usage{
					Containers: 3, Preempted: 1, MemoryMiBSeconds: 1.5, VcoreSeconds: 2.5,
					CustomSeconds: map[string]float64{"gpu": 3.5}, CPUSeconds: 4.5, PeakMemoryMiB: 12,
				},
				FirstContainer: 1, LastContainer: 1,
			},
			{ID: AppID(2), User: "ci", State: record.AppFinished, FinalStatus: record.Failed, EndedAt: epoch + 5, Settled: true, FirstContainer: 2, LastContainer: 2},
		},
		Tasks:      []record.Tasks{{App: AppID(1), Succeeded: setOf(0, 2), Failed: setOf(1)}},
		Asks:       []record.Ask{{Key: ask, Attempt: 1, ID: "tasks", Request: request, Launch: &launch, Tasks: []taskset.Range{{End: 4}}, ForMaster: true, Stated: request}},
		AskCounts:  []record.AskCount{{Key: ask, Wanted: 4, Granted: 3, ReturnedTasks: []int{0}}},
		Containers: []record.Container{live},
		Completed:  []record.Container{failed},
		Nodes: []record.Node{{
			Machine: record.Machine{
				Name: "worker-1", Resources: size, GPUs: []string{"0"}, Rack: "r1", Partition: "gpu", Attributes: map[string]string{"os": "linux"},
				OnlyUser: "analyst", Address: "192.0.2.1", Containment: "CGROUP_V2", Version: "0.1.0",
			},
			State: record.NodeDecommissioning, HealthReport: "slow disk", Drain: &record.Drain{}, RegisteredAt: epoch,
			SecretHash: []byte{1, 2}, Session: 2, Seq: 8, ChangedEvent: 6,
		}},
		Receipts: []record.Receipt{{App: AppID(1), User: "analyst", Key: "once", Digest: "d1", At: epoch, Queue: "root.dev"}},
		Audit:    []record.AuditEntry{{Seq: 1, At: epoch, User: "admin", Action: "node.drain", Target: "worker-1", Detail: "new disks"}},
	}
}
