# Code generated from openapi.yaml by datamodel-code-generator. DO NOT EDIT.

from __future__ import annotations

from typing import Literal, NotRequired, TypeAlias, TypedDict


class Problem(TypedDict):
    status: int
    title: str
    code: str
    """A stable name for the cause."""
    detail: str
    """The cause and the fix."""


AppID: TypeAlias = str


ContainerID: TypeAlias = str


NodeID: TypeAlias = str
"""A node's id is its name."""


UserName: TypeAlias = str


Label: TypeAlias = str


SHA256: TypeAlias = str
"""The hash of a file's content."""


ByteCount: TypeAlias = int


Millis: TypeAlias = int
"""A duration in milliseconds."""


WaitMs: TypeAlias = int
"""How long the server may hold the reply while there is nothing to say. It waits 60 s at most, and may answer sooner."""


Sequence: TypeAlias = int


Priority: TypeAlias = int
"""Higher goes first."""


TaskIndex: TypeAlias = int


class TaskRange(TypedDict):
    """The task indexes from `start` up to, but not including, `end`."""

    start: int
    end: int


class Resources(TypedDict):
    """The size of a container or a node. An ask is raised to the minimum and rounded up to the increment."""

    memoryMiB: int
    vcores: float
    custom: NotRequired[dict[str, float]]
    """Other countable resources. A `gpu` is a whole number of cards, or a fraction of one."""


class Total(TypedDict):
    """A sum of resources."""

    memoryMiB: int
    vcores: float
    custom: NotRequired[dict[str, float]]


CommandItem: TypeAlias = str


CollectItem: TypeAlias = str


class StopNotice(TypedDict):
    """A signal that warns a container of its time limit, its preemption or the end of its node's drain."""

    signal: str
    beforeMs: int
    """How long before the stop. With less time left, it is sent at once."""
    children: NotRequired[bool]
    """Signal the processes that the command has started, if there are any, and not the command."""


class Mount(TypedDict):
    """A path of the node to show inside an image. The node's agent must allow it."""

    source: str
    target: NotRequired[str]
    """The default is `source`."""
    readOnly: NotRequired[bool]


class File(TypedDict):
    """An uploaded file. Each container has a writable copy of its own, unless it is `shared`."""

    path: str
    """Relative to the container's directory."""
    sha256: SHA256
    mode: NotRequired[int]
    """Permission bits. The default is 420 (0644)."""
    unpack: NotRequired[bool]
    """It is a tar, tar.gz or zip archive, to be unpacked into the directory `path`."""
    shared: NotRequired[bool]
    """`path` is a link to one copy that all the user's containers on the node share. They can read and run it, whatever `mode` says."""


Feature: TypeAlias = str


Features: TypeAlias = list[Feature]
"""
The parts of a launch that not every node understands: `umask`, `rlimits`, `keepNewFiles`, `viewOfDir`, `sharedFiles` and `streams`.
A node states those it has, and a placement those that a later start will need. An ask's own launch needs no stating.
A start on a node that lacks one ends as LAUNCH_FAILED. One that ends in a slash covers all that begin with it:
an image's mount of /data/sets needs `mount/data/sets/`, which a node with `mount/data/` has.

"""


Strategy: TypeAlias = Literal["PACK", "SPREAD"]
"""Fill the fullest node that fits or the emptiest."""


class TagRule(TypedDict):
    """Counts the containers that carry each tag. Every tag must pass."""

    tags: list[Label]
    scope: NotRequired[Literal["NODE", "RACK"]]
    """The default is NODE."""
    namespace: NotRequired[Literal["SELF", "OTHERS", "ALL"]]
    """Whose containers count. The default is SELF."""
    min: NotRequired[int]
    """For cardinality, the fewest that must be there already."""
    max: NotRequired[int]
    """For cardinality, the most that may be there with the new container."""


InItem: TypeAlias = str


NotInItem: TypeAlias = str


AttributeRule = TypedDict(
    "AttributeRule",
    {
        "name": Label,
        "in": NotRequired[list[InItem]],
        "notIn": NotRequired[list[NotInItem]],
    },
)


class ReservedApp(TypedDict):
    id: AppID
    largestAllocation: Total


class Submitted(TypedDict):
    id: AppID
    queue: str
    masterToken: NotRequired[str]
    """Only for an unmanaged application."""


class TaskChange(TypedDict):
    """
    What stands in place of the master's own figures, in all its asks from now on. What is left out stays as it is.
    A size is for the tasks that have yet to be granted, and only for an application that states a `taskCount`.

    """

    timeLimitMs: NotRequired[int]
    """It also holds for those that run, from their grants. It is refused if one has already run longer."""
    memoryMiB: NotRequired[int]
    vcores: NotRequired[float]
    gpus: NotRequired[float]


AppState: TypeAlias = Literal["SUBMITTED", "ACCEPTED", "RUNNING", "FINISHED", "FAILED", "KILLED"]
"""
SUBMITTED waits for the applications in `after`, and ACCEPTED for its master to register.
FINISHED means that the master gave a verdict, which `finalStatus` holds.

"""


FinalStatus: TypeAlias = Literal["UNDEFINED", "SUCCEEDED", "FAILED", "KILLED"]
"""The outcome."""


class Missing(TypedDict):
    """What the nodes say its completed containers produced, and the server does not have. It is absent when all is there."""

    outputBytes: NotRequired[int]
    """Of stdout and stderr."""
    results: NotRequired[int]
    """How many containers' results."""


