package agent

import (
	"log/slog"
	"time"
)

// Config describes a node. Only DataDir, Server and Token are required.
type Config struct {
	DataDir string
	Server  string // the server's URL
	Token   string // a join token; a node that has registered before needs none
	CAFile  string // certificates to trust, where the token pins none

	Name       string             // default: the host name
	Address    string             // where containers on other nodes reach this one
	MilliCores int64              // default: detected
	MemoryMiB  int64              // default: detected
	GPUs       []string           // device ids; nil asks nvidia-smi
	Custom     map[string]float64 // other countable resources
	Rack       string
	Partition  string
	Attributes map[string]string
	Version    string

	// Starter names the user whose containers run under the agent's own account, even if that is root.
	Starter string
	// ShareAccount lets an agent that cannot switch user run everyone's containers under its own account.
	ShareAccount bool
	// UIDs are given to users who have no account on the node.
	UIDs UIDRange

	// Ephemeral ties the node to this process: however it ends, the supervisor and all
	// containers end too. Such a node serves the starter alone.
	Ephemeral bool
	// IgnoreMemory lets containers use more memory than they were granted.
	IgnoreMemory bool
	// NoCgroups contains containers by process group and ancestry even where cgroups would work.
	NoCgroups    bool
	MaxProcesses int64         // processes and threads in one container
	StopGrace    time.Duration // between TERM and KILL

	CacheMiB       int64 // downloaded files kept for reuse
	UnpackMiB      int64 // what one archive may unpack to
	ResultsMiB     int64 // what one container may collect
	MinFreeDiskMiB int64 // below this the node is unhealthy
	HealthScript   string
	HealthInterval time.Duration

	Executable string       // the bobbin binary; default: this process's
	Log        *slog.Logger // default: silent
}

// UIDRange holds the user ids from First to Last.
type UIDRange struct{ First, Last uint32 }
