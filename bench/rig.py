"""What the parts share: the application, the peers' images, and cleaning up."""

import uuid
from contextlib import ExitStack
from functools import cached_property

import docker

from harness import java
from harness.stack import ROOT, Stack, run

PEERS = ROOT / "bench/peers"


class Rig:
    def __init__(self, folder, rounds, chart=None):
        folder.chmod(0o755)
        self.folder, self.rounds, self.chart = folder, rounds, chart
        self.ends = ExitStack()
        self.docker = docker.from_env().api

    @cached_property
    def shop(self):
        return java.build_shop(self.folder / "shop")

    def image(self, stage):
        java.image()
        run("docker", "build", f"--target={stage}", f"--tag=jetty-watchdog/bench-{stage}", PEERS)
        return f"jetty-watchdog/bench-{stage}"

    def stack(self, **settings):
        stack = Stack(self.folder, **{"WEBAPPS": self.shop, **settings})
        self.ends.callback(stack.destroy)
        stack.up()
        return stack

    def network(self, *options):
        name = f"bench-{uuid.uuid4().hex[:8]}"
        run("docker", "network", "create", "--internal", *options, name)
        self.ends.callback(run, "docker", "network", "rm", name)
        return name

    def create(self, *arguments):
        container = run("docker", "create", *arguments).stdout.strip()
        self.ends.callback(run, "docker", "rm", "--force", "--volumes", container, check=False)
        return container

    def start(self, *arguments):
        self.docker.start(container := self.create(*arguments))
        return container

    def address(self, container, network):
        networks = self.docker.inspect_container(container)["NetworkSettings"]["Networks"]
        return networks[network]["IPAddress"]

    def usage(self, container, engine=None):
        """Its seconds of CPU so far, and its private memory in MiB."""
        stats = (engine or self.docker).stats(container, stream=False, one_shot=True)
        memory = stats["memory_stats"]["stats"]
        private = memory.get("anon", memory.get("rss")) / 2**20
        return stats["cpu_stats"]["cpu_usage"]["total_usage"] / 1e9, private