class Warning(TypedDict):
    """The diagnostics of containers that succeeded all the same."""

    text: str
    count: int
    """How many containers ended with this text."""
    containerId: ContainerID
    task: NotRequired[TaskIndex]


class AppCounts(TypedDict):
    """The applications on all pages that have not ended."""

    running: int
    waiting: int
    """Those that are not yet RUNNING, are held, or wait for containers and have none but their master's."""


class Attempt(TypedDict):
    """One run of the master. Only the owner and administrators see the `host` and `port` that it registered."""

    id: str
    number: int
    state: Literal["SCHEDULED", "LAUNCHED", "RUNNING", "FINISHED", "FAILED", "KILLED"]
    masterContainerId: NotRequired[ContainerID]
    host: NotRequired[str]
    port: NotRequired[int]
    nodeId: NotRequired[NodeID]
    startedAt: str
    endedAt: NotRequired[str]
    diagnostics: NotRequired[str]


class TaskCounts(TypedDict):
    """Counts tasks, not tries. A failed task that is running again counts as running."""

    total: int
    skipped: NotRequired[int]
    """Those of the total that were never meant to run."""
    running: int
    succeeded: int
    failed: int


class Tasks(TypedDict):
    """No index is in two of `running`, `succeeded` and `failed`. A success is never undone."""

    running: list[TaskRange]
    succeeded: list[TaskRange]
    failed: list[TaskRange]
    stopped: NotRequired[list[TaskRange]]
    """Tasks in none of those that have had a try stopped, as by a kill or a preemption."""
    settled: NotRequired[bool]
    """The application has settled, so these are final."""
    withResults: NotRequired[list[TaskRange]]
    """The tasks whose node says that their last try handed in results."""


class Usage(TypedDict):
    """The sum over its completed containers."""

    containers: int
    preempted: int
    memoryMiBSeconds: float
    vcoreSeconds: float
    customSeconds: NotRequired[dict[str, float]]
    cpuSeconds: float
    """Really used."""
    peakMemoryMiB: int
    """The highest of any container but the master's."""


Verdict: TypeAlias = Literal["NOT_WAITING", "NOT_YET", "NEVER", "ENDED"]
"""NEVER means not until the cluster, the configuration or the ask changes."""


class Cause(TypedDict):
    """The check that decided."""

    code: str
    """A stable name."""
    diagnostic: str
    """One line."""
    details: NotRequired[str]
    resource: NotRequired[str]
    """The resource that the numbers count. Memory is in MiB."""
    numbers: NotRequired[dict[str, float]]
    """Such as asked, used, limit and available."""
    setting: NotRequired[str]
    """The setting that binds."""
    setAt: NotRequired[str]
    """The queue that states it, or `default`."""


class Rival(TypedDict):
    appId: AppID
    user: str
    queue: str
    waiting: int


class Activity(TypedDict):
    """One entry of the tree queue, application, request, nodes."""

    level: Literal["QUEUE", "APP", "REQUEST", "NODES"]
    name: str
    """A queue's path, an application's id, an ask's id or a node's name."""
    priority: NotRequired[Priority]
    state: Literal["ACCEPTED", "SKIPPED", "REJECTED", "ALLOCATED", "RESERVED"]
    cause: NotRequired[Cause]
    count: NotRequired[int]
    """The nodes that share the cause, or the containers of a request."""
    nodes: NotRequired[list[str]]
    """The first of those nodes."""
    children: NotRequired[list[Activity]]
    omitted: NotRequired[int]
    """Children left out to keep the tree small."""


class ActivityTree(TypedDict):
    at: str
    root: Activity


class RecordingRequest(TypedDict):
    rounds: int
    app: NotRequired[AppID]
    node: NotRequired[NodeID]


class Recording(TypedDict):
    rounds: list[ActivityTree]
    remaining: int


class AppEffect(TypedDict):
    appId: AppID
    name: str
    user: str
    queue: str
    containers: int
    reason: NotRequired[str]


ContainerState: TypeAlias = Literal["ALLOCATED", "STARTING", "RUNNING", "COMPLETED"]


Reason: TypeAlias = Literal[
    "SUCCEEDED",
    "FAILED",
    "LAUNCH_FAILED",
    "COLLECT_FAILED",
    "OUT_OF_MEMORY",
    "OUT_OF_DISK",
    "TIME_LIMIT",
    "RELEASED",
    "STOPPED",
    "APP_ENDED",
    "EXPIRED",
    "LOST",
    "NODE_LOST",
    "DISKS_FAILED",
    "PREEMPTED",
    "NODE_DRAINED",
]
"""
Why a container ended, with its exit code.

- The command: SUCCEEDED (0), FAILED (its own code, or 128 plus the signal), LAUNCH_FAILED (126, 127
  or -1000), COLLECT_FAILED (its own code, or -1000), OUT_OF_MEMORY (-104), TIME_LIMIT (-105), OUT_OF_DISK (-109).
- No longer wanted: RELEASED (-100), STOPPED (-105), APP_ENDED (-107).
- Taken by the system, so ask again: EXPIRED, LOST and NODE_LOST (-100), DISKS_FAILED (-101),
  PREEMPTED (-102), NODE_DRAINED (-106).

"""


TrackingURL: TypeAlias = str
"""The master's own web page."""


class MasterRegistration(TypedDict):
    trackingUrl: NotRequired[TrackingURL]
    host: NotRequired[str]
    """Where the master's own clients can reach it."""
    port: NotRequired[int]


class AskStatus(TypedDict):
    id: str
    wanted: int
    granted: int
    waiting: int


class Resize(TypedDict):
    """A new size for a container. Growing waits for room on its node."""

    containerId: ContainerID
    resources: Resources


