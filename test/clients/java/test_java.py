import os
import subprocess
from pathlib import Path


def test_a_generated_java_client_completes_an_application(bobbin_cluster):
    bobbin_cluster.add_real_node()
    admin = bobbin_cluster.admin
    env = os.environ | {"BOBBIN_URL": bobbin_cluster.url, "BOBBIN_TOKEN": admin.token}
    subprocess.run(
        ["mvn", "--batch-mode", "--quiet", "compile", "exec:java"], cwd=Path(__file__).parent, env=env, check=True
    )

    (app,) = admin.list_apps()["apps"]
    assert bobbin_cluster.await_settled(app["id"])["finalStatus"] == "SUCCEEDED"
    logs = [b"".join(admin.get_log(each["id"])) for each in admin.list_containers(app["id"])["containers"]]
    assert logs == [b"hello from Java\n"] * 2
