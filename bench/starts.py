"""From `docker start` to the first answer, beside stock Jetty."""

import time

from bench.clients import ajp_status, get, when
from bench.figures import Figures
from harness import java


def _timed(rig, container, network, answers):
    began = time.monotonic()
    rig.docker.start(container)
    address = rig.address(container, network)
    seconds = when(lambda: answers(address)) - began
    rig.docker.remove_container(container, force=True)
    return seconds


def of_a_worker(rig, stack, path):
    """A container like the stack's workers, which its sidecar does not know of."""
    model = min(stack.workers())
    secret = stack.shell(model, "cat /run/secrets/ajp").stdout
    container = rig.create(
        *(f"--volumes-from={model}", f"--network={stack.project}_pool", "--env=WEBAPPS=yes"),
        *("--init", "--read-only", "--tmpfs=/tmp:exec", "--memory=1g", "jetty-watchdog/jetty"),
    )
    rig.docker.connect_container_to_network(container, f"{stack.project}_default")
    pool = f"{stack.project}_pool"
    return _timed(rig, container, pool, lambda ip: ajp_status((ip, 8009), path, secret) == 200)


def of_stock_jetty(rig, stack, war, environment, path):
    container = rig.create(
        *(f"--volume={war}:/base/webapps/ROOT.war:ro", f"--network={stack.project}_pool"),
        *("--init", "--memory=1g", f"--env=EE={environment}", rig.image("jetty")),
    )
    rig.docker.connect_container_to_network(container, f"{stack.project}_default")
    return _timed(
        rig, container, f"{stack.project}_pool", lambda ip: get((ip, 8080), path)[0] == 200
    )


def run(rig):
    [wiki] = java.download(
        "org.apache.jspwiki:jspwiki-war:2.12.5:war", rig.folder / "wiki"
    ).iterdir()
    wiki, figures = wiki.rename(wiki.with_name("ROOT.war")), Figures()
    for name, war, environment, path in [
        ("A small WAR, s", rig.shop / "ROOT.war", "ee10", "/do/work"),
        ("JSPWiki, a static file, s", wiki, "ee8", "/favicons/favicon.ico"),
        ("JSPWiki, its front page, s", wiki, "ee8", "/Wiki.jsp"),
    ]:
        stack = rig.stack(WEBAPPS=war.parent, POOL_SIZE=1)
        for _ in range(rig.rounds):
            figures.add("jetty-watchdog", {name: of_a_worker(rig, stack, path)})
            figures.add("Stock Jetty", {name: of_stock_jetty(rig, stack, war, environment, path)})
    figures.show()