class Grant(TypedDict):
    event: Sequence
    id: ContainerID
    askId: str
    nodeId: NodeID
    nodeAddress: NotRequired[str]
    """Where other containers can reach the node."""
    port: NotRequired[int]
    """For a member of a gang, a port that no other container on the node has been given."""
    resources: Resources
    gpus: NotRequired[list[str]]
    task: NotRequired[TaskIndex]


class Started(TypedDict):
    event: Sequence
    id: ContainerID


class Resized(TypedDict):
    event: Sequence
    id: ContainerID
    resources: Resources


class PreemptionWarning(TypedDict):
    """The container will be preempted at the deadline, unless room comes free first."""

    event: Sequence
    id: ContainerID
    deadline: str


class Completion(TypedDict):
    event: Sequence
    id: ContainerID
    askId: str
    nodeId: NodeID
    task: NotRequired[TaskIndex]
    exitCode: int
    reason: Reason
    askAgain: bool
    """The system took it away, so its work is still to do."""
    diagnostics: NotRequired[str]
    peakMemoryMiB: NotRequired[int]
    cpuSeconds: NotRequired[float]


class Shutdown(TypedDict):
    """The attempt is over and the master must exit. Later calls get 401 with the code `attempt_ended`."""

    reason: str


class Finish(TypedDict):
    finalStatus: Literal["SUCCEEDED", "FAILED", "KILLED"]
    diagnostics: NotRequired[str]
    trackingUrl: NotRequired[TrackingURL]


NodeState: TypeAlias = Literal["RUNNING", "UNHEALTHY", "DECOMMISSIONING", "DECOMMISSIONED", "LOST", "SHUTDOWN"]


Containment: TypeAlias = Literal["CGROUP_V2", "CGROUP_V1", "BEST_EFFORT"]
"""How a node holds containers to their limits."""


class NodeRegistration(TypedDict):
    name: NodeID
    resources: Resources
    secret: NotRequired[str]
    """Proves at a later registration that the name is this agent's. Without one, the name is free again once the node is lost."""
    instance: NotRequired[str]
    """Tells apart two agents that share a `secret`. With another value than the last, the call gets 429 for up to 3 s, and then 409 `node_in_use` if the first agent still answers."""
    gpus: NotRequired[list[Label]]
    """One id for each card in `resources`. The default is 0, 1 and so on."""
    rack: NotRequired[str]
    partition: NotRequired[str]
    attributes: NotRequired[dict[str, str]]
    onlyUser: NotRequired[str]
    """Send this node only this user's containers."""
    address: NotRequired[str]
    """Where containers on other nodes can reach it. The default is its name."""
    containment: NotRequired[Containment]
    version: NotRequired[str]
    features: NotRequired[Features]


class NodeRegistered(TypedDict):
    id: NodeID
    token: str
    cursor: Sequence
    """The first `ack` of an agent that has none higher. It covers every start that the node has reported."""
    expiryMs: int
    """Silence for this long loses the node."""


class Health(TypedDict):
    """An unhealthy node keeps its containers and gets no new ones."""

    healthy: bool
    report: NotRequired[str]


MemoryMiBItem: TypeAlias = int


Vcore: TypeAlias = float


class Sample(TypedDict):
    """What a running container has used in about the last second."""

    memoryMiB: int
    vcores: float


class DeadlineOrder(TypedDict):
    """When the server now means to stop a container. The node only times the launch's `stopNotice` by it."""

    id: ContainerID
    timeLeftMs: NotRequired[int]
    """Without it, there is no deadline any more."""


StreamKind: TypeAlias = Literal["attach", "exec", "forward"]
"""`attach` reaches the container's own input or terminal, `exec` runs another command in it, and `forward` reaches a port."""


class StreamRefusal(TypedDict):
    code: str
    """`ended`, `taken_over`, `cannot_run`, `cannot_connect`, `too_many` or `unsupported`."""
    detail: str
    exitCode: NotRequired[int]
    """With `cannot_run`, what a shell would give."""


class TerminalSize(TypedDict):
    rows: int
    columns: int


class Node(TypedDict):
    id: NodeID
    name: str
    state: NodeState
    resources: Resources
    used: Total
    containers: int
    gpus: NotRequired[list[str]]
    rack: str
    partition: NotRequired[str]
    attributes: NotRequired[dict[str, str]]
    onlyUser: NotRequired[str]
    address: NotRequired[str]
    containment: NotRequired[Containment]
    version: NotRequired[str]
    features: NotRequired[Features]
    healthReport: NotRequired[str]
    drained: NotRequired[bool]
    """It gets no work until it is resumed. This lasts while it is lost or shut down, and after."""
    drainReason: NotRequired[str]
    drainDeadline: NotRequired[str]
    registeredAt: str
    lastHeardAt: NotRequired[str]
    duplicateRefusedAt: NotRequired[str]
    """When a second agent with a copy of this node's identity was last turned away."""
    reported: bool
    """It has been heard from since the server started. Until then it gets nothing."""


class NodeList(TypedDict):
    nodes: list[Node]
    nextPage: NotRequired[str]


class DrainRequest(TypedDict):
    reason: NotRequired[str]
    withinMs: NotRequired[int]
    """Stop what still runs after this long. Without it, containers may run to their end."""
    keepDeadline: NotRequired[bool]
    """Without `withinMs`, leave an earlier drain's deadline as it is, instead of cancelling it."""


LogName: TypeAlias = str
"""`stdout`, `stderr`, or `files/` and the path of a file under `<LOG_DIR>`."""


