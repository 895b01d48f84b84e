"""The best alternative: stock Jetty as a Swarm service behind HAProxy, with a health endpoint."""

from bench.clients import get, when
from bench.rig import PEERS
from harness.stack import free_port, run

HEALTH = (
    "exec 3<>/dev/tcp/127.0.0.1/8080; printf 'GET /health HTTP/1.0\\r\\n\\r\\n' >&3; read -r l <&3"
)
TUNED = ["--health-interval=1s", "--health-retries=1", "--restart-delay=0s"]


class SwarmPeer:
    def __init__(self, rig, limit, grace):
        """Without a `grace`, all timings are Docker's defaults."""
        if rig.docker.info()["Swarm"]["LocalNodeState"] != "active":
            local = "--advertise-addr=127.0.0.1", "--listen-addr=127.0.0.1"
            run("docker", "swarm", "init", *local)
            rig.ends.callback(run, "docker", "swarm", "leave", "--force")
        self._rig = rig
        self._service = network = rig.network("--driver=overlay", "--attachable")
        timings = [] if grace is None else [*TUNED, f"--stop-grace-period={grace}s"]
        image = rig.docker.inspect_image(rig.image("healthy-jetty"))["Id"]
        run(
            *("docker", "service", "create", "--detach", "--no-resolve-image", "--replicas=3"),
            *(f"--name={self._service}", f"--network=name={network},alias=jetty"),
            *("--endpoint-mode=dnsrr", "--limit-memory=1g", f"--env=LIMIT_MS={limit * 1000}"),
            f"--mount=type=bind,source={rig.shop}/ROOT.war,target=/base/webapps/ROOT.war,readonly",
            f'--health-cmd=bash -c "{HEALTH}; [[ \\$l = *200* ]]"',
            *("--health-start-period=60s", *timings, image),
        )
        rig.ends.callback(self._remove)
        self.address = "127.0.0.1", free_port()
        proxy = rig.create(
            f"--publish={self.address[0]}:{self.address[1]}:8080",
            f"--volume={PEERS}/haproxy.cfg:/haproxy.cfg:ro",
            *(f"--env=TIMEOUT={limit}s", rig.image("haproxy")),
        )
        rig.docker.connect_container_to_network(proxy, network)
        rig.docker.start(proxy)

    def _containers(self, **more):
        label = f"com.docker.swarm.service.name={self._service}"
        return self._rig.docker.containers(filters={"label": label}, **more)

    def _remove(self):
        run("docker", "service", "rm", self._service)
        when(lambda: not self._containers(all=True))

    def workers(self):
        return {each["Id"][:12] for each in self._containers()}

    def await_whole(self):
        def whole():
            answering = {get(self.address, "/do/work")[1] for _ in range(9)}
            return len(answering) == 3 and answering == self.workers()

        when(whole)
