package wire

import (
	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/core/cluster"
	"github.com/bobbin-cluster/bobbin/core/explain"
	"github.com/bobbin-cluster/bobbin/core/output"
	"github.com/bobbin-cluster/bobbin/core/protocol"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/scheduler"
	"github.com/bobbin-cluster/bobbin/core/service"
)

// What the server sends. A list that the contract requires is never null, which takes useEmptyOnNil.
//
// goverter:variables
// goverter:extend appID containerID utc millis port shutdown taskChange Measurements
// goverter:extend github.com/bobbin-cluster/bobbin/clients/api:New(Resources|Total)
var (
	// goverter:autoMap AppView
	// goverter:autoMap AppView.App
	// goverter:map AppView.App Attempts | attempts
	// goverter:map AppView Tasks
	// goverter:map . Missing
	App func(service.App) api.App
	// goverter:autoMap App.Tasks
	// goverter:map RunningTasks Running
	taskCounts func(cluster.AppView) api.TaskCounts
	// goverter:map MissingOutputBytes OutputBytes
	// goverter:map MissingResults Results
	missing func(service.App) api.Missing
	// goverter:map Container ContainerID
	warning func(record.Warning) api.Warning
	// goverter:ignore ID
	// goverter:map Node NodeID
	// goverter:map Master MasterContainerID | containerIDIfAny
	attempt func(record.Attempt) api.Attempt
	// goverter:useEmptyOnNil:slice
	Tasks func(protocol.TaskRanges) api.Tasks

	// goverter:map FailureWindow FailureWindowMs
	// goverter:map Lifetime LifetimeMs
	// goverter:map Lease LeaseMs
	Submission func(record.Submission) api.Submission
	// goverter:autoMap Request
	master func(record.Master) api.MasterSpec
	// goverter:autoMap Request
	// goverter:map Request.TimeLimit TimeLimitMs
	ask func(record.Wish) api.Ask
	// goverter:map RelaxAfter RelaxAfterMs
	placement func(record.Placement) api.Placement
	// goverter:map MaxUnattended MaxUnattendedMs
	// goverter:map Grace GraceMs
	launch func(record.Launch) api.Launch
	// goverter:map Before BeforeMs
	stopNotice func(record.StopNotice) api.StopNotice

	// goverter:autoMap Exit
	// goverter:ignore Measurements
	// goverter:map ID.Attempt.App AppID
	// goverter:map Node NodeID
	// goverter:map IsMaster Master
	// goverter:map TimeLimit TimeLimitMs
	// goverter:map . ExitCode | exitCode
	// goverter:map . Stopping | isStopping
	Container func(record.Container) api.Container

	// goverter:useEmptyOnNil:slice
	// goverter:ignore AppID AttemptID Attempt
	// goverter:map Expiry ExpiryMs
	MasterRegistered func(protocol.Registration) api.MasterRegistered
	// goverter:useEmptyOnNil:slice
	// goverter:ignore Token
	AllocateReply func(protocol.AllocateReply) api.AllocateReply
	// goverter:map Node NodeID
	grant func(protocol.Grant) api.Grant
	// goverter:autoMap Exit
	// goverter:map Node NodeID
	// goverter:map Exit.Code ExitCode
	// goverter:map Exit.Reason AskAgain | askAgain
	completion func(protocol.Completion) api.Completion
	// goverter:map Name ID
	nodeChange func(protocol.NodeChange) api.NodeChange

	// goverter:autoMap Node
	// goverter:autoMap Node.Machine
	// goverter:map Node.Machine.Name ID
	// goverter:map Node.Machine.Rack Rack | rack
	// goverter:map Node.Drain Drained | isDrained
	// goverter:map Node.Drain.Reason DrainReason
	// goverter:map Node.Drain.Deadline DrainDeadline
	// goverter:map HeardAt LastHeardAt
	Node func(cluster.NodeView) api.Node
	// goverter:useEmptyOnNil:slice
	// goverter:ignore Token
	HeartbeatReply func(protocol.HeartbeatReply) api.HeartbeatReply
	// goverter:ignore MasterToken
	// goverter:map ID.Attempt.App AppID
	// goverter:map ID.Attempt.String AttemptID
	// goverter:map Launch Launch | launchForNode
	// goverter:map TimeLeft TimeLeftMs
	startOrder func(protocol.StartOrder) api.StartOrder
	// goverter:map TimeLeft TimeLeftMs
	deadlineOrder func(protocol.DeadlineOrder) api.DeadlineOrder
	// goverter:map Container ContainerID
	streamOrder func(protocol.StreamOrder) api.StreamOrder

	// goverter:useEmptyOnNil:slice
	Explanation func(explain.Explanation) api.Explanation
	// goverter:map Request.Resources Resources
	// goverter:map StartsAt EstimatedStart
	// goverter:map . Remedy | remedy
	wait func(explain.Wait) api.Wait
	// goverter:map App AppID
	rival        func(explain.Rival) api.Rival
	ActivityTree func(explain.Tree) api.ActivityTree
	// goverter:useEmptyOnNil:slice
	Recording func(explain.Recording) api.Recording
	// goverter:useEmptyOnNil:slice
	ConfigPreview func(cluster.Preview) api.ConfigPreview
	// goverter:autoMap App
	// goverter:map App.ID AppID
	effect func(cluster.Effect) api.AppEffect

	// goverter:useEmptyOnNil:slice
	Queues func([]scheduler.QueueStatus) []api.Queue
	// goverter:autoMap QueueAmounts
	// goverter:map Partitions Partitions | partitions
	queue func(scheduler.QueueStatus) api.Queue
	// goverter:ignore Name
	// goverter:map RecentUse RecentUseSeconds
	partition func(scheduler.QueueAmounts) api.QueuePartition
	// goverter:map RecentUse RecentUseSeconds
	queueUser func(scheduler.UserStatus) api.QueueUser

	Log        func(output.Log) api.Log
	Token      func(record.Token) api.Token
	AuditEntry func(record.AuditEntry) api.AuditEntry
)