GapCause: TypeAlias = Literal["CAPPED", "REMOVED", "DAMAGED", "NODE_DISK", "LOST"]
"""
Why bytes are missing. CAPPED: they lay between the head and the tail that are kept of a log. REMOVED: they were
deleted from the server, as when it makes room. DAMAGED: what the server stored is spoilt. NODE_DISK: the server was away,
and the node's disk could not hold them. LOST: the node says that they were written, and the server does not have them.

"""


class OutputChunk(TypedDict):
    """Bytes of one log, sent in order."""

    containerId: ContainerID
    name: LogName
    offset: int
    """Where `data` begins among all the bytes ever written to the log."""
    data: NotRequired[str]
    """At most 1 MiB."""
    size: NotRequired[int]
    """In place of `data`, this many bytes follow the line as they are."""
    skip: NotRequired[bool]
    """The node no longer has what the server lacks before `offset`. `cause` says why."""
    cause: NotRequired[GapCause]
    version: NotRequired[int]
    """Rises when a file is rewritten. Its log then begins again at offset 0."""


class LogPosition(TypedDict):
    containerId: ContainerID
    name: LogName
    next: int
    """The offset to send from. It lags when an attached reader is slow."""
    closed: NotRequired[bool]
    """The server wants no more of this log."""
    version: NotRequired[int]
    """The version that the server has."""


class OutputEvent(TypedDict):
    """Bytes, a gap, a container's completion or the end of the stream. One with none of these only keeps the connection alive."""

    cursor: NotRequired[str]
    containerId: NotRequired[ContainerID]
    task: NotRequired[TaskIndex]
    master: NotRequired[bool]
    name: NotRequired[LogName]
    data: NotRequired[str]
    size: NotRequired[int]
    """With `raw`, this many bytes follow the line."""
    missed: NotRequired[int]
    """This many bytes of the log are missing here. With no `containerId`, they could be any container's."""
    cause: NotRequired[GapCause]
    total: NotRequired[int]
    """With `end`: what the bytes and gaps of all events from the very beginning add up to. It is left out with `task` and `trimmed`."""
    completed: NotRequired[Reason]
    """The container has ended, and no more of its bytes follow."""
    end: NotRequired[bool]
    """Nothing follows. With `follow`, the application has settled."""


class Log(TypedDict):
    name: LogName
    written: int
    """Bytes that the container wrote, as its node says."""
    kept: int
    """Bytes that can be read."""


EventKind: TypeAlias = Literal["app", "container", "node", "reset"]
"""`reset` means that events were missed, so that the follower must list what it needs again."""


class ClusterEvent(TypedDict):
    kind: EventKind
    at: str
    id: NotRequired[str]
    """The application, container or node."""
    state: NotRequired[str]
    """Its new state, or REMOVED."""
    appId: NotRequired[AppID]
    nodeId: NotRequired[NodeID]
    user: NotRequired[str]
    queue: NotRequired[str]
    finalStatus: NotRequired[FinalStatus]
    settled: NotRequired[bool]
    task: NotRequired[TaskIndex]
    reason: NotRequired[Reason]
    exitCode: NotRequired[int]


class Gate(TypedDict):
    """After a start, nothing is granted or preempted until the known nodes have reported or `recovery.wait` has passed."""

    open: bool
    waitingFor: int
    """Nodes that have not reported."""
    opensBy: NotRequired[str]


RecentUse: TypeAlias = float
"""
Past use, as so many seconds of the whole partition, in the resource of which that is most.
It halves with each `recentUse.halfLife`. Divided by the weight, it breaks ties, or decides where the ordering is `recent-use`.

"""


class UsageRow(TypedDict):
    queue: str
    user: str
    apps: int
    containers: int
    vcoreHours: float
    memoryGiBHours: float
    gpuHours: float
    usedCpuHours: float
    """Known once a container has completed."""
    usedMemoryGiBHours: float
    """Each completed container's peak times its time."""


class Config(TypedDict):
    yaml: str
    """The text of a configuration file."""


class Member(TypedDict):
    """One server of a cluster."""

    id: str
    url: NotRequired[str]
    """Where clients reach it. It is known only while it answers."""
    peerAddress: NotRequired[str]
    """Where the other servers reach it."""
    leader: bool
    voter: bool
    """False until it has caught up for the first time."""
    reachable: bool
    """It has just answered the leader."""
    lag: NotRequired[int]
    """How many of the cluster's writes it has yet to receive, as of its last answer to the leader."""
    version: NotRequired[str]


class ServerList(TypedDict):
    servers: list[Member]


class ServerJoin(TypedDict):
    id: Label
    peerAddress: str
    """Where the other servers reach it."""
    dialledHost: NotRequired[str]
    """The name under which it knows the server that it calls."""


class ServerJoined(TypedDict):
    trust: str
    """The secret certificate and key by which the servers know each other."""
    leaderPeerAddress: str
    """Where the new server must be able to reach the leader."""


TokenRole: TypeAlias = Literal["admin", "user", "monitor", "join"]
"""A monitor reads only metrics and events."""


class TokenRequest(TypedDict):
    role: TokenRole
    user: NotRequired[UserName]
    groups: NotRequired[list[UserName]]
    """For queue ACLs."""
    validForMs: NotRequired[int]
    """The default is 90 days, or 24 hours for a join token."""
    replacesNode: NotRequired[str]
    """For a join token. Its agent may take the name of this node when that is lost or shut down. It is good for no other name."""


class Token(TypedDict):
    id: str
    role: TokenRole
    user: NotRequired[str]
    groups: NotRequired[list[str]]
    replacesNode: NotRequired[str]
    createdAt: str
    expiresAt: str


