"""A throw-away cluster, so that a master can be tried against faults. The fixture `bobbin_cluster` is one."""

import json
import os
import shutil
import subprocess
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, Self, TypeVar

from . import BobbinError, Client, Master
from .models import App, Container

PATIENCE, POLL_INTERVAL = 60, 0.01

T = TypeVar("T")


class Cluster:
    """A server on loopback with no nodes yet. It ends with `close`, or with this process however that ends.

    `config` is the text of a configuration file. `admin` is a client with an administrator's token.
    """

    def __init__(self, config: str = "") -> None:
        program = shutil.which(os.getenv("BOBBIN_PROGRAM") or "bobbin")
        if not program:
            raise BobbinError("a test cluster needs the bobbin program: put it on PATH, or name it in BOBBIN_PROGRAM")
        pipe = subprocess.PIPE
        with ExitStack() as stack:
            self._process = stack.enter_context(
                subprocess.Popen([program, "test-cluster"], stdin=pipe, stdout=pipe, text=True, start_new_session=True)
            )
            started = self._order("start", config=config)
            self.url: str = started["url"]
            self.admin = stack.enter_context(Client(self.url, started["token"], patience=0))
            self._stack = stack.pop_all()

    def close(self) -> None:
        """End every container, node and the server, and remove their files."""
        self._stack.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def add_pretend_node(self, **registration: Any) -> str:
        """Add a node that runs nothing, and return its name.

        It acts out `true`, `false` and `sleep SECONDS`, and any other command runs until `exit` or a stop.
        The arguments are fields of a `NodeRegistration`. Without `resources` it has 4 vcores and 8 GiB.
        """
        return str(self._order("add", node=registration)["name"])

    def add_real_node(self, **registration: Any) -> str:
        """Add a node that runs commands on this machine, and return its name."""
        return str(self._order("add", node=registration, real=True)["name"])

    def new_master(self) -> Master:
        """Submit an unmanaged application and register as its master."""
        master = Master.unmanaged(self.admin, {"name": "test"})
        self._stack.callback(master.close)
        return master

    def lose_node(self, name: str) -> None:
        """Take a node out of the cluster at once, with all its containers."""
        self._order("lose", node={"name": name})

    def preempt(self, container_id: str) -> None:
        """Take a container away at once."""
        self.admin.preempt_container(container_id)

    def exit(self, container_id: str, code: int = 0) -> None:
        """End a container on a pretend node, as if its command had exited. Returns once the server knows."""
        self._order("exit", container=container_id, exitCode=code)
        eventually(f"the end of {container_id}", lambda: self.admin.get_container(container_id)["state"] == "COMPLETED")

    def await_running(self, app_id: str, n: int = 1) -> list[Container]:
        """Wait until at least `n` of an application's containers are running, and return them, oldest first.

        It leaves out the master's, and any that is being stopped.
        """
        return eventually(
            f"{n} running containers", lambda: found if len(found := self._running(app_id)) >= n else None
        )

    def await_settled(self, app_id: str) -> App:
        """Return an application once it has ended and its processes are gone."""
        return eventually(
            f"{app_id} to settle", lambda: app if (app := self.admin.get_app(app_id))["settled"] else None
        )

    def _running(self, app_id: str) -> list[Container]:
        found: list[Container] = []
        page = None
        while True:
            listed = self.admin.list_containers(app_id, state="RUNNING", page=page)
            found += (each for each in listed["containers"] if not each.get("master") and not each.get("stopping"))
            if not (page := listed.get("nextPage")):
                return found

    def _order(self, do: str, **fields: Any) -> Any:
        assert self._process.stdout
        print(json.dumps({"do": do, **fields}), file=self._process.stdin, flush=True)
        reply = json.loads(self._process.stdout.readline() or '{"error": "the test cluster has ended"}')
        if "error" in reply:
            raise BobbinError(reply["error"])
        return reply


def eventually(what: str, check: Callable[[], T | None]) -> T:
    """Return the first result of `check` that is neither None nor False. Raises TimeoutError after a minute."""
    deadline = time.monotonic() + PATIENCE
    while (result := check()) is None or result is False:
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {PATIENCE} s for {what}")
        time.sleep(POLL_INTERVAL)
    return result
