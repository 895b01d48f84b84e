"""Java ignores a class archive that does not suit it, and says nothing."""

import shutil
import uuid

import pytest

from harness.stack import ROOT, run

LOG_CLASSES = "-Xlog:class+load:file=/tmp/classes"
ON_A_LARGE_HOST = """
FROM jetty-watchdog/jetty
USER root
COPY rehearsal /opt/watchdog/rehearsal
RUN cd /opt/watchdog && rm *.jsa && JAVA_TOOL_OPTIONS=-XX:MaxRAM=256g bash rehearse.sh
USER worker
"""


def assert_archive_in_use(stack):
    stack.up()
    loaded = stack.shell(
        min(stack.workers()), "grep ' org.eclipse.jetty.server.Server ' /tmp/classes"
    )
    assert loaded.stdout.endswith("source: shared objects file (top)\n")


def test_a_worker_loads_jetty_from_the_archive(new_stack):
    assert_archive_in_use(new_stack(POOL_SIZE=1, JAVA_OPTIONS=LOG_CLASSES))


@pytest.mark.slow
def test_an_archive_from_a_build_host_with_much_memory_is_used_too(new_stack, tmp_path):
    tag, context = f"large-host-{uuid.uuid4().hex[:8]}", tmp_path / "context"
    shutil.copytree(ROOT / "jetty-image/base/rehearsal", context / "rehearsal")
    (context / "Dockerfile").write_text(ON_A_LARGE_HOST)
    run("docker", "build", "--tag", tag, context)
    stack = new_stack(override={"jetty": {"image": tag}}, POOL_SIZE=1, JAVA_OPTIONS=LOG_CLASSES)
    try:
        assert_archive_in_use(stack)
    finally:
        stack.destroy()
        run("docker", "rmi", tag)