class IssuedToken(TypedDict):
    token: str
    """A JWT. Its claim `ca`, if present, is the SHA-256 in hex of the certificate of the server's own CA."""
    info: Token


class TokenList(TypedDict):
    tokens: list[Token]
    nextPage: NotRequired[str]


class SignInLink(TypedDict):
    path: str
    """Relative to the server's URL."""
    expiresAt: str


class KeyRotation(TypedDict):
    retireAfterMs: NotRequired[int]
    """Refuse what older keys signed after this long. Without it, those tokens last until they expire. Zero also replaces the CA of the server."""


class Key(TypedDict):
    id: str
    createdAt: str


class AuditEntry(TypedDict):
    at: str
    user: str
    action: str
    target: str
    detail: NotRequired[str]


class AuditList(TypedDict):
    entries: list[AuditEntry]
    nextPage: NotRequired[str]


class Image(TypedDict):
    """
    A container image to run the command in. Its layers are uploaded files, so neither server nor node calls a registry.
    `bobbin image REFERENCE` uploads one and prints this object. It needs the node features `image` and `image/ARCHITECTURE`.

    """

    name: NotRequired[str]
    """For people: where it came from, with its digest."""
    architecture: str
    """As in the image's configuration: `amd64` or `arm64`, say."""
    layers: list[SHA256]
    """Uploaded tar archives in the OCI layer format, plain or compressed with gzip or zstd. The lowest is first."""
    env: NotRequired[dict[str, str]]
    """The image's own variables. The launch's override them."""
    mounts: NotRequired[list[Mount]]


Constraint = TypedDict(
    "Constraint",
    {
        "and": NotRequired[list["Constraint"]],
        "or": NotRequired[list["Constraint"]],
        "affinity": NotRequired[TagRule],
        "antiAffinity": NotRequired[TagRule],
        "cardinality": NotRequired[TagRule],
        "attribute": NotRequired[AttributeRule],
    },
)


class AppUpdate(TypedDict):
    queue: NotRequired[str]
    priority: NotRequired[Priority]
    held: NotRequired[bool]
    """A held application is granted nothing more. What it runs carries on."""
    taskChange: NotRequired[TaskChange]


class App(TypedDict):
    """Only the owner and administrators see `diagnostics`, `warnings` and `trackingUrl`."""

    id: AppID
    name: str
    type: NotRequired[str]
    tags: NotRequired[list[str]]
    user: str
    queue: str
    priority: int
    managed: bool
    state: AppState
    finalStatus: FinalStatus
    settled: bool
    """It has ended, its processes are gone and its logs are complete."""
    held: NotRequired[bool]
    """It is granted nothing until it is released."""
    mayChange: NotRequired[bool]
    """The caller may kill, hold and move it. Only the reading of one application states this."""
    needs: NotRequired[list[AppID]]
    """Its submission's `after` and `afterEach`."""
    retryOf: NotRequired[AppID]
    taskChange: NotRequired[TaskChange]
    diagnostics: NotRequired[str]
    trackingUrl: NotRequired[str]
    progress: float
    """From 0 to 1."""
    submittedAt: str
    startedAt: NotRequired[str]
    """When it was first granted a container."""
    workStartedAt: NotRequired[str]
    """When it was first granted one besides its master's."""
    endedAt: NotRequired[str]
    attempts: list[Attempt]
    tasks: TaskCounts
    used: Total
    containers: int
    """How many it holds, its master's included."""
    waiting: int
    """How many it has asked for and not yet been granted."""
    usage: Usage
    missing: NotRequired[Missing]
    warnings: NotRequired[list[Warning]]
    """The first ten that differ."""


class AppList(TypedDict):
    apps: list[App]
    nextPage: NotRequired[str]
    counts: NotRequired[AppCounts]


class NodeChange(TypedDict):
    event: Sequence
    id: NodeID
    state: NodeState


class Measurements(TypedDict):
    """
    A container's life from its start, in steps of `stepMs`, of which the last may be shorter. The two lists have an
    item for each step. Steps begin at 5 s, and double whenever there would be more than 60.

    """

    now: NotRequired[Sample]
    stepMs: NotRequired[int]
    memoryMiB: NotRequired[list[MemoryMiBItem]]
    """The most that a sample saw. Cached files do not count."""
    vcores: NotRequired[list[Vcore]]
    """How many cores were busy, on average."""


class ContainerReport(TypedDict):
    """A completion states how much the container wrote and the hash of its results, so that any loss on the way shows."""

    id: ContainerID
    state: Literal["RUNNING", "COMPLETED"]
    exitCode: NotRequired[int]
    cause: NotRequired[
        Literal[
            "EXITED",
            "STOPPED",
            "LAUNCH_FAILED",
            "COLLECT_FAILED",
            "OUT_OF_MEMORY",
            "OUT_OF_DISK",
            "DISKS_FAILED",
            "LOST",
        ]
    ]
    """
    What ended it. EXITED is by itself, and STOPPED on a stop order, whatever the exit code.
    The default is STOPPED if there was such an order, and otherwise EXITED.

    """
    diagnostics: NotRequired[str]
    peakMemoryMiB: NotRequired[int]
    cpuSeconds: NotRequired[float]
    measurements: NotRequired[Measurements]
    stdoutBytes: NotRequired[ByteCount]
    stderrBytes: NotRequired[ByteCount]
    logFileBytes: NotRequired[ByteCount]
    resultsSha256: NotRequired[SHA256]


