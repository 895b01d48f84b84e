"""What an application, or a visitor, cannot reach. Every target is part of the test's own stack."""

import socket

import pytest

from harness.waiting import wait_for


def connects(stack, host, port):
    script = f"timeout 2 bash -c ': </dev/tcp/{host}/{port}'"
    return stack.shell(stack.name("jetty"), script, check=False).returncode == 0


def test_a_worker_has_no_docker_socket_and_only_its_own_secrets(stack):
    worker = stack.name("jetty")
    assert stack.shell(worker, "find /run /var /tmp /data -type s 2>/dev/null || true").stdout == ""
    assert stack.shell(worker, "ls -A /run/secrets").stdout.split() == [
        "ajp",
        *("db-password", "db-role", "db-url", "port", "probe", "quarantine", "sessions", "shelf"),
    ]
    mounts = {mount["Destination"] for mount in stack.docker.inspect_container(worker)["Mounts"]}
    assert mounts == {"/data", "/releases", "/run/secrets"}


def test_a_worker_cannot_reach_the_status_worker(stack):
    assert connects(stack, stack.address(stack.name("apache"), "pool"), 8080)
    for network in ("pool", "control", "public"):
        assert not connects(stack, stack.address(stack.name("apache"), network), 8081)


def test_the_status_worker_wants_its_password(stack):
    script = "import requests; print(requests.get('http://balancer:8081/status').status_code)"
    assert stack.cli("exec", stack.name("sidecar"), "python", "-c", script).stdout == "401\n"


@pytest.mark.parametrize("host", ["localhost", "balancer:8081"])
def test_no_spelling_leads_from_the_public_port_to_the_status_worker(stack, host):
    for path in [
        *("/status", "//status", "/./status", "/do/../status", "/%73tatus", "/status;x"),
        *("/do/..;/status", "/STATUS", "/status/", "/jk-manager", "http://balancer:8081/status"),
    ]:
        answer = stack.request(f"{path}?cmd=show&w=pool-jetty&mime=prop", headers={"Host": host})
        assert answer.status in (400, 404)
        assert "worker." not in answer.text


def test_a_worker_may_flag_itself_and_keep_sessions_and_has_no_other_right_in_the_database(stack):
    def attempt(*statements, **login):
        return stack.sql_as(stack.name("jetty"), *statements, **login).stderr

    forbidden = [
        "table workers",
        "table incidents",
        "table pools",
        "truncate sessions",
        "select record_death('jetty', gen_random_uuid(), '', null)",
        "select count_unknown_flag('blog')",
        "delete from unknown_flags",
        "update workers set status = 'dead'",
        "delete from incidents",
        "insert into schema_versions values (2)",
        "create table mine ()",
        "create temporary table mine ()",
        "create schema mine",
        "create role mine",
        "set role sidecar",
        "select pg_read_file('/run/secrets/db-sidecar')",
        "select lo_create(0)",
        "copy (select 1) to program 'true'",
    ]
    assert attempt(*forbidden).count("permission denied") == len(forbidden)
    assert attempt("begin; select flag_dead(gen_random_uuid(), repeat('0', 12), null)") == ""
    assert "authentication failed" in attempt("select", user="sidecar")
    assert "pg_hba.conf rejects" in attempt("select", user="postgres")
    assert "no pg_hba.conf entry" in attempt("select", database="postgres")


def test_ajp_and_the_probe_answer_only_with_their_secrets(stack):
    def string(text):
        return len(text).to_bytes(2) + text.encode() + b"\0"

    def ask(port, data):
        with socket.create_connection(
            (stack.address(stack.name("jetty"), "pool"), port), 30
        ) as peer:
            peer.sendall(data)
            return peer.recv(2)

    def request(attributes):
        texts = map(string, ["HTTP/1.1", "/do/work", "192.0.2.1", "", "shop"])
        payload = b"\2\2" + b"".join(texts) + b"\0\x50\0\0\0" + attributes + b"\xff"
        return b"\x12\x34" + len(payload).to_bytes(2) + payload

    ajp, probe = stack.shell(stack.name("jetty"), "cd /run/secrets; paste ajp probe").stdout.split()
    assert ask(8009, request(b"\x0c" + string(ajp))) == b"AB"
    assert ask(8009, request(b"\x0c" + string(probe))) == ask(8009, request(b"")) == b"\0\0"
    assert ask(8008, probe.encode()) == b'{"'
    assert ask(8008, ajp.encode()) == b""


def test_containers_have_no_privileges_and_only_apache_and_the_dashboard_publish_a_port(stack):
    for service in ("apache", "dashboard", "db", "jetty", "sidecar"):
        name = stack.name(service)
        status = stack.shell(name, "cat /proc/self/status").stdout
        assert "CapBnd:\t0000000000000000" in status
        assert "NoNewPrivs:\t1" in status
        # The sidecar keeps the user id that owns the Docker socket.
        assert ("Uid:\t0\t" in status) == (service == "sidecar")
        assert "Read-only file system" in stack.shell(name, "touch /x", check=False).stderr
        published = stack.docker.inspect_container(name)["HostConfig"]["PortBindings"] or {}
        hosts = [binding["HostIp"] for port in published.values() for binding in port]
        assert hosts == (["127.0.0.1"] if service in ("apache", "dashboard") else [])
    for network in ("pool", "control", "records"):
        assert stack.docker.inspect_network(f"{stack.project}_{network}")["Internal"]


def test_nothing_secret_or_forged_gets_from_a_request_into_the_log_or_an_incident(stack):
    victim = min(stack.workers())
    assert stack.request(f"/do/throw;jsessionid=HUSH.{victim}?key=HUSH").status == 500
    forged = "%0A00:00:00.000%20SUCCESS%1B%5B2J"
    answer = stack.request(
        f"/do/loop;jsessionid=HUSH.{victim}?token=HUSH&HUSH&{forged}=1",
        headers={"Cookie": "remember=HUSH", "Authorization": "Bearer HUSH"},
    )
    assert answer.status == 504
    stack.wait_until_whole(without=[victim])

    query = f"select i from incidents i where container = '{victim}' and seconds is not null"
    for text in (wait_for(lambda: stack.sql(query)), stack.log()):
        assert f"GET /do/loop?token=…&…&{forged}=…" in text
        assert "HUSH" not in text
    [logged] = [line for line in stack.log("apache").splitlines() if "token=HUSH" in line]
    assert logged.endswith(f"id={answer.headers['X-Request-Id']}")


def test_a_link_out_of_webapps_is_refused_and_the_old_release_serves_on(new_stack, tmp_path):
    site = tmp_path / "webapps/ROOT"
    site.mkdir(parents=True)
    (site / "index.html").write_text("one")
    (site / "alias.txt").symlink_to("index.html")
    stack = new_stack(WEBAPPS=site.parent, POOL_SIZE=1)
    stack.up()
    workers, releases = stack.workers(), stack.shell(stack.name("sidecar"), "ls /releases").stdout

    (site / "index.html").write_text("two")
    (site / "leak.txt").symlink_to("/secrets/db/db-sidecar")
    refused = stack.deploy(check=False)
    assert refused.returncode == 1
    assert "link ROOT/leak.txt -> /secrets/db/db-sidecar leads out of" in refused.stdout
    assert stack.request("/leak.txt").status == 404
    assert stack.request("/alias.txt").text == "one"
    assert stack.workers() == workers
    assert stack.shell(stack.name("sidecar"), "ls /releases").stdout == releases
