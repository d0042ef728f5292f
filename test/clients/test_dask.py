import asyncio
import os
import subprocess
import sys
import time

import httpx
import pytest
from distributed import Client, Security, Worker
from distributed.comm import connect

from bobbin import Refusal
from bobbin.dask import MAX_RESTARTS, BobbinCluster
from bobbin.testing import PATIENCE, eventually


@pytest.fixture
def cluster(bobbin_cluster):
    bobbin_cluster.add_real_node()
    with BobbinCluster(memory="1GiB", client=bobbin_cluster.admin) as cluster:
        yield cluster
    assert bobbin_cluster.await_settled(cluster.app_id)["finalStatus"] == "SUCCEEDED"


def holds(bobbin_cluster, cluster, count):
    eventually(f"{count} containers", lambda: bobbin_cluster.admin.get_app(cluster.app_id)["containers"] == count)


def test_a_computation_survives_a_preempted_worker(bobbin_cluster, cluster, tmp_path):
    def square(number):
        (tmp_path / os.environ["BOBBIN_CONTAINER_ID"]).touch()
        while not (tmp_path / "go").exists():
            time.sleep(0.01)
        return number * number

    cluster.scale(2)
    with Client(cluster) as client:
        client.wait_for_workers(2, PATIENCE)
        total = client.submit(sum, client.map(square, range(20)))
        victim = eventually("a busy worker", lambda: next(tmp_path.glob("container_*"), None)).name
        bobbin_cluster.preempt(victim)
        eventually("its end", lambda: bobbin_cluster.admin.get_container(victim).get("reason") == "PREEMPTED")
        (tmp_path / "go").touch()
        assert total.result(PATIENCE) == 2470

        def workers():
            return set(client.run(os.getenv, "BOBBIN_CONTAINER_ID", on_error="ignore").values()) - {victim}

        eventually("a replacement", lambda: len(workers()) == 2)
        cluster.scale(1)
        holds(bobbin_cluster, cluster, 1)


def test_it_adapts_and_lets_no_stranger_in(bobbin_cluster, cluster):
    adaptive = cluster.adapt(minimum=0, maximum=1, interval="100ms")
    with Client(cluster) as client:
        held = client.submit(pow, 2, 10)
        assert held.result(PATIENCE) == 1024

        (worker,) = client.scheduler_info()["workers"].values()
        (address,) = client.scheduler_info()["workers"]
        for each in (cluster.scheduler_address, address, worker["nanny"]):
            assert asyncio.run(lets_in(each, cluster.security))
            assert not asyncio.run(lets_in(each, stranger(cluster.security)))
        for port in (cluster.scheduler.http_server.port, worker["services"]["dashboard"]):
            for page in ("health", "metrics", "json/identity.json", "info/main/workers.html"):
                assert httpx.get(f"http://127.0.0.1:{port}/{page}", trust_env=False).status_code == 404

        held.release()
        holds(bobbin_cluster, cluster, 0)
    adaptive.stop()


def stranger(security):
    """Trusts the cluster, and has a key of its own."""
    other = Security.temporary()
    other.tls_ca_file = security.tls_ca_file
    return other


async def lets_in(address, security):
    try:
        comm = await connect(address, timeout=PATIENCE, **security.get_connection_args("client"))
    except OSError:
        return False
    await comm.close()
    return True


def test_a_worker_that_cannot_start_is_given_up(bobbin_cluster, caplog):
    bobbin_cluster.add_real_node()
    with BobbinCluster(1, python="/no/such/python", client=bobbin_cluster.admin) as cluster:
        eventually("the worker to be dropped", lambda: not cluster.worker_spec)
        assert bobbin_cluster.admin.get_app(cluster.app_id)["usage"]["containers"] == 1 + MAX_RESTARTS
    assert "/no/such/python" in caplog.text


def test_a_replacement_displaces_a_worker_that_dask_still_counts_on(cluster):
    async def join_twice():
        options = {"name": "worker-0", "security": cluster.security, "dashboard_address": "127.0.0.1:0"}
        async with Worker(cluster.scheduler_address, **options), Worker(cluster.scheduler_address, **options) as second:
            assert list(cluster.scheduler.workers) == [second.address]

    asyncio.run(join_twice())


def test_a_program_that_never_closes_its_cluster_still_ends_the_application(bobbin_cluster):
    env = os.environ | {"BOBBIN_URL": bobbin_cluster.url, "BOBBIN_TOKEN": bobbin_cluster.admin.token}
    program = "from bobbin.dask import BobbinCluster; cluster = BobbinCluster(1)"
    subprocess.run([sys.executable, "-c", program], env=env, check=True, timeout=PATIENCE)
    assert [app["finalStatus"] for app in bobbin_cluster.admin.list_apps()["apps"]] == ["SUCCEEDED"]


def test_an_unknown_queue_is_refused_at_once(bobbin_cluster):
    with pytest.raises(Refusal, match="nowhere"):
        BobbinCluster(queue="nowhere", client=bobbin_cluster.admin)