class StreamOrder(TypedDict):
    """Call `answerStream`, unless you have handled a cursor at or above `event`."""

    event: Sequence
    id: str
    containerId: ContainerID
    kind: StreamKind
    port: NotRequired[int]
    revoked: NotRequired[bool]
    """Do not dial. The earlier stream with this `id` has ended with its token, so end its command."""


class StreamHello(TypedDict):
    client: str
    """A random name for the caller. A new one takes a terminal over, and is sent its recent output."""
    resume: NotRequired[bool]
    """This caller has been welcomed before, so nothing is to be started or taken over."""
    command: NotRequired[list[str]]
    """With `exec`, the program and its arguments."""
    stdin: NotRequired[bool]
    """With `exec`, the command reads input."""
    terminal: NotRequired[TerminalSize]
    """The caller's size. With `exec`, it also asks for a terminal."""
    term: NotRequired[str]
    """With `exec`, the value for TERM."""


class OutputReceipt(TypedDict):
    logs: list[LogPosition]


class LogList(TypedDict):
    logs: list[Log]
    """`files/(unknown)` stands for lost bytes of log files whose names are lost too."""


class Cluster(TypedDict):
    version: str
    scheduler: Literal["fifo", "capacity", "fair"]
    startedAt: str
    capacity: Total
    used: Total
    nodes: int
    apps: int
    """Those that have not settled."""
    containers: int
    gate: Gate
    caller: Token


class QueueUser(TypedDict):
    name: str
    weight: float
    max: Total
    used: Total
    recentUseSeconds: RecentUse


UsageReport = TypedDict(
    "UsageReport",
    {
        "from": NotRequired[str],
        "to": str,
        "rows": list[UsageRow],
    },
)


class Launch(TypedDict):
    """What a container runs."""

    command: list[CommandItem]
    """
    The program and its arguments. No shell reads them. `<LOG_DIR>` stands for the container's
    log directory and `<BOBBIN>` for the node's bobbin executable, unless `literal` is set.

    """
    literal: NotRequired[bool]
    """Expand nothing in `command`."""
    yarn: NotRequired[bool]
    """Run `command` and set `env` as YARN's NodeManager would, through the shell and with YARN's variables."""
    env: NotRequired[dict[str, str]]
    """Added to PATH, HOME, USER and TMPDIR. The agent's `BOBBIN_` variables and those that choose GPUs override it."""
    dir: NotRequired[str]
    """An absolute directory to start in, where the node has it. Otherwise the container starts in its own."""
    image: NotRequired[Image]
    files: NotRequired[list[File]]
    """Put into the container's own directory."""
    collect: NotRequired[list[CollectItem]]
    """Glob patterns, relative to where the command started. Matches become the container's results, however it ends."""
    collectAfter: NotRequired[str]
    """Of the matches in `dir`, take only the files that have changed since, by their file system's clock (ctime)."""
    keepNewFiles: NotRequired[bool]
    """What it writes in its own directory becomes its results, beside the matches of `collect`. Files past a limit are left out with a warning."""
    viewOfDir: NotRequired[bool]
    """Start in a private view of `dir`, so that `collect` finds no other container's files."""
    leaveResults: NotRequired[bool]
    """With `viewOfDir`, the files that it writes are put into `dir` when it ends."""
    stdin: NotRequired[bool]
    """It reads what an `attach` stream sends. Otherwise its input is empty."""
    terminal: NotRequired[TerminalSize]
    """It runs on a terminal of this size, whose output goes to an `attach` stream and is not stored."""
    maxUnattendedMs: NotRequired[int]
    """It is stopped once its terminal, or its unfinished input, has had no stream for so long. The default is an hour."""
    graceMs: NotRequired[int]
    """From TERM to KILL when it is stopped, up to the queue's `maxGrace`. The default is the node's."""
    stopNotice: NotRequired[StopNotice]
    pinCores: NotRequired[bool]
    """It runs on cores that no other pinned container has, one for each whole vcore."""
    umask: NotRequired[int]
    """The default is 18 (022)."""
    rlimits: NotRequired[dict[str, int]]
    """Soft limits by name: `as`, `core`, `cpu`, `data`, `fsize`, `memlock`, `nofile`, `nproc` or `stack`. -1 is unlimited. The node's hard limits cap them."""


class Placement(TypedDict):
    """Where a container may and should go."""

    nodes: NotRequired[list[Label]]
    """Preferred nodes."""
    racks: NotRequired[list[Label]]
    """Preferred racks."""
    strict: NotRequired[bool]
    """Never go beyond `nodes` and `racks`."""
    relaxAfterMs: NotRequired[int]
    """How long to hold out for the preferred places. The default is configured."""
    partition: NotRequired[str]
    """The node partition (YARN's node label)."""
    strategy: NotRequired[Strategy]
    tags: NotRequired[list[Label]]
    """Tags for constraints to count."""
    constraint: NotRequired[Constraint]
    features: NotRequired[Features]


class Container(TypedDict):
    """
    Only the owner, the master and administrators see `diagnostics`, `measurements` and `resultsSha256`. That hash and
    the counts of bytes are what its node says it produced, whatever the server has kept.

    """

    id: ContainerID
    appId: AppID
    askId: str
    nodeId: NodeID
    resources: Resources
    gpus: NotRequired[list[str]]
    master: NotRequired[bool]
    task: NotRequired[TaskIndex]
    state: ContainerState
    stopping: NotRequired[bool]
    """Its node has been told to stop it."""
    gang: NotRequired[bool]
    timeLimitMs: NotRequired[int]
    partition: NotRequired[str]
    wantedAt: NotRequired[str]
    """When its master asked for it."""
    grantedAt: str
    startedAt: NotRequired[str]
    endedAt: NotRequired[str]
    exitCode: NotRequired[int]
    reason: NotRequired[Reason]
    diagnostics: NotRequired[str]
    peakMemoryMiB: NotRequired[int]
    cpuSeconds: NotRequired[float]
    measurements: NotRequired[Measurements]
    stdoutBytes: NotRequired[ByteCount]
    stderrBytes: NotRequired[ByteCount]
    logFileBytes: NotRequired[ByteCount]
    resultsSha256: NotRequired[SHA256]


