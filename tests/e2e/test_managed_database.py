"""A PostgreSQL as providers offer it: no superuser, and TLS with a public CA's certificate."""

import re
import uuid

import pytest

from harness.stack import ROOT, run
from harness.visitor import Visitor
from harness.waiting import wait_for

pytestmark = pytest.mark.slow
CA_STORE = "/etc/ssl/certs/ca-certificates.crt"
TLS_ONLY = (
    "initdb --no-sync --auth=trust && install -m 600 /tls/server.* $$PGDATA"
    " && printf 'local all all trust\\nhostssl all all all scram-sha-256\\n' > $$PGDATA/pg_hba.conf"
    " && exec postgres -c ssl=on -c listen_addresses='*' -c unix_socket_directories=/tmp"
)


def from_the_manual(pattern):
    return re.search(pattern, (ROOT / "docs/front-and-back.md").read_text())[1]


def issue_certificate(folder, host):
    """Returns the image's CA store with that certificate added."""
    folder.mkdir()
    run(
        *("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"),
        *("-nodes", "-subj", f"/CN={host}", "-addext", f"subjectAltName=DNS:{host}"),
        *("-out", folder / "server.crt", "-keyout", folder / "server.key"),
    )
    (folder / "server.key").chmod(0o644)
    read = "docker", "run", "--rm", "--network=none", "--entrypoint=cat", "jetty-watchdog/jetty"
    (store := folder / "store").write_text(
        run(*read, CA_STORE).stdout + (folder / "server.crt").read_text()
    )
    return store


def test_the_manual_s_steps_need_no_superuser_and_trust_the_system_s_cas(new_stack, shop, tmp_path):
    store = issue_certificate(tmp_path / "tls", "ledger")
    ledger = {
        "image": "jetty-watchdog/db",
        "entrypoint": ["sh", "-c", TLS_ONLY],
        "environment": {"PGDATABASE": "postgres"},
        "networks": ["default", "records"],
        "volumes": [f"{store.parent}:/tls:ro"],
    }
    services = {"ledger": ledger, "db": {"profiles": ["unused"]}}
    trusting = {"volumes": [f"{store}:{CA_STORE}:ro"]}
    stack = new_stack(
        override=services | dict.fromkeys(("jetty", "sidecar", "dashboard"), trusting),
        **{"WEBAPPS": shop, "POOL_SIZE": 1, "REQUEST_TIME_LIMIT": 2},
        DATABASE_URL=from_the_manual("DATABASE_URL=(.*)").replace("pg.example.com", "ledger"),
    )
    stack.compose("up", "-d", "--wait", "ledger")
    psql = "exec", stack.name("ledger"), "psql", "-At"
    stack.cli(*psql, "-ccreate role administrator login createrole createdb")
    for statement in from_the_manual(r"(?s)```sql\n(.*?)```").splitlines():
        stack.cli(*psql, "--username=administrator", f"-c{statement}")
    stack.up()

    visitor, count = Visitor(stack), "-cselect count(*) from sessions"
    wait_for(
        lambda: (
            visitor.text("/do/visit")
            and stack.cli(*psql, "watchdog", count, check=False).stdout == "1\n"
        ),
        30,
    )
    stack.overrun(min(stack.workers()))
    stack.wait_for_log("no request lost .* incident 1")
    assert "shop.Runaways.loop" in stack.dashboard("/incidents/1").text
    stack.watchdog("doctor")

    stack.override(services)
    stack.compose("up", "-d", "--no-deps", "sidecar")
    assert "certificate verify failed" in stack.watchdog("doctor", check=False).stdout


def test_the_sidecar_s_image_has_a_ca_store_even_if_its_base_has_none(tmp_path):
    """Docker Hub's has none, and the one that scripts/setup.py builds has one."""
    first_stage = (ROOT / "Dockerfile").read_text().partition("\n\n")[0]
    bare = f"RUN apt-get purge -y ca-certificates && rm -f {CA_STORE}\nRUN"
    (tmp_path / "Dockerfile").write_text(first_stage.replace("RUN", bare, 1))
    run("docker", "build", "--tag", tag := f"bare-{uuid.uuid4().hex[:8]}", tmp_path)
    try:
        assert "BEGIN CERTIFICATE" in run("docker", "run", "--rm", tag, "head", CA_STORE).stdout
    finally:
        run("docker", "rmi", tag)
