package yarnrest

import (
	"cmp"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/service"
)

type appInfo struct {
	ID          string             `json:"id"`
	User        string             `json:"user"`
	Name        string             `json:"name"`
	Queue       string             `json:"queue"`
	State       record.AppState    `json:"state"`
	FinalStatus record.FinalStatus `json:"finalStatus"`
	Progress    float64            `json:"progress"`
	TrackingUI  string             `json:"trackingUI"`
	TrackingURL string             `json:"trackingUrl"`
	Diagnostics string             `json:"diagnostics"`
	ClusterID   int64              `json:"clusterId"`
	Type        string             `json:"applicationType"`
	Tags        string             `json:"applicationTags"`
	Priority    int                `json:"priority"`
	Unmanaged   bool               `json:"unmanagedApplication"`

	StartedTime  record.Time `json:"startedTime"`
	LaunchTime   record.Time `json:"launchTime"`
	FinishedTime record.Time `json:"finishedTime"`
	ElapsedTime  record.Time `json:"elapsedTime"`

	MasterLogs string `json:"amContainerLogs,omitempty"`
	MasterHost string `json:"amHostHttpAddress,omitempty"`

	AllocatedMB       int64   `json:"allocatedMB"`
	AllocatedVCores   int64   `json:"allocatedVCores"`
	RunningContainers int     `json:"runningContainers"`
	MemorySeconds     int64   `json:"memorySeconds"`
	VcoreSeconds      int64   `json:"vcoreSeconds"`
	QueueUsage        float64 `json:"queueUsagePercentage"`
	ClusterUsage      float64 `json:"clusterUsagePercentage"`
}

func (c *call) describeApp(a service.App) appInfo {
	id, used := a.ID.String(), held(a.Used)
	info := appInfo{
		ID: id, User: a.User, Name: a.Name, Queue: a.Queue, State: a.State, FinalStatus: a.FinalStatus, Progress: 100 * a.Progress,
		TrackingUI: "ApplicationMaster", TrackingURL: cmp.Or(a.TrackingURL, c.link("/ui/apps/"+id)), Diagnostics: a.Diagnostics,
		ClusterID: a.ID.Epoch, Type: cmp.Or(a.Type, defaultType), Tags: strings.Join(a.Tags, ","), Priority: a.Priority, Unmanaged: !a.Managed,
		StartedTime: a.SubmittedAt, LaunchTime: a.StartedAt, FinishedTime: a.EndedAt,
		ElapsedTime: max(0, cmp.Or(a.EndedAt, record.At(time.Now()))-a.SubmittedAt),
		AllocatedMB: used.Memory, AllocatedVCores: used.VCores, RunningContainers: a.Containers,
		MemorySeconds: int64(a.Usage.MemoryMiBSeconds), VcoreSeconds: int64(a.Usage.VcoreSeconds),
		QueueUsage: usedPercent(a.Used, a.Guarantee), ClusterUsage: usedPercent(a.Used, a.Capacity),
	}
	if len(a.Attempts) > 0 {
		last := a.Attempts[len(a.Attempts)-1]
		info.MasterLogs, info.MasterHost = c.logsOf(last.Master), last.Node
	}
	switch {
	case a.State.Ended():
		info.TrackingUI, info.Progress = "History", 100
		info.AllocatedMB, info.AllocatedVCores, info.RunningContainers = -1, -1, -1
	case a.State != record.AppRunning:
		info.TrackingUI = "UNASSIGNED"
	}
	return info
}

// logsOf links to a container's page, if there is a container.
func (c *call) logsOf(id ids.Container) string {
	if id == (ids.Container{}) {
		return ""
	}
	return c.link("/ui/containers/" + id.String())
}