class ContainerList(TypedDict):
    containers: list[Container]
    nextPage: NotRequired[str]


class ContainerStart(TypedDict):
    launch: Launch
    task: NotRequired[TaskIndex]


class MasterRegistered(TypedDict):
    appId: AppID
    attemptId: str
    attempt: int
    queue: str
    largestAllocation: Total
    containers: list[Container]
    """What the application holds besides its master, earlier attempts' containers included. Their completions follow as events."""
    asks: list[AskStatus]
    """This attempt's asks so far."""
    tasks: Tasks
    expiryMs: int
    """Silence for this long fails the attempt."""


class Ask(TypedDict):
    """
    A wish for containers of one kind. Under one id only `count` can change. Repeats must state the
    same `resources`, and may leave out the rest.

    """

    id: str
    """Chosen by the master."""
    count: int
    """
    The total ever wanted under this id in this attempt, so a repeat cannot allocate twice. Raise it
    to replace a container. Lowering it cancels what still waits, and takes nothing back.

    """
    resources: Resources
    priority: NotRequired[int]
    """Higher goes first within the application."""
    gang: NotRequired[bool]
    """Grant all the waiting containers together or none."""
    timeLimitMs: NotRequired[Millis]
    """Stop each container this long after its grant. Work with a limit can run in room held for others. One above the lifetime that the queue sets is refused."""
    placement: NotRequired[Placement]
    launch: NotRequired[Launch]
    """Start each container with this as it is granted."""
    tasks: NotRequired[list[TaskRange]]
    """Task indexes, given to the grants in this order. `count` cannot exceed their number."""


class Start(TypedDict):
    """Ignored for a container that is already started or has ended."""

    containerId: ContainerID
    launch: Launch
    task: NotRequired[TaskIndex]


class AllocateRequest(TypedDict):
    seq: NotRequired[Sequence]
    """Rises with each call. A call below the highest seen changes nothing."""
    ack: NotRequired[Sequence]
    """The `cursor` of the last reply that was handled."""
    waitMs: NotRequired[WaitMs]
    asks: NotRequired[list[Ask]]
    start: NotRequired[list[Start]]
    release: NotRequired[list[ContainerID]]
    """Give these back. One that is started completes when its processes are gone."""
    resize: NotRequired[list[Resize]]
    blacklist: NotRequired[list[Label]]
    """Nodes and racks to avoid. It replaces the list before."""
    avoid: NotRequired[list[Label]]
    """Nodes to keep off where possible, the least wanted first. The server heeds as many as leave a place for what waits. It replaces the list before."""
    progress: NotRequired[float]


class AllocateReply(TypedDict):
    """
    At most 5,000 events. Each has a rising `event` number: drop any at or below a cursor that you have
    handled. For one container, handle the lists in the order granted, started, resized, warned, completed.

    """

    cursor: Sequence
    granted: list[Grant]
    started: list[Started]
    """A container that ends at once may appear only as completed."""
    resized: NotRequired[list[Resized]]
    warned: NotRequired[list[PreemptionWarning]]
    completed: list[Completion]
    nodes: NotRequired[list[NodeChange]]
    asks: list[AskStatus]
    """The asks named in the request or in `granted`, and up to 100 others that still wait."""
    headroom: Total
    shutdown: NotRequired[Shutdown]
    resync: NotRequired[bool]
    """The server was restored to a time before `ack`. Register again, and carry on from what that returns."""
    token: NotRequired[str]
    """A renewed token to use from now on."""


class Heartbeat(TypedDict):
    seq: NotRequired[Sequence]
    """Rises with each call. A call below the highest seen changes nothing."""
    ack: NotRequired[Sequence]
    """The `cursor` of the last reply whose starts are recorded."""
    waitMs: NotRequired[WaitMs]
    full: NotRequired[bool]
    """`containers` is all that the node has. An unlisted one whose start `ack` covers is gone."""
    containers: NotRequired[list[ContainerReport]]
    """Changes. Repeat each until a call that carries it is answered."""
    health: NotRequired[Health]
    leaving: NotRequired[bool]
    """The node is shutting down for good. What it still holds is lost."""


class StartOrder(TypedDict):
    event: Sequence
    id: ContainerID
    appId: AppID
    attemptId: str
    user: str
    submittedAt: str
    resources: Resources
    gpus: NotRequired[list[str]]
    launch: Launch
    task: NotRequired[TaskIndex]
    taskCount: NotRequired[int]
    timeLeftMs: NotRequired[int]
    """Until the server means to stop it, if it does."""
    attached: NotRequired[bool]
    """While the server holds output back, let the container wait instead of dropping any."""
    masterToken: NotRequired[str]
    """Only for a master. It goes into a file that its user alone can read."""


class QueuePartition(TypedDict):
    name: str
    """Empty for the nodes that are in no partition."""
    guarantee: Total
    max: Total
    fairShare: Total
    used: Total
    pending: Total
    recentUseSeconds: NotRequired[RecentUse]
    users: NotRequired[list[QueueUser]]
    """Those who have an application in this leaf, or have used it recently, by name."""


