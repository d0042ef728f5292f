"""schemathesis sends generated calls, valid and not, with every kind of token. No reply may break the contract.

Each operation gets a throw-away cluster with no real node, so no generated command ever runs.
"""

import hashlib
import os
from pathlib import Path
from typing import get_args

import hypothesis
import pytest
import requests
import schemathesis
from hypothesis import strategies
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from bobbin import Client, models

EXAMPLES = int(os.getenv("CONTRACT_EXAMPLES", "20"))  # for each operation
SEED = int(os.getenv("CONTRACT_SEED", "1"))
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
]
SIZE = {"memoryMiB": 256, "vcores": 1}
FILE = b"content"
SCHEMA = schemathesis.openapi.from_path(Path(__file__).parent / "../../openapi.yaml")
schemathesis.serializer.alias(["application/x-ndjson", "application/x-tar"], "application/octet-stream")


def is_contained(operation):
    """Servers dial the addresses that they are given, and an event stream has no end."""
    return not operation.path.startswith("/v1/servers") and "text/event-stream" not in str(operation.definition.raw)


OPERATIONS = [result.ok() for result in SCHEMA.get_all_operations() if is_contained(result.ok())]


def populate(cluster):
    """Returns a token for each role, and by the noun in its path an object that those tokens own."""
    admin, sha256 = cluster.admin, hashlib.sha256(FILE).hexdigest()
    tokens = {
        role: admin.create_token({"role": role} | ({"user": role} if role in ("admin", "user") else {}))["token"]
        for role in get_args(models.TokenRole)
    }
    with Client(cluster.url, tokens["join"]) as caller:
        node = caller.register_node({"name": "pretend", "resources": {"memoryMiB": 4096, "vcores": 4}})
        caller.token = tokens["user"]
        caller.upload_file(sha256, FILE)
        app = caller.submit_app({"name": "generated"})
        caller.token = app["masterToken"]
        caller.register_master({})
        ask = {"id": "tasks", "count": 1, "resources": SIZE, "launch": {"command": ["true"]}}
        (grant,) = caller.allocate({"asks": [ask], "waitMs": 30_000})["granted"]
    spare = admin.create_token({"role": "user", "user": "user"})["info"]["id"]
    objects = {"apps": app["id"], "containers": grant["id"], "nodes": node["id"], "files": sha256, "tokens": spare}
    return tokens | {"master": app["masterToken"], "node": node["token"]}, objects


def aim(case, objects):
    """A generated name is of nothing that exists, and would get no further than that refusal."""
    if existing := objects.get(case.path.removeprefix("/v1/").split("/")[0]):
        case.path_parameters = dict.fromkeys(case.path_parameters, existing)
    if not isinstance(case.body, dict):
        return
    for name in ("queue", "after", "release"):
        case.body.pop(name, None)
    for name, key in {"start": "containerId", "resize": "containerId", "containers": "id"}.items():
        items = case.body.get(name)
        for item in items if isinstance(items, list) else []:
            if isinstance(item, dict):
                item[key] = objects["containers"]


def never_wait(case):
    if (case.path_parameters or {}).get("profile") == "profile":  # the CPU's takes seconds
        case.path_parameters["profile"] = "heap"
    for fields in (case.query, case.body):
        if isinstance(fields, dict):
            fields.pop("follow", None)
            if str(fields.get("waitMs")).removesuffix(".0").isdigit():
                fields["waitMs"] = 0


@pytest.mark.parametrize("operation", OPERATIONS, ids=lambda operation: operation.definition.raw["operationId"])
def test_replies_keep_the_contract(bobbin_cluster, operation):
    tokens, objects = populate(bobbin_cluster)
    roles = operation.definition.raw.get("x-roles", list(tokens))
    untried = set(tokens) - set(roles)
    cases = strategies.one_of(operation.as_strategy(generation_mode=mode) for mode in GenerationMode)

    @hypothesis.seed(SEED)
    @hypothesis.settings(
        max_examples=EXAMPLES,
        database=None,
        deadline=None,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(cases, strategies.sampled_from([True, True, False]))
    def send(case, aimed):
        never_wait(case)
        if aimed:
            aim(case, objects)
        for role in [*sorted(untried), *roles]:  # the others are turned away before anything is read
            headers = {"Authorization": f"Bearer {tokens[role]}"}
            response = case.call(base_url=bobbin_cluster.url, session=session, headers=headers, allow_redirects=False)
            case.validate_response(response, checks=CHECKS)
            assert role in roles or response.status_code in (401, 403, 404)
        untried.clear()

    with requests.Session() as session:
        session.trust_env = False
        send()
