# Code generated from openapi.yaml by generate_operations.py. DO NOT EDIT.

from collections.abc import Iterator

from . import models
from ._transport import Transport
from ._urls import segment


class Operations(Transport):
    """Every operation of the contract."""

    def get_health(self) -> str:
        """Check that the server is up."""
        return self._text("GET", "/healthz")

    def get_readiness(self) -> str:
        """Check that the server can save and answer calls."""
        return self._text("GET", "/readyz")

    def get_metrics(self) -> str:
        """Read the metrics in Prometheus's text format."""
        return self._text("GET", "/metrics")

    def get_profile(self, profile: str, *, seconds: int | None = None) -> Iterator[bytes]:
        """Take a profile for `go tool pprof`."""
        return self._stream("GET", f"/debug/pprof/{segment(profile)}", query={"seconds": seconds})

    def stream_events(self, *, last_event_id: str | None = None, app: models.AppID | None = None, kind: list[models.EventKind] | None = None) -> Iterator[bytes]:
        """Follow changes to applications, containers and nodes."""
        return self._stream("GET", "/v1/events", query={"app": app, "kind": kind}, header={"Last-Event-ID": last_event_id})

    def get_contract(self) -> Iterator[bytes]:
        """Read this contract."""
        return self._stream("GET", "/openapi.yaml")

    def submit_app(self, body: models.Submission, *, idempotency_key: str | None = None, id: models.AppID | None = None) -> models.Submitted:
        """Submit an application."""
        return self._json("POST", "/v1/apps", query={"id": id}, header={"Idempotency-Key": idempotency_key}, json=body)

    def list_apps(self, *, state: list[models.AppState] | None = None, final_status: models.FinalStatus | None = None, user: str | None = None, user_contains: str | None = None, queue: str | None = None, name: str | None = None, since: str | None = None, newer_than: models.AppID | None = None, known_as: str | None = None, count: bool | None = None, limit: int | None = None, page: str | None = None) -> models.AppList:
        """List applications, newest first."""
        return self._json("GET", "/v1/apps", query={"state": state, "finalStatus": final_status, "user": user, "userContains": user_contains, "queue": queue, "name": name, "since": since, "newerThan": newer_than, "knownAs": known_as, "count": count, "limit": limit, "page": page})

    def reserve_app_id(self) -> models.ReservedApp:
        """Reserve an id to submit under."""
        return self._json("POST", "/v1/app-ids")

    def get_app(self, id: models.AppID, *, wait_ms: models.WaitMs | None = None) -> models.App:
        """Read an application, or wait for it to settle."""
        return self._json("GET", f"/v1/apps/{segment(id)}", query={"waitMs": wait_ms})

    def update_app(self, id: models.AppID, body: models.AppUpdate) -> models.App:
        """Move, hold or release an application, or change its priority or its tasks."""
        return self._json("PATCH", f"/v1/apps/{segment(id)}", json=body)

    def kill_app(self, id: models.AppID) -> models.App:
        """Kill an application."""
        return self._json("POST", f"/v1/apps/{segment(id)}/kill")

    def explain_app(self, id: models.AppID) -> models.Explanation:
        """Say why an application waits, or how it ended."""
        return self._json("GET", f"/v1/apps/{segment(id)}/explain")

    def renew_lease(self, id: models.AppID) -> models.App:
        """Keep an application with `leaseMs` alive."""
        return self._json("POST", f"/v1/apps/{segment(id)}/lease")

    def get_submission(self, id: models.AppID) -> models.Submission:
        """Read what was submitted, with its command and environment."""
        return self._json("GET", f"/v1/apps/{segment(id)}/submission")

    def get_tasks(self, id: models.AppID) -> models.Tasks:
        """Read which tasks are running, have succeeded and have failed."""
        return self._json("GET", f"/v1/apps/{segment(id)}/tasks")

    def kill_task(self, id: models.AppID, task: models.TaskIndex) -> models.App:
        """Kill one task."""
        return self._json("POST", f"/v1/apps/{segment(id)}/tasks/{segment(task)}/kill")

    def list_containers(self, id: models.AppID, *, state: models.ContainerState | None = None, task: models.TaskIndex | None = None, tasks: list[models.TaskIndex] | None = None, failed: bool | None = None, measure: bool | None = None, limit: int | None = None, page: str | None = None) -> models.ContainerList:
        """List an application's containers, oldest first."""
        return self._json("GET", f"/v1/apps/{segment(id)}/containers", query={"state": state, "task": task, "tasks": tasks, "failed": failed, "measure": measure, "limit": limit, "page": page})

    def get_container(self, id: models.ContainerID) -> models.Container:
        """Read a container."""
        return self._json("GET", f"/v1/containers/{segment(id)}")

    def measure_container(self, id: models.ContainerID) -> models.Measurements:
        """Read a container's memory and CPU, now and over time."""
        return self._json("GET", f"/v1/containers/{segment(id)}/measurements")

    def preempt_container(self, id: models.ContainerID) -> None:
        """Take a container away at once."""
        return self._empty("POST", f"/v1/containers/{segment(id)}/preempt")

    def check_ask(self, body: models.AskCheck) -> models.AskVerdict:
        """Try an ask without submitting anything."""
        return self._json("POST", "/v1/asks/check", json=body)

    def register_master(self, body: models.MasterRegistration) -> models.MasterRegistered:
        """Announce that the master is running."""
        return self._json("POST", "/v1/master/register", json=body)

    def allocate(self, body: models.AllocateRequest) -> models.AllocateReply:
        """Ask for, start and release containers, and hear what happened."""
        return self._json("POST", "/v1/master/allocate", json=body)

    def finish_master(self, body: models.Finish) -> models.App:
        """End the application with a verdict."""
        return self._json("POST", "/v1/master/finish", json=body)

    def start_container(self, id: models.ContainerID, body: models.ContainerStart) -> models.Container:
        """Start one granted container."""
        return self._json("POST", f"/v1/containers/{segment(id)}/start", json=body)

    def stop_container(self, id: models.ContainerID) -> models.Container:
        """Stop one container."""
        return self._json("POST", f"/v1/containers/{segment(id)}/stop")

    def register_node(self, body: models.NodeRegistration) -> models.NodeRegistered:
        """Join a node to the cluster."""
        return self._json("POST", "/v1/nodes/register", json=body)

    def list_nodes(self, *, state: models.NodeState | None = None, limit: int | None = None, page: str | None = None) -> models.NodeList:
        """List nodes by name."""
        return self._json("GET", "/v1/nodes", query={"state": state, "limit": limit, "page": page})

    def get_node(self, id: models.NodeID) -> models.Node:
        """Read a node."""
        return self._json("GET", f"/v1/nodes/{segment(id)}")

    def remove_node(self, id: models.NodeID) -> None:
        """Forget a node and free its name."""
        return self._empty("DELETE", f"/v1/nodes/{segment(id)}")

    def list_node_containers(self, id: models.NodeID, *, limit: int | None = None, page: str | None = None) -> models.ContainerList:
        """List the containers that hold room on a node, oldest first."""
        return self._json("GET", f"/v1/nodes/{segment(id)}/containers", query={"limit": limit, "page": page})

    def heartbeat(self, id: models.NodeID, body: models.Heartbeat) -> models.HeartbeatReply:
        """Report changes and wait for orders."""
        return self._json("POST", f"/v1/nodes/{segment(id)}/heartbeat", json=body)

    def drain_node(self, id: models.NodeID, body: models.DrainRequest) -> models.Node:
        """Give a node no more work, and empty it by a deadline."""
        return self._json("PUT", f"/v1/nodes/{segment(id)}/drain", json=body)

    def resume_node(self, id: models.NodeID) -> models.Node:
        """Bring a drained node back."""
        return self._json("DELETE", f"/v1/nodes/{segment(id)}/drain")

    def push_output(self, id: models.NodeID, body: bytes) -> models.OutputReceipt:
        """Send containers' output to the server."""
        return self._json("POST", f"/v1/nodes/{segment(id)}/output", content=body, content_type="application/octet-stream")

    def get_output(self, id: models.AppID, *, after: str | None = None, follow: bool | None = None, raw: bool | None = None, task: models.TaskIndex | None = None, trimmed: bool | None = None) -> Iterator[bytes]:
        """Stream the stdout and stderr of all an application's containers."""
        return self._stream("GET", f"/v1/apps/{segment(id)}/output", query={"after": after, "follow": follow, "raw": raw, "task": task, "trimmed": trimmed})

    def list_logs(self, id: models.ContainerID) -> models.LogList:
        """List a container's logs."""
        return self._json("GET", f"/v1/containers/{segment(id)}/logs")

    def get_log(self, id: models.ContainerID, *, name: models.LogName | None = None, tail: int | None = None, follow: bool | None = None, raw: bool | None = None, after: str | None = None) -> Iterator[bytes]:
        """Read or follow one log."""
        return self._stream("GET", f"/v1/containers/{segment(id)}/log", query={"name": name, "tail": tail, "follow": follow, "raw": raw, "after": after})

    def discard_uploads(self) -> None:
        """Delete the caller's uploads that no unsettled application needs."""
        return self._empty("DELETE", "/v1/files")

    def upload_file(self, sha256: models.SHA256, body: bytes) -> None:
        """Upload a file for launches to use."""
        return self._empty("PUT", f"/v1/files/{segment(sha256)}", content=body, content_type="application/octet-stream")

    def upload_file_piece(self, sha256: models.SHA256, upload: str, offset: models.ByteCount, body: bytes, *, last: bool | None = None) -> None:
        """Upload a file in pieces, as a proxy's limit on bodies may require."""
        return self._empty("PATCH", f"/v1/files/{segment(sha256)}", query={"upload": upload, "offset": offset, "last": last}, content=body, content_type="application/octet-stream")

    def touch_file(self, sha256: models.SHA256) -> None:
        """Check that a file is already uploaded, and keep it longer."""
        return self._empty("HEAD", f"/v1/files/{segment(sha256)}")

    def download_file(self, sha256: models.SHA256, *, container: models.ContainerID | None = None) -> Iterator[bytes]:
        """Download an uploaded file."""
        return self._stream("GET", f"/v1/files/{segment(sha256)}", query={"container": container})

    def discard_results(self, id: models.AppID) -> None:
        """Delete the results of an application that has settled."""
        return self._empty("DELETE", f"/v1/apps/{segment(id)}/results")

    def download_task_results(self, id: models.AppID, task: models.TaskIndex) -> Iterator[bytes]:
        """Download the result files of a task's last try."""
        return self._stream("GET", f"/v1/apps/{segment(id)}/tasks/{segment(task)}/results")

    def upload_results(self, id: models.ContainerID, body: bytes) -> None:
        """Hand in the files that a launch's `collect` matched."""
        return self._empty("PUT", f"/v1/containers/{segment(id)}/results", content=body, content_type="application/x-tar")

    def upload_results_piece(self, id: models.ContainerID, upload: str, offset: models.ByteCount, body: bytes, *, sha256: models.SHA256 | None = None) -> None:
        """Hand in a container's results in pieces."""
        return self._empty("PATCH", f"/v1/containers/{segment(id)}/results", query={"upload": upload, "offset": offset, "sha256": sha256}, content=body, content_type="application/octet-stream")

    def download_results(self, id: models.ContainerID) -> Iterator[bytes]:
        """Download a container's result files."""
        return self._stream("GET", f"/v1/containers/{segment(id)}/results")

    def get_cluster(self) -> models.Cluster:
        """Read the cluster's totals, and who the caller is."""
        return self._json("GET", "/v1/cluster")

    def get_usage(self, *, from_: str | None = None, to: str | None = None) -> models.UsageReport:
        """Add up what was reserved and what was really used, by queue and user."""
        return self._json("GET", "/v1/usage", query={"from": from_, "to": to})

    def list_queues(self) -> models.QueueList:
        """List the queue tree, parents before children."""
        return self._json("GET", "/v1/queues")

    def get_config(self) -> models.Config:
        """Read the configuration in force."""
        return self._json("GET", "/v1/config")

    def apply_config(self, body: models.Config) -> models.QueueList:
        """Replace the configuration, all or nothing."""
        return self._json("PUT", "/v1/config", json=body)

    def preview_config(self, body: models.Config) -> models.ConfigPreview:
        """Try a configuration on a copy of the live state."""
        return self._json("POST", "/v1/config/preview", json=body)

    def get_activities(self, *, app: models.AppID | None = None, node: models.NodeID | None = None) -> models.ActivityTree:
        """Show what the scheduler makes of each waiting ask now."""
        return self._json("GET", "/v1/activities", query={"app": app, "node": node})

    def record_activities(self, body: models.RecordingRequest) -> None:
        """Record the next rounds in which the scheduler tries anything."""
        return self._empty("PUT", "/v1/activities/recording", json=body)

    def get_recording(self) -> models.Recording:
        """Read the caller's recording."""
        return self._json("GET", "/v1/activities/recording")

    def get_backup(self) -> Iterator[bytes]:
        """Download a consistent copy of the database."""
        return self._stream("GET", "/v1/backup")

    def get_full_backup(self) -> Iterator[bytes]:
        """Download the database together with all logs, uploads and results."""
        return self._stream("GET", "/v1/backup/full")

    def create_token(self, body: models.TokenRequest) -> models.IssuedToken:
        """Issue an admin, user, monitor or join token."""
        return self._json("POST", "/v1/tokens", json=body)

    def list_tokens(self, *, user: str | None = None, limit: int | None = None, page: str | None = None) -> models.TokenList:
        """List the tokens that are good, by id."""
        return self._json("GET", "/v1/tokens", query={"user": user, "limit": limit, "page": page})

    def revoke_token(self, id: str) -> None:
        """Revoke a token."""
        return self._empty("DELETE", f"/v1/tokens/{segment(id)}")

    def create_sign_in_link(self) -> models.SignInLink:
        """Make a link that signs a browser in to the web interface, once."""
        return self._json("POST", "/v1/sign-in-links")

    def rotate_key(self, body: models.KeyRotation) -> models.Key:
        """Sign with a new key from now on."""
        return self._json("POST", "/v1/keys/rotate", json=body)

    def list_audit(self, *, limit: int | None = None, page: str | None = None) -> models.AuditList:
        """List the changes that people made, newest first."""
        return self._json("GET", "/v1/audit", query={"limit": limit, "page": page})

    def list_servers(self) -> models.ServerList:
        """List the servers."""
        return self._json("GET", "/v1/servers")

    def add_server(self, body: models.ServerJoin) -> models.ServerJoined:
        """Let another server join."""
        return self._json("POST", "/v1/servers", json=body)

    def remove_server(self, id: models.Label) -> models.ServerList:
        """Take a server out of the cluster."""
        return self._json("DELETE", f"/v1/servers/{segment(id)}")

    def transfer_leadership(self, id: models.Label) -> models.ServerList:
        """Hand the leadership to this server."""
        return self._json("POST", f"/v1/servers/{segment(id)}/lead")
