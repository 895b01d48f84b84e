"""HTTPS, a proxy in front, the operator's own directives, and their own PostgreSQL."""

import http.client
import shutil
import ssl
from contextlib import closing, suppress

import pytest

from harness.stack import LEDGER, free_port, run
from harness.visitor import Visitor
from harness.waiting import wait_for

FORGED = {"X-Forwarded-For": "192.0.2.7", "X-Forwarded-Proto": "https", "X-Forwarded-Host": "evil"}


def issue_certificate(folder):
    folder.mkdir()
    run(
        *("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"),
        *("-nodes", "-subj", f"/CN={folder.name}", "-addext", "subjectAltName=IP:127.0.0.1"),
        *("-out", folder / "fullchain.pem", "-keyout", folder / "privkey.pem"),
    )
    (folder / "privkey.pem").chmod(0o644)
    return folder


def test_forwarding_headers_from_anyone_else_are_ignored(stack):
    address, *rest = stack.request(
        "/do/client", headers=FORGED | {"FROM_TRUSTED_PROXY": "1"}
    ).text.split()
    assert address != "192.0.2.7"
    assert rest == [f"http://127.0.0.1:{stack.port}/do/client", "false", "null"]


def test_https_its_renewal_own_directives_and_a_trusted_proxy(new_stack, shop, tmp_path):
    old, new = issue_certificate(tmp_path / "old"), issue_certificate(tmp_path / "new")
    live, directives, port = shutil.copytree(old, tmp_path / "live"), tmp_path / "site", free_port()
    directives.mkdir()
    stack = new_stack(
        examples=["https.yml"],
        **{"WEBAPPS": shop, "POOL_SIZE": 1, "HTTPS_PORT": port, "CERTIFICATES": live},
        **{"DIRECTIVES": directives, "TRUSTED_PROXIES": "172.16.0.0/12, 192.168.0.0/16"},
    )
    stack.up()

    def connect(issued):
        trust = ssl.create_default_context(cafile=issued / "fullchain.pem")
        return closing(http.client.HTTPSConnection("127.0.0.1", port, timeout=60, context=trust))

    def client(issued):
        with suppress(ssl.SSLCertVerificationError), connect(issued) as connection:
            connection.request("GET", "/do/client")
            return connection.getresponse().read().decode().split()[1:3]

    assert client(old) == [f"https://127.0.0.1:{port}/do/client", "true"]
    proxied = {**FORGED, "X-Forwarded-For": "198.51.100.1, 192.0.2.7", "Host": "shop.example"}
    assert stack.request("/do/client", headers=proxied).text == (
        "192.0.2.7 https://shop.example/do/client true evil"
    )
    assert "false" in stack.request("/do/client", headers={"X-Forwarded-Proto": "http"}).text

    with connect(old) as connection:
        connection.request("GET", "/do/drip?count=8&ms=1000")
        in_flight = connection.getresponse()
        shutil.copy(new / "fullchain.pem", live)
        wait_for(lambda: "needs fullchain.pem and its own privkey.pem" in stack.log("apache"))
        assert client(old)
        shutil.copy(new / "privkey.pem", live)
        wait_for(lambda: client(new))
        assert in_flight.read().count(b"event") == 8

    (directives / "own.conf").write_text("Heder set X-Own yes\n")
    wait_for(lambda: "serves on without that change" in stack.log("apache"))
    assert "Invalid command 'Heder'" in stack.log("apache")
    (directives / "own.conf").write_text("Header set X-Own yes\r\nRedirect /was /is\r\n")
    wait_for(lambda: stack.request("/do/work").headers["X-Own"] == "yes")
    assert stack.request("/was").status == 302
    stack.replace(min(stack.workers()))
    assert client(new)


@pytest.mark.slow
def test_the_operator_s_own_postgresql_holds_sessions_flags_and_incidents(new_stack, shop):
    ledger = {**LEDGER, "networks": ["default", "records"]}
    stack = new_stack(
        override={"ledger": ledger, "db": {"profiles": ["unused"]}},
        **{"WEBAPPS": shop, "POOL_SIZE": 2, "REQUEST_TIME_LIMIT": 2},
        DATABASE_URL='"postgresql://owner:p%40ss@ledger:5432/records"',
    )
    stack.compose("up", "-d", "--wait", "ledger")
    psql = "exec", stack.name("ledger"), "psql", "-At"
    role = "-ccreate role owner login createrole password 'p@ss'"
    stack.cli(*psql, role, "-ccreate database records owner owner")
    stack.up()
    assert not stack.containers("service=db")

    visitor, victim = Visitor(stack), min(stack.workers())
    visitor.text("/cart/add?item=tea", on=victim)
    wait_for(lambda: stack.cli(*psql, "records", "-cselect count(*) from sessions").stdout == "1\n")
    stack.overrun(victim)
    stack.wait_for_log("no request lost .* incident 1")
    assert visitor.text("/cart/show") == "null [tea]"
    assert "shop.Runaways.loop" in stack.dashboard("/incidents/1").text
    assert "p@ss" not in stack.shell(min(stack.workers()), "cat /run/secrets/*; env").stdout