class MasterSpec(TypedDict):
    """The container for a managed master, which may have zero vcores."""

    resources: Resources
    launch: Launch
    placement: NotRequired[Placement]
    firstAsk: NotRequired[Ask]
    """
    Made for the first attempt as soon as its master has a container, so that work starts while the master does. The master finds
    it in `asks` when it registers, and gets all its events. Whatever its count, the uploads that its launch names are kept.

    """


class AskCheck(TypedDict):
    name: NotRequired[str]
    """The application's name, for placement rules."""
    priority: NotRequired[Priority]
    master: NotRequired[Resources]
    """The size of its master, if it is to be managed."""
    explain: NotRequired[bool]
    """Also say whether it would start now."""
    queue: NotRequired[str]
    ask: Ask


class Remedy(TypedDict):
    """The smallest change with which the same checks pass now."""

    summary: str
    queue: NotRequired[str]
    priority: NotRequired[Priority]
    ask: NotRequired[Ask]
    """The ask to make instead."""


class HeartbeatReply(TypedDict):
    """
    At most 5,000 orders. Drop a start whose `event` is at or below a cursor that you have handled.
    Handle starts first. Report a stop for an unknown container as COMPLETED with the cause STOPPED.

    """

    cursor: Sequence
    start: list[StartOrder]
    stop: list[ContainerID]
    resize: NotRequired[list[Resized]]
    deadlines: NotRequired[list[DeadlineOrder]]
    streams: NotRequired[list[StreamOrder]]
    measure: NotRequired[list[ContainerID]]
    """Report each of these again, with its `measurements`. Only a node with the feature `measure` is asked."""
    resync: NotRequired[bool]
    """Send a `full` report."""
    token: NotRequired[str]
    """A renewed token to use from now on."""


class Queue(TypedDict):
    path: str
    state: Literal["RUNNING", "STOPPED", "DRAINING"]
    leaf: bool
    """Applications run only in leaves."""
    ordering: str
    weight: NotRequired[float]
    guarantee: Total
    max: Total
    fairShare: Total
    used: Total
    pending: Total
    apps: int
    partitions: NotRequired[list[QueuePartition]]
    """The same figures for each node partition, since each is shared out by itself. Those above are their sums."""


class QueueList(TypedDict):
    queues: list[Queue]


class Submission(TypedDict):
    name: str
    """Every user can see it."""
    type: NotRequired[str]
    """The framework."""
    tags: NotRequired[list[Label]]
    queue: NotRequired[str]
    """A leaf's path or short name. Placement rules decide without it."""
    priority: NotRequired[Priority]
    master: NotRequired[MasterSpec]
    maxAttempts: NotRequired[int]
    """How often a managed master may fail by its own fault. The default is `masters.maxAttempts`."""
    failureWindowMs: NotRequired[Millis]
    """Only failures this recent count towards `maxAttempts`. Without it, all do."""
    keepContainers: NotRequired[bool]
    """A failed attempt's started containers pass to the next."""
    lifetimeMs: NotRequired[Millis]
    """Kill it this long after submission."""
    leaseMs: NotRequired[Millis]
    """Kill it when its lease has not been renewed for this long."""
    after: NotRequired[list[AppID]]
    """Wait, holding no room, until these have succeeded. If one does not, this application fails."""
    afterAny: NotRequired[list[AppID]]
    """Wait, holding no room, until these have ended in any way."""
    afterEach: NotRequired[list[AppID]]
    """
    Wait, holding no room, until a task of each of these has succeeded, or it has ended. From then on the
    master is to follow their tasks, and start its task N once their task N has succeeded.

    """
    beginAt: NotRequired[str]
    """Wait, holding no room, until this time."""
    held: NotRequired[bool]
    """Wait, holding no room, until it is released."""
    exclude: NotRequired[list[Label]]
    """Nodes on which nothing of it may run, its master included."""
    retryOf: NotRequired[AppID]
    """The application whose unfinished work this one takes up."""
    taskCount: NotRequired[int]
    """How many tasks there are, for views and `BOBBIN_TASK_COUNT`."""
    skippedTasks: NotRequired[int]
    """How many of them will not run, as in a retry. Views count against the rest."""
    attached: NotRequired[bool]
    """The submitter follows the output. While it does, a container waits for it instead of losing bytes to the log cap."""


class Wait(TypedDict):
    """Why an ask, and any others like it, waits."""

    askId: str
    waiting: int
    resources: Resources
    verdict: Verdict
    summary: str
    cause: Cause
    ahead: NotRequired[list[Rival]]
    """The first applications whose turn comes earlier."""
    remedy: NotRequired[Remedy]
    estimatedStart: NotRequired[str]
    """Only where time limits allow an estimate."""


class ConfigPreview(TypedDict):
    queues: list[Queue]
    started: list[AppEffect]
    preempted: list[AppEffect]
    stranded: list[AppEffect]
    """Their queue is gone, or an ask of theirs could never be granted."""


class Explanation(TypedDict):
    summary: str
    """One sentence on what binds most."""
    verdict: Verdict
    cause: Cause
    waits: list[Wait]
    """The first kinds of waiting ask (5 to 20, by the size of the cluster), in the order of their turns."""


class AskVerdict(TypedDict):
    queue: str
    """Where the application would go."""
    resources: Resources
    fitsSomeNode: bool
    """If not, the ask waits until a suitable node joins."""
    explanation: NotRequired[Explanation]
    largestAllocation: Total
