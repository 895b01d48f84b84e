import re

import pytest

from jetty_watchdog.clients.engine_checks import Access, cause_of_denial

WHOLE, REMAPPED, ROOTLESS = "0 0 4294967295\n", "0 231072 65536\n", "0 1000 1\n1 100000 65536\n"
CONFINED = "system_u:system_r:container_t:s0:c1,c2\0"


@pytest.mark.parametrize(
    ("access", "on_swarm", "words"),
    [
        (Access(0, WHOLE, CONFINED, None), False, "SELinux .* `label=disable`"),
        (Access(0, WHOLE, CONFINED, (0, 999)), True, "SELinux .* without `selinux-enabled`"),
        (Access(0, REMAPPED, CONFINED, (65534, 65534)), False, "examples/userns-remap.yml"),
        (Access(0, REMAPPED, "", (65534, 65534)), True, "userns-remap.* turn it off"),
        (Access(0, ROOTLESS, "", (65534, 65534)), False, "rootless .* Set DOCKER_SOCKET"),
        (Access(0, WHOLE, "docker-default (enforce)", (1000, 999)), False, "1000 and group 999"),
        (Access(0, "", "", (0, 999)), False, "audit log"),
    ],
)
def test_a_denied_socket_gets_its_own_cause_and_cure(access, on_swarm, words):
    assert re.search(words, cause_of_denial(access, on_swarm))
