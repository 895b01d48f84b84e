"""An engine on which a container's root is not the host's."""

import pytest

from harness.own_engine import own_engines
from harness.stack import Stack
from harness.swarm import SwarmStack
from harness.wars import put_version, versions

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def engine():
    with own_engines(remapped=True) as [engine]:
        yield engine


def test_the_sidecar_names_the_override_file_with_which_all_works(engine, shop, tmp_path):
    folder = put_version(shop, tmp_path / "webapps", "one")
    settings = {"WEBAPPS": folder, "POOL_SIZE": 1, "REQUEST_TIME_LIMIT": 2, "DATA_DIRS": "uploads"}
    stack = Stack(tmp_path, engine=engine.socket, HTTP_BIND=engine.address, **settings)
    assert stack.up(check=False).returncode != 0
    stack.wait_for_log("runs with userns-remap. Add examples/userns-remap.yml")

    stack.examples = ["userns-remap.yml"]
    assert stack.up(check=False).returncode == 0, stack.log("init") + stack.log()
    assert stack.request("/do/upload?file=uploads/a.txt", "PUT", "precious").status == 200
    stack.overrun(victim := min(stack.workers()))
    [successor] = stack.wait_until_whole(1, without=[victim])
    assert stack.shell(successor, "cat /proc/self/uid_map").stdout.split()[1] != "0"
    put_version(shop, folder, "two")
    stack.deploy()
    assert versions(stack, 1) == {"two"}
    assert stack.request("/uploads/a.txt").text == "precious"
    stack.watchdog("doctor")
    stack.destroy()


def test_swarm_up_refuses_it(engine, tmp_path):
    engine.docker("swarm", "init", f"--advertise-addr={engine.address}")
    stack = SwarmStack(tmp_path, [engine], examples=["userns-remap.yml"])
    refused = stack.up(check=False)
    assert refused.returncode == 1
    assert "denies the sidecar its Docker socket" in refused.stderr
    assert stack.service("ls", "--quiet") == ""
