package record

import (
	"cmp"

	"github.com/bobbin-cluster/bobbin/core/fault"
)

// Reason is why a container ended.
type Reason string

// The command ran its course, or failed by its own fault.
const (
	ReasonSucceeded     Reason = "SUCCEEDED"
	ReasonFailed        Reason = "FAILED"
	ReasonLaunchFailed  Reason = "LAUNCH_FAILED"
	ReasonCollectFailed Reason = "COLLECT_FAILED"
	ReasonOutOfMemory   Reason = "OUT_OF_MEMORY"
	ReasonOutOfDisk     Reason = "OUT_OF_DISK"
	ReasonTimeLimit     Reason = "TIME_LIMIT"
)

// The container was no longer wanted.
const (
	ReasonReleased Reason = "RELEASED"
	ReasonStopped  Reason = "STOPPED"
	ReasonAppEnded Reason = "APP_ENDED"
)

// The system took the container away.
const (
	ReasonExpired     Reason = "EXPIRED"
	ReasonLost        Reason = "LOST"
	ReasonNodeLost    Reason = "NODE_LOST"
	ReasonNodeDrained Reason = "NODE_DRAINED"
	ReasonDisksFailed Reason = "DISKS_FAILED"
	ReasonPreempted   Reason = "PREEMPTED"
)

// Reasons lists them all.
var Reasons = []Reason{
	ReasonSucceeded, ReasonFailed, ReasonLaunchFailed, ReasonCollectFailed, ReasonOutOfMemory, ReasonOutOfDisk, ReasonTimeLimit,
	ReasonReleased, ReasonStopped, ReasonAppEnded,
	ReasonExpired, ReasonLost, ReasonNodeLost, ReasonNodeDrained, ReasonDisksFailed, ReasonPreempted,
}

// IsFailure reports whether the container's own command is to blame.
func (r Reason) IsFailure() bool { return fault.IsOwn(r) }

// AskAgain reports whether the system took the container away, so that its work is still to do.
func (r Reason) AskAgain() bool {
	return fault.IsLoss(r) || r == ReasonExpired || r == ReasonNodeDrained || r == ReasonPreempted
}

// yarnCodes are YARN's exit codes. For any other reason it is -100.
var yarnCodes = map[Reason]int{
	ReasonDisksFailed: -101, ReasonPreempted: -102, ReasonOutOfMemory: -104, ReasonStopped: -105, ReasonTimeLimit: -105,
	ReasonNodeDrained: -106, ReasonAppEnded: -107, ReasonOutOfDisk: -109,
}

// ExitCode returns YARN's code for the reason, or the process's own where that says more.
func (r Reason) ExitCode(process int) int {
	switch r {
	case ReasonSucceeded, ReasonFailed:
		return process
	case ReasonLaunchFailed, ReasonCollectFailed:
		return cmp.Or(process, -1000)
	default:
		return cmp.Or(yarnCodes[r], -100)
	}
}
