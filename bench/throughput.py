"""Requests a second through Apache to one JVM, and what each costs that JVM."""

import re
import time
from dataclasses import dataclass

from bench.clients import get, when
from bench.figures import Figures
from bench.rig import PEERS
from harness.stack import LEDGER
from harness.stack import run as command

LOADS = {
    "14 B": ("/do/text?size=14", []),
    "64 KB": ("/do/text?size=65536", []),
    "10 MB": ("/do/text?size=10000000", []),
    "1 MB uploads": ("/do/work", ["--script=/peers/upload.lua"]),
}
SESSIONS = {"Session writes": ("/do/visit", ["--script=/peers/sessions.lua"])}
SECONDS = 3
WARM_UP = 25


@dataclass
class Contender:
    address: str
    apache: str
    jvm: str


def plain(rig):
    _run(rig, sessions=False)


def sessions(rig):
    _run(rig, sessions=True)


def _run(rig, sessions):
    stack = rig.stack(POOL_SIZE=1, override={"ledger": LEDGER})
    network, war = (
        f"{stack.project}_default",
        f"--volume={rig.shop}/ROOT.war:/base/webapps/ROOT.war:ro",
    )
    rig.docker.connect_container_to_network(stack.name("apache"), network)
    client = rig.start(f"--network={network}", f"--volume={PEERS}:/peers:ro", rig.image("wrk"))

    def peer(image, proxy, *options):
        jvm = rig.start(f"--network={network}", "--memory=1g", war, *options, rig.image(image))
        apache = rig.start(
            *(f"--network={network}", f"--volume={PEERS}:/peers:ro", "--entrypoint=apache2"),
            f"--env=BACKEND={rig.address(jvm, network)}",
            *("jetty-watchdog/apache", "-f", "/peers/httpd.conf", "-DFOREGROUND"),
            *(f"-D{each}" for each in proxy.split()),
        )
        contender = Contender(rig.address(apache, network), apache, jvm)
        when(lambda: get((contender.address, 8080), "/do/work")[0] == 200)
        return contender

    def measure(contender, load, seconds):
        path, options = load
        parts = contender.jvm, contender.apache
        before = [rig.usage(part)[0] for part in parts]
        url = f"http://{contender.address}:8080{path}"
        wrk = ["wrk", "--threads=1", "--connections=16", f"--duration={seconds}s", "--timeout=30s"]
        report = command("docker", "exec", client, *wrk, *options, url).stdout
        assert "Non-2xx" not in report and "Socket errors" not in report, report
        count = int(re.search(r"(\d+) requests in", report)[1])
        rate = float(re.search(r"Requests/sec: +(\S+)", report)[1])
        spent = [rig.usage(part)[0] - cpu for part, cpu in zip(parts, before, strict=True)]
        jvm, apache = (1e6 * seconds / count for seconds in spent)
        return {"a second": rate, "JVM's µs each": jvm, "Apache's µs each": apache}

    def compare(loads, contenders):
        for contender in contenders.values():
            for index, load in enumerate(loads.values()):
                measure(contender, load, SECONDS if index else WARM_UP)
        for _ in range(rig.rounds):
            for label, load in loads.items():
                for name, contender in contenders.items():
                    found = measure(contender, load, SECONDS)
                    figures.add(name, {f"{label}, {unit}": each for unit, each in found.items()})

    front = stack.name("apache")
    product = Contender(stack.address(front, "default"), front, min(stack.workers()))
    figures = Figures()
    if sessions:
        stored = peer("jetty", "HTTP", "--env=MORE=/base/jdbc.ini")
        compare(SESSIONS, {"jetty-watchdog": product, "Stock Jetty, JDBC store": stored})
        return figures.show()
    contenders = {
        "jetty-watchdog": product,
        "Tomcat, mod_jk": peer("tomcat", "JK"),
        "Tomcat, mod_jk, no CPing": peer("tomcat", "JK NO_CPING"),
        "Stock Jetty, mod_proxy_http": peer("jetty", "HTTP"),
    }
    get((product.address, 8080), "/do/work")
    time.sleep(16)  # Until a worker has started all of its own threads.
    for name, contender in contenders.items():
        figures.add(name, {"Private memory, idle, MiB": rig.usage(contender.jvm)[1]})
    compare(LOADS, contenders)
    return figures.show()
