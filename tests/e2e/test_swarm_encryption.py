"""Two nodes with a firewall that drops ESP, so that they cannot encrypt on any kernel."""

import pytest

from harness.stack import run
from harness.swarm import SwarmStack, own_swarm
from harness.waiting import wait_for

pytestmark = pytest.mark.nodes


@pytest.fixture(scope="module")
def nodes():
    with own_swarm(2) as nodes:
        drop_esp = "iptables", "-I", "INPUT", "-p", "50", "-j", "DROP"
        run("ip", "netns", "exec", nodes[1].name, *drop_esp)
        yield nodes


def refusal(stack):
    """Also asserts that it has changed nothing."""

    def state():
        services = stack.service("ls", "--quiet").split()
        return (
            services and stack.service("inspect", "--format={{json .Spec}}", *services),
            stack.cli("secret", "ls", "--quiet").stdout,
            stack.cli("network", "ls", "--quiet", "--filter=driver=overlay").stdout,
            stack.cli("node", "inspect", "--format={{.Spec.Labels}}", "self").stdout,
        )

    before, refused = state(), stack.up(check=False)
    assert refused.returncode == 1
    wait_for(lambda: state() == before, 20)  # A node forgets a network after the managers do.
    return refused.stderr


def test_nodes_that_cannot_encrypt_are_refused_until_the_operator_goes_without(nodes, tmp_path):
    stack = SwarmStack(tmp_path, nodes, POOL_SIZE=1, SWARM_ENCRYPTION="")
    said = refusal(stack)
    assert "cannot encrypt their traffic: node1" in said and "set SWARM_ENCRYPTION=off" in said

    stack.settings["SWARM_ENCRYPTION"] = "off"
    stack.up()
    wait_for(lambda: list(map(len, stack.routes().values())) == [1, 1], 120)
    for node in nodes:
        stack.use(node)
        assert "jetty-watchdog" in stack.request("/").text

    # As for a stack from before encryption was the default.
    stack.use(nodes[0])
    stack.settings["SWARM_ENCRYPTION"] = ""
    said = refusal(stack)
    assert "is not encrypted" in said and f"docker stack rm {stack.project}" in said
    assert "jetty-watchdog" in stack.request("/").text
    stack.destroy()
