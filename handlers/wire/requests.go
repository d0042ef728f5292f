package wire

import (
	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/core/cluster"
	"github.com/bobbin-cluster/bobbin/core/protocol"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/service"
)

// What the server is sent.
//
// goverter:variables
// goverter:extend Duration instant amounts wish readMeasurements readTaskChange
// goverter:extend github.com/bobbin-cluster/bobbin/core/ids:Parse(App|Container)
var (
	// goverter:ignore MayBePlain
	// goverter:map FailureWindowMs FailureWindow
	// goverter:map LifetimeMs Lifetime
	// goverter:map LeaseMs Lease
	// goverter:map BeginAt BeginAt | beginning
	// goverter:map RetryOf RetryOf | appIfAny
	ReadSubmission func(api.Submission) (record.Submission, error)
	// goverter:map . Request
	readMaster func(api.MasterSpec) record.Master
	// goverter:ignore Priority Gang TimeLimit
	readMasterRequest func(api.MasterSpec) record.Request
	ReadAppUpdate     func(api.AppUpdate) cluster.AppUpdate

	// goverter:map . Request
	ReadAsk func(api.Ask) protocol.Ask
	// goverter:map TimeLimitMs TimeLimit
	readRequest func(api.Ask) record.Request
	// goverter:map RelaxAfterMs RelaxAfter
	readPlacement func(api.Placement) record.Placement
	// goverter:map MaxUnattendedMs MaxUnattended
	// goverter:map GraceMs Grace
	ReadLaunch func(api.Launch) record.Launch
	// goverter:map BeforeMs Before
	readStopNotice func(api.StopNotice) record.StopNotice

	// goverter:map . Poll
	// goverter:map Start Starts
	// goverter:map Release Releases
	// goverter:map Resize Resizes
	ReadAllocateRequest func(api.AllocateRequest) (protocol.AllocateRequest, error)
	// goverter:map ContainerID Container
	readStart func(api.Start) (protocol.Start, error)
	// goverter:map ContainerID Container
	readResize func(api.Resize) (protocol.Resize, error)

	ReadMachine func(api.NodeRegistration) record.Machine
	// goverter:map . Poll
	// goverter:map Containers Reports
	ReadHeartbeat func(api.Heartbeat) (protocol.Heartbeat, error)
	// goverter:map State Completed | isCompleted
	// goverter:map . Exit
	readReport func(api.ContainerReport) (protocol.Report, error)
	// goverter:ignore Reason
	// goverter:map ExitCode Code
	readExit func(api.ContainerReport) record.Exit

	// goverter:map ValidForMs Lifetime
	ReadTokenRequest func(api.TokenRequest) service.TokenRequest
)
