"""What visitors and the application get from the stack."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import java
from harness.waiting import wait_for


def workers_in_access_log(stack, path):
    return set(re.findall(rf'"GET {path} HTTP/1.1" 200 .* worker=(\w+)', stack.log("apache")))


def test_up_serves_the_demo_from_three_workers_and_its_buttons_work(new_stack):
    stack = new_stack()
    stack.up()

    workers = stack.workers()
    assert {stack.request("/worker").text.strip() for _ in range(6)} == workers.keys()
    assert len(workers) == 3
    page = stack.request("/").text
    assert any(worker in page for worker in workers)

    buttons = re.findall(r'data-path="(\w+)"', page)
    with ThreadPoolExecutor() as threads:
        answers = threads.map(lambda b, w: stack.request(f"/{b}", "POST", on=w), buttons, workers)
    assert dict(zip(buttons, (each.status for each in answers), strict=True)) == {
        "loop": 504,
        "deadlock": 504,
        "slow": 200,
    }
    wait_for(lambda: stack.log().count("no request lost") == 2)
    assert "POST /loop ran past its 3s limit, busy at demo.Demo.loopForEver" in stack.log()
    assert len(workers.keys() & stack.workers().keys()) == 1


@pytest.mark.slow
def test_up_serves_a_published_war_from_three_workers(new_stack, tmp_path):
    folder = java.download("io.hawt:hawtio-war:4.2.0:war", tmp_path / "web apps")
    (folder / "hawtio-war-4.2.0.war").rename(folder / "hawtio.war")
    stack = new_stack(WEBAPPS=folder)
    stack.up()

    for _ in range(6):
        answer = stack.request("/hawtio/login")
        assert answer.status == 200
        assert "<title>Hawtio</title>" in answer.text
    assert len(stack.workers()) == 3
    wait_for(lambda: workers_in_access_log(stack, "/hawtio/login") == stack.workers().keys())


@pytest.mark.parametrize("cookie_name", ["JSESSIONID", "SHOP_SESSION"])
def test_a_session_sticks_to_its_worker_whatever_its_cookie_is_called(stack, cookie_name):
    first = stack.request("/do/visit")
    session = re.match("JSESSIONID=([^;]+)", first.headers["Set-Cookie"])[1]
    cookie = {"Cookie": f"theme=dark; {cookie_name}={session}; other=1"}
    assert {stack.request("/do/work", headers=cookie).worker for _ in range(9)} == {first.worker}


def test_a_request_goes_to_the_least_busy_worker(stack):
    busy = min(stack.workers())
    with stack.drip(busy, count=1, ms=1500) as response:
        answered = {stack.request("/do/work").worker for _ in range(6)}
        response.read()
    assert answered == stack.workers().keys() - {busy}


def test_a_jsp_compiles_and_runs(stack):
    assert stack.request("/page.jsp").text.strip() == "six times seven is 42"


@pytest.mark.parametrize("accept", ["text/html", "text/plain", "application/json"])
@pytest.mark.parametrize(
    ("path", "status"), [("/do/throw", 500), ("/none", 404), ("/folder/", 403)]
)
def test_error_pages_show_no_stack_version_or_listing(stack, accept, path, status):
    answer = stack.request(f"{path}?stacks=true", headers={"Accept": accept})
    assert answer.status == status
    assert str(status) in answer.text
    assert answer.headers["Server"] == "Apache"
    assert not re.search(r"\.java|shop\.|jetty|12\.1|listed\.txt", answer.text, re.IGNORECASE)


def test_a_websocket_upgrade_is_refused_in_plain_words(stack):
    answer = stack.request("/do/work", headers={"Connection": "Upgrade", "Upgrade": "WebSocket"})
    assert answer.status == 501
    assert "WebSocket is not available" in answer.text


def test_a_file_in_the_working_directory_outlives_its_worker_and_other_writes_fail(stack):
    workers = stack.workers()
    writer = min(workers)
    assert stack.request("/do/home").text == "/data"
    assert stack.request("/do/write?file=kept", "PUT", b"precious", on=writer).status == 200
    for path in ("/opt/watchdog/lost", "/tmp/release/webapps/ROOT/lost"):
        refused = stack.request(f"/do/write?file={path}", "POST", b"x")
        assert refused.status == 500
        assert "Read-only file system" in refused.text

    stack.flag(workers[writer])
    for worker in stack.wait_until_whole(without=[writer]):
        answer = stack.request("/do/read?file=kept", on=worker)
        assert (answer.worker, answer.text) == (worker, "precious")


def test_every_lasting_service_restarts_and_has_capped_logs_and_workers_capped_memory(stack):
    for service in ("apache", "dashboard", "db", "jetty", "sidecar"):
        host = stack.docker.inspect_container(stack.name(service))["HostConfig"]
        assert host["RestartPolicy"]["Name"] == "unless-stopped"
        assert host["LogConfig"]["Config"] == {"max-size": "10m", "max-file": "3"}
    assert stack.docker.inspect_container(stack.name("jetty"))["HostConfig"]["Memory"] == 2**30
