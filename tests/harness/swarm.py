"""The real stack on a Swarm of the test's own engines."""

import json
import re
import time
from contextlib import contextmanager

from harness.own_engine import own_engines
from harness.stack import ROOT, Stack, run
from harness.waiting import wait_for


@contextmanager
def own_swarm(count=1, images=()):
    """All of its nodes are managers."""
    with own_engines(count, images) as nodes:
        first, *others = nodes
        first.docker("swarm", "init", f"--advertise-addr={first.address}")
        token = first.docker("swarm", "join-token", "--quiet", "manager").stdout.strip()
        for node in others:
            node.docker("swarm", "join", f"--token={token}", first.address)
        yield nodes


def can_encrypt(node):
    """Whether the kernel has the cipher and the protocol of Docker's IPsec."""
    state = "src", "127.0.0.1", "dst", "127.0.0.2", "proto", "esp", "spi", "1000"
    xfrm, cipher = ("ip", "-n", node.name, "xfrm", "state"), ("rfc4106(gcm(aes))", "k" * 20, "64")
    run(*xfrm, "add", *state, "aead", *cipher, check=False)
    return run(*xfrm, "delete", *state, check=False).returncode == 0


class SwarmStack(Stack):
    """Commands and requests go to its `node`."""

    def __init__(self, folder, nodes, **settings):
        super().__init__(folder, engine=nodes[0].socket, **settings)
        del self.settings["DOCKER_SOCKET"]  # Each node has its own at the usual path.
        if len(nodes) > 1 and not can_encrypt(nodes[0]):
            self.settings.setdefault("SWARM_ENCRYPTION", "off")
        self.nodes = nodes
        self.use(nodes[0])

    def use(self, node):
        self.node, self.host = node, node.address
        self.environment["DOCKER_HOST"] = f"unix://{node.socket}"

    def share_data(self, folder):
        """The nodes have one file system, so a folder stands in for the operator's NFS."""
        folder.chmod(0o777)
        options = {"type": "none", "o": "bind", "device": str(folder)}
        override = json.loads(self.override_file.read_text())
        override["volumes"] = {"data": {"driver_opts": options}}
        self.override_file.write_text(json.dumps(override))

    def up(self, check=True):
        script = ROOT / "scripts/swarm-up.sh"
        return run(script, self.project, check=check, timeout=300, **self.options)

    def destroy(self):
        self.cli("stack", "rm", self.project, check=False)
        label = f"--filter=label=com.docker.stack.namespace={self.project}"
        for node in self.nodes:
            node.docker(
                "rm", "--force", *node.docker("ps", "-q", label).stdout.split(), check=False
            )
        wait_for(lambda: not self.cli("network", "ls", "--quiet", label).stdout, 120)

    def name(self, service):
        return f"{self.project}_{service}"

    def service(self, *arguments):
        return self.cli("service", *arguments).stdout

    def containers(self, service, nodes=None):
        """Each running one's node and task name, by its short id."""
        label = f"--filter=label=com.docker.swarm.service.name={self.name(service)}"
        return {
            line.split()[0]: (node, line.split()[1].rpartition(".")[0])
            for node in nodes or self.nodes
            for line in node.docker("ps", label, "--format={{.ID}} {{.Names}}").stdout.splitlines()
        }

    def workers(self, pool="jetty"):
        return {container: name for container, (_, name) in self.containers(pool).items()}

    def inside(self, service, *command, container=None, check=True):
        """In a task on `node`, if it has one."""
        found = wait_for(lambda: self.containers(service))
        container = container or min(found, key=lambda each: found[each][0] is not self.node)
        return found[container][0].docker("exec", container, *command, check=check)

    def shell(self, container, script, check=True):
        return self.inside("jetty", "bash", "-c", script, container=container, check=check)

    def on_data(self, script):
        return self.inside("jetty", "bash", "-c", script).stdout

    def watchdog(self, *arguments, check=True):
        return self.inside("sidecar", "jetty-watchdog", *arguments, check=check)

    def sql(self, query):
        return self.inside("db", "psql", "-Atc", query, check=False).stdout.strip()

    def logs(self, service="sidecar"):
        """By node, with those of tasks that have ended."""
        label = f"--filter=label=com.docker.swarm.service.name={self.name(service)}"
        since = f"--since={self._log_since or 0}"
        return {
            node: "".join(
                node.docker("logs", since, container, check=False).stdout
                for container in reversed(node.docker("ps", "-aq", label).stdout.split())
            )
            for node in self.nodes
        }

    def log(self, service="sidecar"):
        return "".join(self.logs(service).values())

    def acting_node(self):
        """The one whose sidecar alone has connections to the workers' probes."""

        def probing():
            found = self.containers("sidecar").items()
            tables = {n: n.docker("exec", c, "cat", "/proc/net/tcp").stdout for c, (n, _) in found}
            nodes = [node for node, table in tables.items() if ":1F48 01 " in table]
            return len(nodes) == 1 and nodes[0]

        return wait_for(probing, 120)

    def routes(self):
        """By node, the workers that its Apache has in open slots."""
        read = (
            "from jetty_watchdog.clients import mod_jk; from jetty_watchdog.common import config;"
            "import json, sys; s = config.Site.read();"
            "slots = mod_jk.Balancer(s.balancer).slots(s.pool('jetty'), sys.argv[1:]);"
            "print(json.dumps([slot.route for slot in slots if slot.active]))"
        )
        template = f'{{{{(index .NetworkSettings.Networks "{self.name("control")}").IPAddress}}}}'
        found = {}
        for container, (node, _) in self.containers("apache").items():
            address = node.docker("inspect", f"--format={template}", container, check=False).stdout
            listed = self.inside("sidecar", "python", "-c", read, address.strip(), check=False)
            found[node] = set(json.loads(listed.stdout or "[]"))
        return found

    def wait_until_whole(self, size=3, without=(), timeout=120, apaches=None, **pool):
        """Also until each Apache has exactly those workers."""

        def routed():
            workers = self.workers()
            if len(workers) != size or workers.keys() & set(without):
                return time.sleep(0.5)
            return list(self.routes().values()) == [workers.keys()] * (apaches or len(self.nodes))

        if not pool:
            wait_for(routed, timeout)
        return super().wait_until_whole(size, without, timeout, **pool)

    def wait_for_database(self):
        wait_for(lambda: re.fullmatch(r"[1-9]\d*", self.sql("select count(*) from workers")), 120)

    def connect(self, timeout=150):
        """Apache gives up on a lost node after 100 s at most."""
        return super().connect(timeout)
