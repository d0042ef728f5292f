import os
import shutil
import subprocess
from pathlib import Path

from bobbin.testing import PATIENCE


def test_the_packed_client(bobbin_cluster, node_project):
    bobbin_cluster.add_pretend_node(resources={"memoryMiB": 1 << 20, "vcores": 200})
    tests = shutil.copy(Path(__file__).with_name("client.test.mjs"), node_project)
    env = os.environ | {"BOBBIN_URL": bobbin_cluster.url, "BOBBIN_TOKEN": bobbin_cluster.admin.token}
    subprocess.run(["node", tests], env=env, check=True, timeout=PATIENCE)
